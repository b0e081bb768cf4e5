#include "analyzer/cli/digests.h"

#include <atomic>

#include "analyzer/base/format.h"
#include "analyzer/base/parallel.h"
#include "analyzer/read/digest.h"
#include "analyzer/read/ranks.h"
#include "analyzer/results/digest.h"

namespace tracegraph::cli {
namespace {

// Calls `work(i)` for each i from `first` up to `end`. Returns the error of the lowest that failed.
absl::Status InParallel(size_t first, size_t end, size_t threads, const std::function<absl::Status(size_t)>& work) {
  std::vector<absl::Status> results(end);
  std::atomic<size_t> next = first;
  std::atomic<bool> failed = false;
  const auto drain = [&] {
    while (!failed) {
      const size_t i = next++;
      if (i >= end) return;
      try {
        results[i] = work(i);
      } catch (const std::bad_alloc&) {
        results[i] = InputError("out_of_memory", "not enough memory for this input; lower --threads");
      }
      if (!results[i].ok()) failed = true;
    }
  };
  {
    const auto helpers = StartHelpers(std::max<size_t>(std::min(threads, end - first), 1) - 1, drain);
    drain();
  }
  for (const absl::Status& result : results) TG_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

struct FileDigests : Digests {
  absl::Status no_step;
};

absl::Status DigestFile(const std::string& file, const ReadPlan& plan, FileDigests& result) {
  absl::StatusOr<Run> run = ReadRun(file, plan.read);
  if (!run.ok()) return run.status();
  for (Trace& trace : run->ranks) {
    if (trace.digest || !trace.has_timeline)
      return InputError(gap::kNoTimeline.code, trace.provenance.file + " has no events to digest");
    TG_RETURN_IF_ERROR(Link(trace, plan.link));
  }
  const absl::StatusOr<Selection> selection = SelectSteps(*run, plan.choice, plan.only_rank);
  result.no_step = selection.status();
  result.lacking = plan.only_rank ? 0 : std::ssize(run->ranks) - (selection.ok() ? std::ssize(selection->scopes) : 0);
  if (!selection.ok()) return absl::OkStatus();
  result.followed = selection->followed;
  const Analysis analysis(*selection, file);
  for (size_t scope = 0; scope < selection->scopes.size(); ++scope) result.all.push_back(DigestOf(analysis, scope));
  return absl::OkStatus();
}

absl::StatusOr<Run> ReadOneRank(const std::vector<std::string>& files, const ReadPlan& plan) {
  std::vector<std::vector<Trace>> kept(files.size());
  ReadOptions options = plan.read;
  options.threads = 1;
  TG_RETURN_IF_ERROR(InParallel(0, files.size(), plan.threads, [&](size_t i) -> absl::Status {
    TG_ASSIGN_OR_RETURN(Run run, ReadRun(files[i], options));
    // The others keep their provenance, for numbering the ranks.
    for (Trace& trace : run.ranks) {
      const bool wanted =
          trace.provenance.rank.value_or(static_cast<int64_t>(i)) == plan.only_rank || run.ranks.size() > 1;
      kept[i].push_back(wanted ? std::move(trace) : Trace{.provenance = trace.provenance});
    }
    return absl::OkStatus();
  }));
  Run run{.files = files};
  for (std::vector<Trace>& traces : kept) std::ranges::move(traces, std::back_inserter(run.ranks));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  return run;
}

}  // namespace

absl::StatusOr<Digests> DigestFiles(const std::vector<std::string>& files, const ReadPlan& plan) {
  std::vector<FileDigests> results(files.size());
  size_t done = 0;
  while (done < files.size() && (done == 0 || results[done - 1].all.empty())) {
    TG_RETURN_IF_ERROR(DigestFile(files[done], plan, results[done]));
    ++done;
  }
  if (results[done - 1].all.empty()) return results.front().no_step;
  ReadPlan following = plan;
  following.read.threads = 1;  // Every thread has a file of its own.
  following.choice = results[done - 1].followed;
  TG_RETURN_IF_ERROR(InParallel(done, files.size(), plan.threads,
                                [&](size_t i) { return DigestFile(files[i], following, results[i]); }));
  Digests digests{.followed = following.choice};
  for (FileDigests& result : results) {
    digests.lacking += result.lacking;
    std::ranges::move(result.all, std::back_inserter(digests.all));
  }
  return digests;
}

absl::StatusOr<Run> ReadRanks(const std::vector<std::string>& files, const ReadPlan& plan) {
  if (plan.only_rank) return ReadOneRank(files, plan);
  TG_ASSIGN_OR_RETURN(Digests digests, DigestFiles(files, plan));
  Run run{.files = files};
  for (Digest& digest : digests.all) run.ranks.push_back(TraceOf(std::move(digest)));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  run.gaps.Count(gap::kRankLacksUpdate, digests.lacking, "rank", "left out, without the chosen update");
  return run;
}

}  // namespace tracegraph::cli
