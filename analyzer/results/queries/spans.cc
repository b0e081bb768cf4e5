// The kinds `spans`, `tree` and `slowest`.
#include <algorithm>
#include <memory>
#include <tuple>

#include "analyzer/analysis/span_costs.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct PathRow : PathCost {
  PathId path;
  Phase phase{};
  const Paths* paths = nullptr;
  const Analysis* analysis = nullptr;
  bool attributed = false;  // The trace shows which span launched which work.
};

void Declare(FieldList<PathRow>& f) {
  using Row = PathRow;
  const auto work = [](WorkTotals PathCost::* part, int64_t WorkTotals::* member) {
    return [=](const Row& row) { return If(row.attributed, row.*part.*member); };
  };
  f.Add(
      "path", [](const Row& row) { return row.paths->Text(row.path); },
      "The names of the span and of those around it, joined by `/`.", kShown);
  f.Add("name", [](const Row& row) { return row.paths->Name(row.path); }, "The last of those names.");
  f.Add(
      "depth", [](const Row& row) { return row.paths->nodes()[row.path].depth - 1; }, "How many spans are around it.",
      kRising);
  f.Add("count", [](const Row& row) { return row.host.count; }, "How many spans have this path.", kShownSum);
  f.Add("total_ns", [](const Row& row) { return row.host.total; }, kNs, "Their host time, children included.", kShown);
  f.Add(
      "self_ns", [](const Row& row) { return If(row.first_start || row.host.count == 0, row.self_ns); }, kNs,
      "Their host time, less children on the same thread.", kShownSum);
  f.Add("min_ns", [](const Row& row) { return row.host.min; }, kNs, "The shortest span's host time.");
  f.Add("max_ns", [](const Row& row) { return row.host.max; }, kNs, "The longest span's host time.");
  f.Add("avg_ns", [](const Row& row) { return row.host.mean(); }, kNs, "The mean host time of one.");
  f.Add("kernels", work(&Row::all, &WorkTotals::kernels), "Kernels launched under it, children included.", kShown);
  f.Add("kernel_ns", work(&Row::all, &WorkTotals::kernel_ns), kNs,
        "The time of those kernels. Kernels that overlap count twice.", kShown);
  f.Add("self_kernels", work(&Row::own, &WorkTotals::kernels), "Kernels launched directly under it.", kAdds);
  f.Add("self_kernel_ns", work(&Row::own, &WorkTotals::kernel_ns), kNs,
        "The time of the kernels launched directly under it.", kAdds);
  f.Add("inferred_kernels", work(&Row::grafted, &WorkTotals::kernels),
        "The part of `kernels` that helper threads, such as autograd's, launched.");
  f.Add("inferred_kernel_ns", work(&Row::grafted, &WorkTotals::kernel_ns), kNs,
        "The part of `kernel_ns` that helper threads launched.");
  f.Add("copies", work(&Row::all, &WorkTotals::copies), "Memcpys launched under it, children included.");
  f.Add("copy_ns", work(&Row::all, &WorkTotals::copy_ns), kNs, "The time of those memcpys.");
  f.Add(
      "device_ns", [](const Row& row) { return If(row.attributed, row.all.device_ns()); }, kNs,
      "The time of all its kernels, memcpys, memsets and graphs.");
  f.Add("inferred", &Row::inferred, "Its spans are a helper thread's, placed here by inference.");
  f.Add(
      "phase", [](const Row& row) { return If(row.phase != Phase::kUnknown, row.phase); },
      "The phase of training that it is in.");
  f.Add("source", [](const Row& row) { return row.analysis->SourceOf(row.path); }, kSourceMeaning, kAdded);
}

using Costs = Column<PathNode, PathCost>;

// Names in square brackets, such as a thread's, have no span of their own.
bool HasOwnContent(const PathCost& cost) {
  const WorkTotals& own = cost.own;
  return cost.host.count + own.kernels + own.copies + own.fills + own.graphs > 0;
}

template <typename Wanted>
QueryRows<PathRow> ListPaths(const Analysis& analysis, const Column<PathNode, uint32_t>& order, Wanted wanted,
                             std::string sort) {
  const Costs& costs = analysis.costs();
  const bool attributed = analysis.attributed();
  QueryRows<PathRow> table{.sort = std::move(sort)};
  for (const PathId id : costs.ids()) {
    if (id != Paths::kRoot && wanted(id))
      table.rows.push_back({costs[id], id, analysis.phases()[id], &analysis.paths(), &analysis, attributed});
  }
  std::ranges::sort(table.rows, {}, [&order](const PathRow& row) { return order[row.path]; });
  if (!attributed) table.traits = {{"kernels", kPlain}, {"kernel_ns", kPlain}};
  return table;
}

QueryRows<PathRow> ListSpans(const QueryInput& input) {
  const auto wanted = [&input](PathId id) {
    return HasOwnContent(input.analysis.costs()[id]) && input.selector.PicksPath(id);
  };
  return ListPaths(input.analysis, input.paths().AlphabeticalOrder(), wanted, "total_ns");
}

