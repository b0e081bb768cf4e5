// The kinds `kernels`, `api` and `copies`.
#include <cmath>

#include "analyzer/analysis/work_groups.h"
#include "analyzer/results/queries/kinds.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

template <typename Total>
struct Named : Total {
  std::string name;
};

// The selector picks totals by name. If no name matches, it picks the work under the spans that it matches.
template <typename Total, TotalsByName<Total> NamedTotals::* kTotals>
QueryRows<Named<Total>> ListByName(const QueryInput& input) {
  const Selector& selector = input.selector;
  QueryRows<Named<Total>> table{.sort = "total_ns"};
  for (const auto& [name, total] : input.analysis.by_name().*kTotals) {
    if (selector.PicksName(name)) table.rows.push_back({total, name});
  }
  if (!table.rows.empty() || selector.picks_all()) return table;
  NamedTotals within;
  for (const Scope& scope : input.selection().scopes)
    within.Add(SumByName(scope, [&selector](Place place) { return selector.PicksWithin(place.path); }));
  for (const auto& [name, total] : within.*kTotals) table.rows.push_back({total, name});
  return table;
}

QueryRows<Named<CallTotal>> ListCalls(const QueryInput& input) {
  QueryRows<Named<CallTotal>> table = ListByName<CallTotal, &NamedTotals::calls>(input);
  int64_t unnamed = 0;
  for (const RankProfile* rank : input.analysis.profiles())
    unnamed = SaturatingSum(unnamed, rank->by_name.calls.empty() ? rank->calls : 0);
  table.gaps.Count(gap::kUnnamedCalls, unnamed, "call", "counted in digests that do not keep their names");
  return table;
}

void Declare(FieldList<Named<KernelTotal>>& f) {
  using Row = Named<KernelTotal>;
  f.Add("name", &Row::name, "The kernel's full name, demangled.");
  f.Add(
      "short_name", [](const Row& row) { return schema::ShortKernelName(row.name); },
      "That name without template arguments, parameters and most namespaces.", kShown);
  f.Add(
      "functor", [](const Row& row) { return NonEmpty(schema::KernelFunctor(row.name)); },
      "For a generic kernel, the operation that it applies.");
  f.Add("mangled_name", [](const Row& row) { return NonEmpty(row.mangled); }, "The mangled name, if the trace has it.");
  AddTimeFields(f, "How often it ran.", "Its time on the GPU. Runs that overlap count twice.");
  f.Add("untimed", &Row::untimed, "Further runs whose times were not recorded.", kAdds);
  f.Add(
      "communication", [](const Row& row) { return schema::IsCommunicationKernel(row.name); },
      "It is a collective's kernel, whose time includes waiting for other ranks.");
}

void Declare(FieldList<Named<CallTotal>>& f) {
  using Row = Named<CallTotal>;
  f.Add("name", &Row::name, "The function.", kShown);
  f.Add("api", &Row::api, "The API that it belongs to.");
  AddTimeFields(f, "How often it was called.", "Host time in it.");
  f.Add("failed", &Row::failed, "How many calls returned an error.", kAdds);
}

void Declare(FieldList<Named<CopyTotal>>& f) {
  using Row = Named<CopyTotal>;
  // The first value of each of these enums is `unknown`.
  const auto known = [](auto CopySort::* member) {
    return [member](const Row& row) { return If(static_cast<int>(row.sort.*member) != 0, row.sort.*member); };
  };
  const auto rate = [](const Row& row) -> std::optional<int64_t> {
    constexpr double kLargestExactInJson = 9e15;
    if (!row.bytes || row.time.total == 0) return std::nullopt;
    return std::llround(
        std::min(1e9 * static_cast<double>(*row.bytes) / static_cast<double>(row.time.total), kLargestExactInJson));
  };
  f.Add("name", &Row::name, "The kind, the direction and the kinds of memory together.", kShown);
  f.Add("kind", [](const Row& row) { return row.sort.kind; }, "`copy` for memcpy, and `fill` for memset.");
  f.Add("direction", known(&CopySort::direction), "From where to where it copies.");
  f.Add("source", known(&CopySort::source), "The kind of memory that it reads.");
  f.Add("destination", known(&CopySort::destination), "The kind of memory that it writes.");
  AddTimeFields(f, "How many there were.", "Their time on the GPU.");
  f.Add("bytes", &Row::bytes, kBytes, "How much they moved; null if that of any is unknown.", kShownSum);
  f.Add("bytes_per_second", rate, kBytesPerSecond, "Those bytes over that time.", kShown);
  f.Add("untimed", &Row::untimed, "Further ones whose times were not recorded.", kAdds);
}

}  // namespace

QueryKind KernelsKind() { return MakeKind("kernels", "a kernel name", ListByName<KernelTotal, &NamedTotals::kernels>); }

QueryKind ApiKind() { return MakeKind("api", "a runtime or driver function", ListCalls); }

QueryKind CopiesKind() {
  return MakeKind("copies", "memcpy by direction, and memset", ListByName<CopyTotal, &NamedTotals::copies>);
}

}  // namespace tracegraph
