#include "analyzer/engine/compare_inputs.h"

#include <algorithm>
#include <set>

#include "analyzer/read/folders.h"

namespace tracegraph {
namespace {

// With `whole`, each run is one step. A digest keeps the steps that it was made with.
absl::StatusOr<Side> ReadSide(const SideInput& input, bool whole, Paths& paths, std::vector<std::string>& input_paths) {
  Side side{input.path};
  const RunList list = ListRuns(input.path);
  for (const std::string& run : list.runs) {
    for (size_t cycle = 0, cycles = 1; cycle < cycles; ++cycle) {
      std::optional<Engine> opened;
      if (!side.runs.empty() || input.first_run == nullptr || whole) {
        TG_ASSIGN_OR_RETURN(opened, input.open(run, cycle));
        if (whole) opened->Choose({.mode = schema::Mode::kWhole}).IgnoreError();
      }
      const Engine& engine = opened ? *opened : *input.first_run;
      cycles = engine.run().cycles;
      TG_ASSIGN_OR_RETURN(side.runs.emplace_back(), ComparedRunOf(engine.analysis(), paths));
      std::erase_if(side.runs.back().gaps, [](const Gap& gap) { return gap.code == gap::kSeveralRuns.code; });
      Gaps skipped;
      if (opened && side.runs.size() == 1) NoteSkipped(list.skipped, "bundle", "among the runs", skipped);
      std::ranges::copy(skipped.all(), std::back_inserter(side.runs.back().gaps));
      std::ranges::copy(engine.input_paths(), std::back_inserter(input_paths));
    }
  }
  return side;
}

// Whether steps were found in some runs, and none in others.
bool AreDividedUnalike(const Side& old, const Side& now) {
  std::set<bool> whole;
  for (const Side* side : {&old, &now}) {
    for (const ComparedRun& run : side->runs) whole.insert(run.identity.whole);
  }
  return whole.size() > 1;
}

}  // namespace

absl::StatusOr<Comparison> CompareInputs(const SideInput& baseline, const SideInput& candidate,
                                         const CompareOptions& options, std::vector<std::string>& input_paths) {
  Paths paths;
  for (bool whole = false;; whole = true) {
    TG_ASSIGN_OR_RETURN(const Side old, ReadSide(baseline, whole, paths, input_paths));
    TG_ASSIGN_OR_RETURN(const Side now, ReadSide(candidate, whole, paths, input_paths));
    if (whole || !AreDividedUnalike(old, now)) return Compare(old, now, paths, options);
  }
}

}  // namespace tracegraph
