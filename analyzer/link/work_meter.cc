#include "analyzer/link/work_meter.h"

#include <algorithm>

#include "analyzer/link/launches.h"

namespace tracegraph {

WorkMeter::WorkMeter(const Trace& trace) : extent_(trace.extent) {
  const auto computes = [](const DeviceOp& op) { return op.kind == OpKind::kKernel || op.kind == OpKind::kGraph; };
  const bool has_kernels = std::ranges::any_of(trace.ops, computes);
  double total = 0;
  for (const DeviceOp& op : trace.ops) {
    if (!op.timed || op.launched_at == kBeforeRecording || (has_kernels && !computes(op))) continue;
    starts_.push_back(op.launched_at);
    totals_.push_back(total);
    total += static_cast<double>(op.time.length());
  }
  if (!starts_.empty()) {
    totals_.push_back(total);
    return;
  }
  starts_.reserve(trace.spans.size());
  for (const Span& span : trace.spans) starts_.push_back(span.time.start);
  if (!std::ranges::is_sorted(starts_)) std::ranges::sort(starts_);
}

size_t WorkMeter::CountBefore(Nanos time) const {
  return static_cast<size_t>(std::ranges::lower_bound(starts_, time) - starts_.begin());
}

double WorkMeter::TimeIn(Interval launched) const {
  if (totals_.empty()) return static_cast<double>(launched.Overlap(extent_));
  return totals_[CountBefore(launched.end)] - totals_[CountBefore(launched.start)];
}

bool WorkMeter::HoldsTheWork(Interval launched, double share) const {
  // A loop of small kernels, such as an optimizer's, can be most of one step's launches, but not this many.
  constexpr double kNearlyAllLaunches = 0.85;
  constexpr double kLeastTime = 0.05;
  const double all = totals_.empty() ? static_cast<double>(extent_.length()) : totals_.back();
  const auto count = static_cast<double>(CountBefore(launched.end) - CountBefore(launched.start));
  return TimeIn(launched) >=
         (count >= kNearlyAllLaunches * static_cast<double>(starts_.size()) ? kLeastTime : share) * all;
}

}  // namespace tracegraph
