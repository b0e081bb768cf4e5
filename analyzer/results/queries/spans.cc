// The kinds `spans`, `tree` and `slowest`.
#include <algorithm>
#include <memory>
#include <tuple>

#include "analyzer/analysis/span_costs.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

struct PathRow : PathCost {
  PathId path;
};

using Costs = Column<PathNode, PathCost>;

// Names in square brackets, such as a thread's, have no span of their own.
bool HasOwnContent(const PathCost& cost) {
  const WorkTotals& own = cost.own;
  return cost.host.count + own.kernels + own.copies + own.fills + own.graphs > 0;
}

template <typename Wanted>
QueryTable PathTable(const Analysis& analysis, const Column<PathNode, uint32_t>& order, Wanted wanted,
                     std::string sort) {
  const Selection& selection = analysis.selection();
  const Costs& costs = analysis.costs();
  std::vector<PathRow> rows;
  for (const PathId id : costs.ids()) {
    if (id != Paths::kRoot && wanted(id)) rows.push_back({costs[id], id});
  }
  std::ranges::sort(rows, {}, [&order](const PathRow& row) { return order[row.path]; });

  const Paths& paths = selection.paths;
  const bool device = HasAttribution(selection);
  const auto work = [device](WorkTotals PathCost::* part, int64_t WorkTotals::* field) {
    return [=](const PathRow& row) { return If(device, row.*part.*field); };
  };
  const ColumnTraits with_device = device ? kShown : kPlain;
  return TableOf(std::move(rows))
      .Add("path", kShown, [&paths](const PathRow& row) { return paths.Text(row.path); })
      .Add("name", kPlain, [&paths](const PathRow& row) { return paths.Name(row.path); })
      .Add("depth", kRising, [&paths](const PathRow& row) { return paths.nodes()[row.path].depth - 1; })
      .Add("count", kShownSum, [](const PathRow& row) { return row.host.count; })
      .Add("total_ns", kShown, [](const PathRow& row) { return row.host.total; })
      .Add("self_ns", kShownSum,
           [](const PathRow& row) { return If(row.first_start || row.host.count == 0, row.self_ns); })
      .Add("min_ns", kPlain, [](const PathRow& row) { return OrNull(row.host.min); })
      .Add("max_ns", kPlain, [](const PathRow& row) { return OrNull(row.host.max); })
      .Add("avg_ns", kPlain, [](const PathRow& row) { return OrNull(row.host.mean()); })
      .Add("kernels", with_device, work(&PathCost::all, &WorkTotals::kernels))
      .Add("kernel_ns", with_device, work(&PathCost::all, &WorkTotals::kernel_ns))
      .Add("self_kernels", kAdds, work(&PathCost::own, &WorkTotals::kernels))
      .Add("self_kernel_ns", kAdds, work(&PathCost::own, &WorkTotals::kernel_ns))
      .Add("inferred_kernels", kPlain, work(&PathCost::grafted, &WorkTotals::kernels))
      .Add("inferred_kernel_ns", kPlain, work(&PathCost::grafted, &WorkTotals::kernel_ns))
      .Add("copies", kPlain, work(&PathCost::all, &WorkTotals::copies))
      .Add("copy_ns", kPlain, work(&PathCost::all, &WorkTotals::copy_ns))
      .Add("device_ns", kPlain, [device](const PathRow& row) { return If(device, row.all.device_ns()); })
      .Add("inferred", kPlain, &PathRow::inferred)
      .Add("phase", kPlain,
           [&phases = analysis.phases()](const PathRow& row) {
             return If(phases[row.path] != Phase::kUnknown, Word(phases[row.path]));
           })
      .SortedBy(std::move(sort));
}

struct SpanRow {
  const Scope* scope;
  const Projection* projection;
  SpanId id;

  const Trace& trace() const { return scope->trace(); }
  const Span& span() const { return trace().spans[id]; }
};

}  // namespace

