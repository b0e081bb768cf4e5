#include "analyzer/results/baseline/check.h"

#include <absl/strings/ascii.h>

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/analysis/module_costs.h"
#include "analyzer/analysis/path_counts.h"
#include "analyzer/analysis/step_times.h"
#include "analyzer/base/format.h"
#include "analyzer/results/compare/run_profile.h"
#include "analyzer/results/summary_parts.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr uint32_t kDeepestPath = 64;  // What is deeper counts for its ancestor, which keeps the file small.
constexpr size_t kLongestFact = 1000;

// As they will read back from the file.
void Add(Facts& facts, const std::string& kind, std::string_view name, const std::string& value) {
  std::string quoted;
  schema::AppendJsonString(quoted, name);
  const auto [fact, added] =
      facts.try_emplace({kind, Json::parse(quoted).get<std::string>()}, schema::Printable(value));
  absl::StripAsciiWhitespace(&fact->second);
  if (!added && IsCountKind(kind))
    fact->second = std::to_string(SaturatingSum(std::stoll(fact->second), std::stoll(value)));
}

void AddCounts(const Analysis& analysis, Facts& facts) {
  const Paths& paths = analysis.paths();
  const Column<PathNode, PathCounts> counts = CountsByPath(analysis.selection(), analysis.memory());
  Column<PathNode, PathId> listed;
  for (const PathId id : counts.ids()) {
    listed.Add(paths.nodes()[id].depth > kDeepestPath ? listed[paths.nodes()[id].parent] : id);
    const PathCounts& each = counts[id];
    for (const auto& [kind, count] : {std::pair("spans", each.spans),
                                      {"launches", each.launches},
                                      {"syncs", each.syncs},
                                      {"copied_bytes", each.copied_bytes},
                                      {"allocated_bytes", each.allocated_bytes}}) {
      if (count > 0) Add(facts, kind, paths.Text(listed[id]), std::to_string(count));
    }
  }
}

void AddModel(const Selection& selection, Facts& facts) {
  const Trace& first = selection.scopes.front().trace();
  for (const Parameter& each : first.parameters) {
    Add(facts, "parameter", QualifiedKey(first, each.root, each.key),
        CommonDtypeName(each.dtype) + ShapeText(each.shape) + (each.trainable || each.buffer ? "" : " frozen"));
  }
  for (const auto& [key, state] : GradientStates(selection))
    Add(facts, "gradient", key, std::string(schema::NameOf(state)));
}

Json ValueJson(const std::string& kind, const Facts& facts, const Facts::key_type& key) {
  const auto found = facts.find(key);
  if (IsCountKind(kind)) return found == facts.end() ? 0 : schema::ParseInteger(found->second).value_or(0);
  return found == facts.end() ? Json() : Json(found->second);
}

// What explains other differences comes first, and then what matters most.
size_t RankOf(std::string_view kind) {
  constexpr auto kOrder = schema::Names("run", "gradient", "syncs", "parameter", "launches", "spans");
  return static_cast<size_t>(std::ranges::find(kOrder, kind) - kOrder.begin());
}

}  // namespace

absl::StatusOr<Facts> FactsOf(const Analysis& analysis) {
  if (analysis.selection().scopes.front().trace().digest)
    return InputError(gap::kDigest.code, fmt::format("a digest has no spans to check; {}", gap::kDigest.advice));
  const std::span<const Step> recorded = FullyRecorded(analysis.selection().lists.front());
  std::optional<Selection> first;
  if (!analysis.selection().choice.step && std::ssize(recorded) > analysis.selection().choice.steps) {
    TG_ASSIGN_OR_RETURN(first,
                        Reselect(analysis.selection(), recorded.front().number, analysis.selection().choice.steps));
  }
  const Selection& selection = first ? *first : analysis.selection();
  const Trace& trace = selection.scopes.front().trace();
  if (!trace.has_timeline)
    return InputError(gap::kNoTimeline.code,
                      fmt::format("the input holds totals and no update to check; {}", gap::kNoTimeline.advice));
  Facts facts;
  Add(facts, "run", "selection", schema::SelectionFlags(selection.lists.front().mode, selection.lists.front().marker));
  Add(facts, "run", "ranks", std::to_string(selection.scopes.size()));
  Add(facts, "run", "device_work", HasAttribution(selection) ? "recorded" : "not recorded");
  if (IsSimulated(selection)) Add(facts, "run", "simulated", "yes");
  AddCounts(Analysis(selection), facts);
  AddModel(selection, facts);
  return facts;
}

Json Check(const BaselineFile& baseline, const Facts& facts, size_t limit) {
  Facts either = facts;
  either.insert(baseline.facts.begin(), baseline.facts.end());
  std::vector<Json> differences;
  int64_t checked = 0;
  int64_t tolerated = 0;
  for (const auto& [key, value] : either) {
    const auto& [kind, name] = key;
    if (baseline.Ignores(kind, name)) continue;
    ++checked;
    const Json was = ValueJson(kind, baseline.facts, key);
    const Json is = ValueJson(kind, facts, key);
    if (was == is) continue;
    if (IsCountKind(kind) && baseline.Tolerates(kind, name, was, is)) {
      ++tolerated;
    } else {
      differences.push_back({{"kind", kind}, {"name", name}, {"baseline", was}, {"candidate", is}});
    }
  }
  std::ranges::stable_sort(differences, {}, [](const Json& row) { return RankOf(row["kind"].get<std::string>()); });
  const size_t total = differences.size();
  differences.resize(std::min(total, limit));
  Json document = NewDocument("check");
  document.update({{"simulated", facts.contains({"run", "simulated"})},
                   {"passed", total == 0},
                   {"updated", false},
                   {"checked", checked},
                   {"tolerated", tolerated},
                   {"total", total},
                   {"differences", differences}});
  ShortenTexts(document, kLongestFact);
  return document;
}

}  // namespace tracegraph
