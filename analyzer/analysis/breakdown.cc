#include "analyzer/analysis/breakdown.h"

#include <map>
#include <utility>

namespace tracegraph {

std::vector<DeviceBreakdown> BreakDown(const Scope& scope) {
  struct Work {
    std::vector<Interval> compute, comm, copy;
  };
  const Trace& trace = scope.trace();
  const IntervalSet& windows = scope.windows();
  const std::vector<Interval>& pieces = windows.pieces();
  const Interval hull = pieces.empty() ? Interval{} : pieces.front().Hull(pieces.back());

  std::vector<DeviceBreakdown> rows;
  for (const auto& [device, ops] : scope.index().WorkDuring(hull)) {
    Work work;
    for (const OpId id : ops) {
      const DeviceOp& op = trace.ops[id];
      std::vector<Interval>& unless_comm = op.kind == OpKind::kCopy ? work.copy : work.compute;
      (op.communication ? work.comm : unless_comm).push_back(op.time);
    }
    const IntervalSet compute = IntervalSet(std::move(work.compute)).Intersect(windows);
    const IntervalSet comm = IntervalSet(std::move(work.comm)).Intersect(windows);
    const IntervalSet copy = IntervalSet(std::move(work.copy)).Intersect(windows);
    const IntervalSet kernels = compute.Union(comm);
    const Nanos busy = kernels.Union(copy).length();
    rows.push_back({.device = device,
                    .busy = busy,
                    .compute = compute.length(),
                    .comm = comm.length(),
                    .exposed_comm = kernels.length() - compute.length(),
                    .copy = copy.length(),
                    .exposed_copy = busy - kernels.length(),
                    .idle = windows.length() - busy});
  }
  return rows;
}

}  // namespace tracegraph
