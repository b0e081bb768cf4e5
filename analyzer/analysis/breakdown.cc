#include "analyzer/analysis/breakdown.h"

#include <map>
#include <utility>

namespace tracegraph {

std::vector<DeviceBreakdown> BreakDown(const Scope& scope) {
  struct Work {
    std::vector<Interval> compute, comm, copy;
  };
  const Trace& trace = scope.trace();
  if (trace.digest) {
    std::vector<DeviceBreakdown> rows = trace.digest->devices;
    for (DeviceBreakdown& row : rows) row.rank = trace.rank;
    return rows;
  }
  const IntervalSet& windows = scope.windows();
  const std::vector<Interval>& pieces = windows.pieces();
  const Interval hull = pieces.empty() ? Interval{} : pieces.front().Hull(pieces.back());

  std::map<int64_t, Work> by_device;
  for (const DeviceOp& op : trace.ops) {
    Work& work = by_device[op.queue.device];
    if (!op.timed || op.time.end <= hull.start || op.time.start >= hull.end) continue;
    std::vector<Interval>& unless_comm = op.kind == OpKind::kCopy ? work.copy : work.compute;
    (op.communication ? work.comm : unless_comm).push_back(op.time);
  }

  std::vector<DeviceBreakdown> rows;
  for (auto& [device, work] : by_device) {
    const IntervalSet compute = IntervalSet(std::move(work.compute)).Intersect(windows);
    const IntervalSet comm = IntervalSet(std::move(work.comm)).Intersect(windows);
    const IntervalSet copy = IntervalSet(std::move(work.copy)).Intersect(windows);
    const IntervalSet kernels = compute.Union(comm);
    const Nanos busy = kernels.Union(copy).length();
    rows.push_back({.rank = trace.rank,
                    .device = device,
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
