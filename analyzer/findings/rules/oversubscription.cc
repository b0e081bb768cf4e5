// More threads want to run than there are cores.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr double kOversubscribed = 1.2;  // Threads per core. Short bursts of helper threads stay below this.

Findings FindOversubscription(const RankInput& c) {
  const Provenance& process = c.rank.provenance;
  if (!process.cores || !process.busy_threads || *process.busy_threads <= kOversubscribed * *process.cores) return {};
  return {{.code = "oversubscribed",
           .message = fmt::format("{:.1f} threads were running or ready to, on {:.3g} usable {}", *process.busy_threads,
                                  *process.cores, *process.cores == 1 ? "core" : "cores"),
           .advice = "Host times include waiting for a core. Libraries size their pools by the machine, not the "
                     "container: set OMP_NUM_THREADS, use fewer workers, or ask for more cores",
           .query = {.kind = "slowest"},
           .evidence = {{"busy_threads", *process.busy_threads}, {"cores", *process.cores}},
           .weight = *process.busy_threads - *process.cores}};
}

}  // namespace

Rule OversubscriptionRule() {
  return {.find = FindOversubscription, .category = Category::kWarning, .basis = Basis::kProfile};
}

}  // namespace tracegraph
