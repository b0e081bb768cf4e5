#include "analyzer/engine/many_ranks.h"

#include "analyzer/base/format.h"
#include "analyzer/base/parallel.h"
#include "analyzer/link/link.h"
#include "analyzer/read/one_run.h"
#include "analyzer/read/ranks.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/results/digest.h"

namespace tracegraph {
namespace {

struct FileDigests : Digests {
  absl::Status no_step;
};

absl::Status DigestFile(const std::string& file, const OpenOptions& options, FileDigests& result) {
  absl::StatusOr<Run> run = ReadRun(file, options.read);
  if (!run.ok()) return run.status();
  const auto no_events = [](const Provenance& of) {
    return InputError(gap::kNoTimeline.code, of.file + " has no events to digest");
  };
  if (!run->digests.empty()) return no_events(run->digests.front().provenance);
  for (Trace& trace : run->traces) {
    if (!trace.has_timeline) return no_events(trace.provenance);
    TG_RETURN_IF_ERROR(Link(trace, {options.salvage, options.read.limits}));
  }
  const absl::StatusOr<Selection> selection = SelectSteps(*run, options.choice, options.only_rank);
  result.no_step = selection.status();
  result.lacking =
      options.only_rank ? 0 : std::ssize(run->traces) - (selection.ok() ? std::ssize(selection->scopes) : 0);
  if (!selection.ok()) return absl::OkStatus();
  result.followed = selection->followed;
  const Analysis analysis(*selection);
  for (size_t scope = 0; scope < selection->scopes.size(); ++scope) result.all.push_back(DigestOf(analysis, scope));
  return absl::OkStatus();
}

absl::StatusOr<Run> ReadOneRank(const std::vector<std::string>& files, const OpenOptions& options) {
  std::vector<std::vector<Trace>> kept(files.size());
  ReadOptions read = options.read;
  read.threads = 1;
  TG_RETURN_IF_ERROR(ParallelFor(files.size(), options.read.threads, [&](size_t i) -> absl::Status {
    TG_ASSIGN_OR_RETURN(Run run, ReadRun(files[i], read));
    // Unwanted ranks keep only their provenance, which is needed to number the ranks.
    for (Trace& trace : run.traces) {
      const bool wanted =
          trace.provenance.rank.value_or(static_cast<int64_t>(i)) == options.only_rank || run.traces.size() > 1;
      kept[i].push_back(wanted ? std::move(trace) : Trace{.provenance = trace.provenance});
    }
    return absl::OkStatus();
  }));
  Run run{.files = files};
  for (std::vector<Trace>& traces : kept) std::ranges::move(traces, std::back_inserter(run.traces));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  return run;
}

}  // namespace

absl::StatusOr<Digests> DigestFiles(const std::vector<std::string>& files, const OpenOptions& options) {
  std::vector<FileDigests> results(files.size());
  size_t done = 0;
  while (done < files.size() && (done == 0 || results[done - 1].all.empty())) {
    TG_RETURN_IF_ERROR(DigestFile(files[done], options, results[done]));
    ++done;
  }
  if (results[done - 1].all.empty()) return results.front().no_step;
  OpenOptions following = options;
  following.read.threads = 1;  // The threads are already spread across files.
  following.choice = results[done - 1].followed;
  TG_RETURN_IF_ERROR(ParallelFor(files.size() - done, options.read.threads,
                                 [&](size_t i) { return DigestFile(files[done + i], following, results[done + i]); }));
  Digests digests{.followed = following.choice};
  for (FileDigests& result : results) {
    digests.lacking += result.lacking;
    std::ranges::move(result.all, std::back_inserter(digests.all));
  }
  return digests;
}

absl::StatusOr<Run> ReadManyRanks(const std::vector<std::string>& files, const OpenOptions& options) {
  if (options.only_rank) return ReadOneRank(files, options);
  TG_ASSIGN_OR_RETURN(Digests digests, DigestFiles(files, options));
  Run run{.digests = std::move(digests.all), .files = files};
  TG_RETURN_IF_ERROR(KeepOneRun(run, options.read));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  run.gaps.Count(gap::kRankLacksUpdate, digests.lacking, "rank", "left out, without the chosen step");
  return run;
}

}  // namespace tracegraph
