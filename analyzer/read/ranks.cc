#include "analyzer/read/ranks.h"

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {

absl::Status AssignRanks(Run& run) {
  std::vector<std::pair<const Provenance*, int64_t*>> processes;  // In the order in which they were read.
  processes.reserve(run.size());
  for (Trace& trace : run.traces) processes.emplace_back(&trace.provenance, &trace.rank);
  for (Digest& digest : run.digests) processes.emplace_back(&digest.provenance, &digest.rank);
  std::ranges::inplace_merge(processes, processes.begin() + std::ssize(run.traces), {},
                             [](const auto& process) { return std::string_view(process.first->file); });

  std::map<int64_t, const Provenance*> by_rank;
  int64_t world_size = 0;
  const auto both = [](const Provenance& a, const Provenance& b) {
    return schema::Printable(a.file + " and " + b.file);
  };
  for (const auto& process : processes) {
    const Provenance& provenance = *process.first;
    if (const Provenance& first = *processes.front().first;
        provenance.job != first.job ||
        (provenance.world_size && first.world_size && provenance.world_size != first.world_size) ||
        (provenance.format == "tracegraph") != (first.format == "tracegraph")) {
      return InputError("mixed_jobs",
                        both(first, provenance) + " are from different jobs; name one, or give each job a folder");
    }
    world_size = std::max(world_size, provenance.world_size.value_or(0));
    if (!provenance.rank) continue;
    if (const auto [other, added] = by_rank.emplace(*provenance.rank, &provenance); !added) {
      return InputError("duplicate_rank", fmt::format("{} are both rank {}; name one, or give each run a folder",
                                                      both(*other->second, provenance), *provenance.rank));
    }
  }

  int64_t next = by_rank.empty() ? 0 : std::min(by_rank.rbegin()->first, kLargestTime) + 1;
  for (const auto& [provenance, rank] : processes) *rank = provenance->rank ? *provenance->rank : next++;
  std::ranges::sort(run.traces, {}, &Trace::rank);
  std::ranges::sort(run.digests, {}, &Digest::rank);
  run.gaps.Count(gap::kMissingRanks, std::max<int64_t>(0, world_size - std::ssize(processes)), "rank",
                 fmt::format("of {} not in the input", world_size));
  return absl::OkStatus();
}

}  // namespace tracegraph