QueryRows<PathRow> ListTree(const QueryInput& input) {
  const Costs& costs = input.analysis.costs();
  const Paths& paths = input.paths();
  Column<PathNode, bool> shown(costs.size(), false);  // The picked paths and their ancestors.
  for (size_t row = costs.size(); row-- > 1;) {
    const PathId id(row);
    if (HasOwnContent(costs[id]) && input.selector.PicksWithin(id)) shown[id] = true;
    if (shown[id]) shown[paths.nodes()[id].parent] = true;
  }
  const auto key = [&](PathId id) { return std::pair(costs[id].first_start.value_or(kLargestTime), paths.Name(id)); };
  return ListPaths(
      input.analysis, paths.TreeOrder([&key](PathId a, PathId b) { return key(a) < key(b); }),
      [&shown](PathId id) -> bool { return shown[id]; }, "");
}

struct SpanRow {
  const Trace& trace() const { return scope->trace(); }
  const Span& span() const { return trace().spans[id]; }
  const ScopeSources& sources() const { return analysis->SourcesOf(*scope); }
  Place place() const { return scope->PlaceOf(id); }

  const Scope* scope;
  const Paths* paths;
  std::shared_ptr<const Projection> projection;  // Null if the trace does not show which span launched which work.
  SpanId id;
  const Analysis* analysis;
};

void Declare(FieldList<SpanRow>& f) {
  using Row = SpanRow;
  const auto work = [](int64_t WorkTotals::* member) {
    return [member](const Row& row) { return MemberOf(MemberOf(row.projection, &Projection::work), member); };
  };
  const auto on_device = [](const Row& row) { return MemberOf(row.projection, &Projection::device); };
  f.Add("path", [](const Row& row) { return row.paths->Text(row.place().path); }, "The span's path.", kShown);
  f.Add(
      "name", [](const Row& row) { return row.paths->Name(row.place().path); },
      "Its name in that path, without counters and addresses.");
  f.Add("text", [](const Row& row) { return row.trace().names[row.span().name]; }, "Its name as the program wrote it.");
  f.Add(
      "domain",
      [](const Row& row) { return If(static_cast<bool>(row.span().domain), row.trace().names[row.span().domain]); },
      "Its NVTX domain, unless that is the default one.");
  f.Add("rank", [](const Row& row) { return row.trace().rank; }, kRankMeaning, kShownRising);
  f.Add(
      "tid", [](const Row& row) { return row.trace().threads[row.span().thread].tid; }, "The id of its thread.",
      kRising);
  f.Add("start_ns", [](const Row& row) { return row.span().time.start; }, kNs, "When it began.", kShownRising);
  f.Add("duration_ns", [](const Row& row) { return row.span().time.length(); }, kNs, "Its host time.", kShown);
  f.Add(
      "self_ns", [](const Row& row) { return row.span().self_ns; }, kNs, "That time, less children on the same thread.",
      kShownSum);
  f.Add("thread_kernels", work(&WorkTotals::kernels), "Kernels launched within it, on its own thread.");
  f.Add("thread_kernel_ns", work(&WorkTotals::kernel_ns), kNs, "The time of those kernels.");
  f.Add(
      "thread_launches", [](const Row& row) { return MemberOf(row.projection, &Projection::launches); },
      "Calls within it that led to GPU work.");
  f.Add(
      "projected_start_ns", [=](const Row& row) { return MemberOf(on_device(row), &Interval::start); }, kNs,
      "When the first of that work began on the GPU.", kRising);
  f.Add(
      "projected_ns",
      [=](const Row& row) {
        const std::optional<Interval> time = on_device(row);
        return time ? std::optional(time->length()) : std::nullopt;
      },
      kNs, "From then to the end of the last, idle time included, as Nsight Systems projects a range.");
  f.Add(
      "inferred", [](const Row& row) { return row.place().inferred; },
      "It is on a helper thread, placed in the tree by inference.");
  f.Add(
      "cut", [](const Row& row) { return row.span().cut != schema::Cut::kNone; },
      "It begins or ends outside the recording, so its time is a lower bound.");
  f.Add(
      "attributes", [](const Row& row) { return AttributeValues(row.trace(), row.span()); },
      "Its payload, shapes and other arguments.");
  f.Add(
      "source", [](const Row& row) { return row.sources().index().SourceOf(row.sources().Of(row.id)); }, kSourceMeaning,
      kAdded);
  f.Add(
      "step", [](const Row& row) { return row.scope->StepAt(row.span().time.start); }, "The step that it begins in.",
      kAdded);
}

QueryRows<SpanRow> ListSlowest(const QueryInput& input) {
  const bool attributed = input.analysis.attributed();
  std::vector<SpanRow> rows;
  for (const Scope& scope : input.selection().scopes) {
    const auto projections = std::make_shared<const Column<Span, Projection>>(ProjectSpans(scope));
    for (const SpanId id : scope.spans()) {
      if (input.selector.PicksPath(scope.PlaceOf(id).path))
        rows.push_back(
            {&scope, &input.paths(), {projections, attributed ? &(*projections)[id] : nullptr}, id, &input.analysis});
    }
  }
  std::ranges::sort(rows, {},
                    [](const SpanRow& row) { return std::tuple(row.trace().rank, row.span().time.start, row.id); });
  return {std::move(rows), "duration_ns"};
}

}  // namespace

QueryKind SpansKind() {
  return MakeKind("spans", "a span path, with its host time and the kernels launched under it", ListSpans);
}

QueryKind TreeKind() { return MakeKind("tree", "the same, in tree order", ListTree); }

QueryKind SlowestKind() { return MakeKind("slowest", "a single span, longest first", ListSlowest); }

}  // namespace tracegraph