QueryTable SpansTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  const Costs& costs = analysis.costs();
  const auto wanted = [&](PathId id) { return HasOwnContent(costs[id]) && selector.PicksPath(id); };
  return PathTable(analysis, selection.paths.AlphabeticalOrder(), wanted, "total_ns");
}

QueryTable TreeTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  const Costs& costs = analysis.costs();
  const Paths& paths = selection.paths;
  Column<PathNode, bool> shown(costs.size(), false);  // What is picked, and the way down to it.
  for (size_t row = costs.size(); row-- > 1;) {
    const PathId id(row);
    if (HasOwnContent(costs[id]) && selector.PicksWithin(id)) shown[id] = true;
    if (shown[id]) shown[paths.nodes()[id].parent] = true;
  }
  const auto key = [&](PathId id) { return std::pair(costs[id].first_start.value_or(kLargestTime), paths.Name(id)); };
  return PathTable(
      analysis, paths.TreeOrder([&key](PathId a, PathId b) { return key(a) < key(b); }),
      [&shown](PathId id) -> bool { return shown[id]; }, "");
}

QueryTable SlowestTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  auto projections = std::make_shared<std::vector<Column<Span, Projection>>>();
  std::vector<SpanRow> rows;
  for (const Scope& scope : selection.scopes) {
    const Column<Span, Projection>& projection = projections->emplace_back(ProjectSpans(scope));
    for (const SpanId id : scope.spans()) {
      if (selector.PicksPath(scope.PlaceOf(id).path)) rows.push_back({&scope, &projection[id], id});
    }
  }
  std::ranges::sort(rows, {},
                    [](const SpanRow& row) { return std::tuple(row.trace().rank, row.span().time.start, row.id); });

  const Paths& paths = selection.paths;
  const auto projected = [projections, known = HasAttribution(selection)](
                             auto field) {  // The copy of `projections` keeps the rows' pointers alive.
    return [projections, known, field](const SpanRow& row) { return known ? Json(field(*row.projection)) : Json(); };
  };
  return TableOf(std::move(rows))
      .Add("path", kShown, [&paths](const SpanRow& row) { return paths.Text(row.scope->PlaceOf(row.id).path); })
      .Add("name", kPlain, [&paths](const SpanRow& row) { return paths.Name(row.scope->PlaceOf(row.id).path); })
      .Add("text", kPlain, [](const SpanRow& row) { return row.trace().names[row.span().name]; })
      .Add("domain", kPlain,
           [](const SpanRow& row) {
             return If(static_cast<bool>(row.span().domain), row.trace().names[row.span().domain]);
           })
      .Add("rank", kShownRising, [](const SpanRow& row) { return row.trace().rank; })
      .Add("tid", kRising, [](const SpanRow& row) { return row.trace().threads[row.span().thread].tid; })
      .Add("start_ns", kShownRising, [](const SpanRow& row) { return row.span().time.start; })
      .Add("duration_ns", kShown, [](const SpanRow& row) { return row.span().time.length(); })
      .Add("self_ns", kShownSum, [](const SpanRow& row) { return row.span().self_ns; })
      .Add("thread_kernels", kPlain, projected([](const Projection& of) { return of.work.kernels; }))
      .Add("thread_kernel_ns", kPlain, projected([](const Projection& of) { return of.work.kernel_ns; }))
      .Add("thread_launches", kPlain, projected([](const Projection& of) { return of.launches; }))
      .Add("projected_start_ns", kRising,
           projected([](const Projection& of) { return of.device ? Json(of.device->start) : Json(); }))
      .Add("projected_ns", kPlain,
           projected([](const Projection& of) { return of.device ? Json(of.device->length()) : Json(); }))
      .Add("inferred", kPlain, [](const SpanRow& row) { return row.scope->PlaceOf(row.id).inferred; })
      .Add("cut", kPlain, [](const SpanRow& row) { return row.span().cut != schema::Cut::kNone; })
      .Add("attributes", kPlain, [](const SpanRow& row) { return AttributesJson(row.trace(), row.span()); })
      .SortedBy("duration_ns");
}

}  // namespace tracegraph
