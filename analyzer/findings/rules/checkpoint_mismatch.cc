// The checkpoint that the user gave would not load into the model as it is.

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindCheckpointMismatch(const RuleInput& c) {
  const std::vector<Parameter>& model = c.analysis.parameters();
  const std::optional<std::vector<Parameter>>& checkpoint = c.analysis.selection().run->checkpoint;
  if (!checkpoint || model.empty()) return {};
  const std::vector<ParameterMatch> rows = MatchCheckpoint(model, *checkpoint);
  Finding finding{
      .code = "checkpoint_mismatch",
      .advice =
          "Rename or convert these before loading. With strict=False, a missing one silently keeps its initial value",
      .query = {.kind = "parameters"}};
  for (const auto& [match, words] : {std::pair(Match::kMissing, "lacks"),
                                     {Match::kExtra, "also has"},
                                     {Match::kMismatched, "has another shape or type for"}}) {
    std::vector<std::string> keys;
    for (const ParameterMatch& row : rows) {
      if (row.match == match) keys.push_back(row.either().key);
    }
    std::ranges::sort(keys);
    finding.evidence.emplace_back(schema::NameOf(match), std::ssize(keys));
    if (!keys.empty())
      finding.message +=
          fmt::format("{} {} {}", finding.message.empty() ? "The checkpoint" : "; it", words, ListOf(keys));
  }
  return finding.message.empty() ? Findings() : Findings{finding};
}

}  // namespace

Rule CheckpointMismatchRule() {
  return {.find = FindCheckpointMismatch, .category = Category::kFault, .basis = Basis::kProfile};
}

}  // namespace tracegraph
