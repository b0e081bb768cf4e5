#include "analyzer/results/baseline/check.h"

#include <absl/strings/ascii.h>

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/analysis/module_costs.h"
#include "analyzer/analysis/path_counts.h"
#include "analyzer/analysis/step_times.h"
#include "analyzer/base/format.h"
#include "analyzer/results/compare/compared_run.h"
#include "analyzer/results/json_text.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// Deeper paths count towards their ancestor at this depth, which keeps the file small.
constexpr uint32_t kDeepestPath = 64;
constexpr size_t kLongestFact = 1000;

// Adds a fact, with its name and value normalised to what reading the file back would give.
void Add(Facts& facts, const std::string& kind, std::string_view name, const std::string& value) {
  std::string quoted;
  schema::AppendJsonString(quoted, name);
  const auto [fact, added] = facts.try_emplace({kind, ParseJsonString(quoted).value_or("")}, schema::Printable(value));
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

// Only the first rank's parameters are listed, because existing baseline files hold only those and must keep passing.
void AddModel(const Selection& selection, Facts& facts) {
  const Trace& first = selection.scopes.front().trace();
  for (const Parameter& each : first.parameters) {
    Add(facts, "parameter", QualifiedKey(first, each.root, each.key),
        CommonDtypeName(each.dtype) + ShapeText(each.shape) + (each.trainable || each.buffer ? "" : " frozen"));
  }
  for (const auto& [key, state] : GradientStates(selection))
    Add(facts, "gradient", key, std::string(schema::NameOf(state)));
}

Value ValueOfFact(const Facts& facts, const Facts::key_type& key) {
  const auto found = facts.find(key);
  if (IsCountKind(key.first)) return Value(found == facts.end() ? 0 : schema::ParseInteger(found->second).value_or(0));
  return found == facts.end() ? Value() : Value(found->second);
}

// The sort order of differences: first the kinds that explain other differences, then the most important.
size_t PlaceOfKind(std::string_view kind) {
  constexpr auto kOrder = schema::Names("run", "gradient", "syncs", "parameter", "launches", "spans");
  return static_cast<size_t>(std::ranges::find(kOrder, kind) - kOrder.begin());
}

}  // namespace

absl::StatusOr<Facts> FactsOf(const Analysis& analysis) {
  if (analysis.selection().ranks.front().digest != nullptr)
    return InputError(gap::kDigest.code, fmt::format("a digest has no spans to check; {}", gap::kDigest.advice));
  const std::span<const Step> recorded = FullyRecorded(analysis.lead().list);
  const schema::StepChoice& choice = analysis.selection().choice;
  const int64_t first =
      !choice.step && std::ssize(recorded) > choice.steps ? recorded.front().number : analysis.lead().first;
  TG_ASSIGN_OR_RETURN(const Selection selection, Reselect(analysis.selection(), first, choice.steps, Naming::kOneStep));
  const Analysis checked(selection);
  if (!checked.lead().has_timeline)
    return InputError(gap::kNoTimeline.code,
                      fmt::format("the input holds totals and no step to check; {}", gap::kNoTimeline.advice));
  Facts facts;
  Add(facts, "run", "selection", checked.lead().list.SelectionText());
  Add(facts, "run", "ranks", std::to_string(checked.profiles().size()));
  Add(facts, "run", "device_work", checked.attributed() ? "recorded" : "not recorded");
  if (checked.simulated()) Add(facts, "run", "simulated", "yes");
  AddCounts(checked, facts);
  AddModel(checked.selection(), facts);
  return facts;
}

void Declare(FieldList<FactDifference>& f) {
  using D = FactDifference;
  const ValueType fact{ValueType::kInteger | ValueType::kText | ValueType::kNull};
  f.AddAs("kind", &D::kind,
          {ValueType::kText,
           {"run", "spans", "launches", "syncs", "copied_bytes", "allocated_bytes", "parameter", "gradient"}},
          "The kind of line in the baseline file.");
  f.Add("name", &D::name, "The span path, the parameter or the setting.");
  f.AddAs("baseline", &D::baseline, fact, "Its value in the file.");
  f.AddAs("candidate", &D::candidate, fact, "Its value in this run.");
}

void Declare(FieldList<CheckResult>& f) {
  using R = CheckResult;
  f.Schema("tracegraph/check/1");
  f.Add("simulated", &R::simulated, kSimulatedMeaning);
  f.Add("passed", &R::passed, "Nothing differs beyond the tolerances, or the file was rewritten.");
  f.Add("updated", &R::updated, "The baseline file was written from this run.");
  f.Add("checked", &R::checked, "How many facts were compared.");
  f.Add("tolerated", &R::tolerated, "How many of them differ within a tolerance.");
  f.Add("total", [](const R& check) { return check.differences.total(); }, "How many differ beyond it.");
  f.Add("differences", &R::differences, "The first of those.");
  f.Add("baseline_file", &R::baseline_file, "The file that the run was checked against.");
  f.Add("gaps", &R::gaps, kGapsMeaning);
}

CheckResult Check(const BaselineFile& baseline, const Facts& facts, size_t limit) {
  CheckResult check{.simulated = facts.contains({"run", "simulated"})};
  Facts either = facts;
  either.insert(baseline.facts.begin(), baseline.facts.end());
  std::vector<FactDifference> differences;
  for (const auto& [key, value] : either) {
    const auto& [kind, name] = key;
    if (baseline.Ignores(kind, name)) continue;
    ++check.checked;
    const Value was = ValueOfFact(baseline.facts, key);
    const Value is = ValueOfFact(facts, key);
    if (was == is) continue;
    if (IsCountKind(kind) && baseline.Tolerates(kind, name, *was.As<int64_t>(), *is.As<int64_t>())) {
      ++check.tolerated;
    } else {
      differences.push_back({kind, name, was, is});
    }
  }
  std::ranges::stable_sort(differences, {}, [](const FactDifference& row) { return PlaceOfKind(row.kind); });
  check.passed = differences.empty();
  check.differences = {std::move(differences), limit};
  ShortenTexts(check.differences, kLongestFact);
  return check;
}

}  // namespace tracegraph
