#include "analyzer/engine/compare_inputs.h"

#include <algorithm>

#include "analyzer/read/folders.h"

namespace tracegraph {
namespace {

absl::StatusOr<Side> ReadSide(const SideInput& input, Paths& paths, std::vector<std::string>& input_paths) {
  Side side{input.path};
  const RunList list = ListRuns(input.path);
  for (const std::string& run : list.runs) {
    std::optional<Engine> opened;
    if (!side.runs.empty() || input.first_run == nullptr) {
      TG_ASSIGN_OR_RETURN(opened, input.open(run));
    }
    const Engine& engine = opened ? *opened : *input.first_run;
    TG_ASSIGN_OR_RETURN(side.runs.emplace_back(), ComparedRunOf(engine.analysis(), paths));
    std::erase_if(side.runs.back().gaps, [](const Gap& gap) { return gap.code == gap::kSeveralRuns.code; });
    Gaps skipped;
    if (opened && side.runs.size() == 1) NoteSkipped(list.skipped, "bundle", "among the runs", skipped);
    std::ranges::copy(skipped.all(), std::back_inserter(side.runs.back().gaps));
    std::ranges::copy(engine.input_paths(), std::back_inserter(input_paths));
  }
  return side;
}

}  // namespace

absl::StatusOr<Comparison> CompareInputs(const SideInput& baseline, const SideInput& candidate,
                                         const CompareOptions& options, std::vector<std::string>& input_paths) {
  Paths paths;
  TG_ASSIGN_OR_RETURN(const Side old, ReadSide(baseline, paths, input_paths));
  TG_ASSIGN_OR_RETURN(const Side now, ReadSide(candidate, paths, input_paths));
  return Compare(old, now, paths, options);
}

}  // namespace tracegraph
