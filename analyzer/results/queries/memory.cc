// The kinds `memory` and `heaviest`.
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/results/memory_figures.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct MemoryRow : Allocation {
  std::string_view category;
  const Paths* paths = nullptr;
};

std::optional<Nanos> Lifetime(const MemoryRow& row) {
  if (row.is_older() || row.freed == nullptr) return std::nullopt;
  return row.freed->origin.time - row.made->origin.time;
}

void Declare(FieldList<MemoryRow>& f) {
  using Row = MemoryRow;
  f.Add("bytes", [](const Row& row) { return row.event().bytes; }, kBytes, "The allocation's size.", kShownSum);
  f.Add(
      "path", [](const Row& row) { return PathText(*row.paths, row.path); },
      "Where it was made; null if not in the analysed steps.", kShown);
  f.Add(
      "start_ns", [](const Row& row) { return If(!row.is_older(), row.event().origin.time); }, kNs,
      "When it was made; null if before the recording.", kShownRising);
  f.Add(
      "end_ns", [](const Row& row) { return MemberOf(row.freed, &MemoryEvent::time); }, kNs,
      "When it was freed; null if not in the recording.", kRising);
  f.Add("lifetime_ns", Lifetime, kNs, "From the one to the other.", kShown);
  f.Add(
      "freed_path", [](const Row& row) { return PathText(*row.paths, row.freed_path); },
      "Where it was freed; null if not in the analysed steps.");
  f.Add(
      "measure", [](const Row& row) { return row.event().measure; },
      "Whether it is the driver's allocation or a tensor's. The two must not be added.", kShown);
  f.Add("category", &Row::category, "What it is for, as a probe says, or else by the phase that made it.", kShown);
  f.Add("memory", [](const Row& row) { return row.event().memory; }, "The kind of memory.");
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
  f.Add("device", [](const Row& row) { return KnownId(row.event().device); }, "The GPU that it is on.", kRising);
  f.Add(
      "address", [](const Row& row) { return fmt::format("{:#x}", row.event().address); },
      "Its address, in hexadecimal.");
  f.Add("async", [](const Row& row) { return row.event().async; }, "It is from the stream-ordered allocator.");
  f.Add("live_at_peak", &Row::live_at_peak, "It was in use at the peak.", kShown);
  f.Add(
      "outlives", [](const Row& row) { return row.path && !row.freed_path; },
      "It was made in the analysed steps, and not freed in them.", kShown);
}

struct MemoryExtra {
  MemoryFigures figures;
  FromProbes probes;
};

void Declare(FieldList<MemoryExtra>& f) {
  f.Include(&MemoryExtra::figures);
  f.Include(&MemoryExtra::probes);
}

QueryRows<MemoryRow, MemoryExtra> ListAllocations(const QueryInput& input) {
  const auto& [analysis, selector, spell] = input;
  QueryRows<MemoryRow, MemoryExtra> table{.sort = "bytes",
                                          .extra = {MemoryFiguresOf(analysis), {analysis.probed_step()}}};
  for (size_t i = 0; i < analysis.memory().size(); ++i) {
    const MemoryUse& use = analysis.memory()[i];
    for (const Allocation& row : use.allocations) {
      const std::string_view category = analysis.CategoryOf(analysis.selection().scopes[i].trace(), row);
      if (selector.PicksWithin(row.path) || selector.Is(category))
        table.rows.push_back({row, category, &input.paths()});
    }
    // A tensor lies inside a driver allocation, so rows of both measures must not be summed.
    if (use.driver_peak && use.measure == MemoryMeasure::kTensor) table.traits = {{"bytes", kShown}};
  }
  return table;
}

struct StorageRow {
  int64_t bytes = 0;
  const Tensor* first = nullptr;  // Null where only allocations were recorded.
  int64_t tensors = 0;
  PathId path;
  std::string_view category;
  int64_t rank = 0;
  const Paths* paths = nullptr;
};

void Declare(FieldList<StorageRow>& f) {
  using Row = StorageRow;
  f.Add(
      "path", [](const Row& row) { return PathText(*row.paths, row.path); }, "Where the storage was first seen.",
      kShown);
  f.Add("bytes", &Row::bytes, kBytes, "The storage's size.", kShownSum);
  f.Add(
      "tensors", [](const Row& row) { return If(row.first != nullptr, row.tensors); }, "How many tensors view it.",
      kShownSum);
  f.Add("category", &Row::category, "What it is for.", kShown);
  f.Add(
      "shape", [](const Row& row) { return MemberOf(row.first, &Tensor::shape); },
      "The shape of the first of those tensors.", kShown);
  f.Add("dtype", [](const Row& row) { return MemberOf(row.first, &Tensor::dtype); }, "That tensor's type of element.");
  f.Add(
      "device", [](const Row& row) { return MemberOf(row.first, &Tensor::device); },
      "Its device, as the framework names it.");
  f.Add(
      "name", [](const Row& row) { return MemberOf(row.first, &Tensor::name); }, "Its name, which may be empty.",
      kShown);
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
}

QueryRows<StorageRow, FromProbes> ListStorages(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  std::vector<StorageRow> rows;
  for (size_t i = 0; i < analysis.memory().size(); ++i) {
    const Scope& scope = analysis.selection().scopes[i];
    const Trace& trace = scope.trace();
    std::map<std::tuple<std::string_view, uint64_t, int64_t>, size_t> by_storage;
    for (const Tensor& tensor : trace.tensors) {
      const std::optional<int64_t> bytes = tensor.storage_bytes ? tensor.storage_bytes : tensor.bytes;
      const PathId path = scope.PathOf(tensor.origin);
      if (!bytes || (!path && !tensor.origin.declared_span)) continue;
      const size_t row =
          tensor.storage ? by_storage.try_emplace({tensor.device, *tensor.storage, *bytes}, rows.size()).first->second
                         : rows.size();
      if (row == rows.size()) rows.push_back({*bytes, &tensor, 0, path, tensor.category, trace.rank, &input.paths()});
      rows[row].tensors += tensor.held && rows[row].tensors > 0 ? 0 : 1;
    }
    for (const Allocation& each : analysis.memory()[i].allocations) {
      if (trace.tensors.empty() && each.event().measure == MemoryMeasure::kTensor)
        rows.push_back(
            {each.event().bytes, nullptr, 0, each.path, analysis.CategoryOf(trace, each), trace.rank, &input.paths()});
    }
  }
  const bool none = rows.empty();
  std::erase_if(rows, [&selector](const StorageRow& row) {
    return !selector.PicksWithin(row.path) && !selector.Is(row.category) &&
           (row.first == nullptr || !selector.PicksName(row.first->name));
  });
  return {std::move(rows),
          "bytes",
          {analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoTensors, "no tensors recorded")};
}

}  // namespace

QueryKind AllocationsKind() {
  return MakeKind("memory", "an allocation, with its life and its owner", ListAllocations);
}

QueryKind HeaviestKind() { return MakeKind("heaviest", "a storage, which views share", ListStorages); }

}  // namespace tracegraph
