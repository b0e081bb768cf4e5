// `whatif`, and the query kind `critical-path`, whose rows it shares.
#include "analyzer/evidence/whatif.h"

#include <algorithm>

#include "analyzer/analysis/critical_path.h"
#include "analyzer/evidence/gap_list.h"
#include "analyzer/evidence/queries.h"
#include "analyzer/evidence/summary_parts.h"
#include "analyzer/trace/wording.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

constexpr size_t kBottlenecks = 5;
constexpr size_t kLongestText = 300;

std::string LabelOf(const Paths& paths, const PathShare& share) {
  const std::string_view name = share.cause == Cause::kWork ? schema::ShortKernelName(share.name) : share.name;
  const std::string path = share.path ? paths.Text(share.path) : "";
  return name.empty() || path.empty() ? path + std::string(name) : fmt::format("{} in {}", name, path);
}

QueryTable SharesTable(const Paths& paths, std::vector<PathShare> shares) {
  return TableOf(std::move(shares))
      .Add("label", kShown, [&paths](const PathShare& row) { return LabelOf(paths, row); })
      .Add("critical_ns", kShownSum, &PathShare::time)
      .Add("pieces", kShownSum, &PathShare::pieces)
      .Add("path_slack_ns", kShownRising, [](const PathShare& row) { return OrNull(row.slack); })
      .Add("cause", kShown, [](const PathShare& row) { return Word(row.cause); })
      .Add("path", kPlain, [&paths](const PathShare& row) { return PathOrNull(paths, row.path); })
      .Add("name", kPlain, [](const PathShare& row) { return If(!row.name.empty(), row.name); })
      .SortedBy("critical_ns");
}

Json NotModelled(const Focus& focus) {
  Json list = {"contention between kernels that overlap", "changes in clock speed",
               "waits that the trace does not show, such as locks"};
  if (focus.scopes.size() > 1 || focus.scopes.front().trace().provenance.world_size > 1)
    list.push_back("waiting for other ranks");
  return list;
}

}  // namespace

QueryTable CriticalPathTable(const Focus& focus, const Selector& selector) {
  Gaps why_not;
  const std::optional<CriticalPath> path = FindCriticalPath(focus, {}, why_not);
  std::vector<PathShare> shares = path ? path->shares : std::vector<PathShare>();
  std::erase_if(shares, [&selector](const PathShare& row) {
    return !selector.PicksWithin(row.path) && !selector.PicksName(row.name);
  });
  QueryTable table = SharesTable(focus.paths, std::move(shares));
  table.extra = {{"rank", path ? Json(path->rank) : Json()}, {"wall_ns", path ? Json(path->wall_ns) : Json()}};
  table.gaps = path ? path->gaps : why_not;
  return table;
}

absl::StatusOr<Json> WhatIf(const Focus& focus, const std::vector<Scale>& scales) {
  std::vector<Edit> edits;
  Json scales_json = Json::array();
  for (const Scale& scale : scales) {
    edits.push_back({Selector(focus.paths, scale.text), scale.factor});
    scales_json.push_back({{"text", scale.text}, {"factor", scale.factor}});
  }
  Gaps why_not;
  std::optional<CriticalPath> after = FindCriticalPath(focus, edits, why_not);
  for (size_t i = 0; after && i < scales.size(); ++i) {
    if (after->edit_applies[i]) continue;
    return UsageError("nothing_selected",
                      fmt::format("no span or kernel of the update matches {}; query --kind tree lists the spans",
                                  Quote(scales[i].text)));
  }

  Nanos baseline = 0;
  for (const Scope& scope : focus.scopes) baseline = std::max(baseline, scope.windows().length());
  std::vector<Gap> gaps = (after ? after->gaps : why_not).all();
  std::ranges::move(ListGaps(focus), std::back_inserter(gaps));
  Json bottlenecks = Json::array();
  if (after) bottlenecks = PageOf(SharesTable(focus.paths, after->shares), {.limit = kBottlenecks}).value().rows;
  ShortenTexts(bottlenecks, kLongestText);

  const std::span<const Update> updates = focus.scopes.front().updates();
  Json document = NewDocument("whatif");
  document.update({{"simulated", IsSimulated(focus)},
                   {"update", updates.front().number},
                   {"update_count", updates.size()},
                   {"scales", scales_json},
                   {"baseline_ns", If(focus.scopes.front().trace().has_timeline, baseline)},
                   {"predicted_ns", after ? Json(after->wall_ns) : Json()},
                   {"gain_ns", after ? Json(baseline - after->wall_ns) : Json()},
                   {"bottlenecks", bottlenecks},
                   {"not_modelled", NotModelled(focus)},
                   {"gaps", GapsJson(gaps)}});
  return document;
}

}  // namespace tracegraph
