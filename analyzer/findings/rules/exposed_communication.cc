// Communication that compute does not hide, and that the step waits for.

#include "analyzer/analysis/breakdown.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindExposedCommunication(const RuleInput& c) {
  Nanos blocking = 0;
  PathTally paths;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (edge.cause != Cause::kWork || !step.trace().ops[edge.op].communication) return;
    blocking += length;
    paths.Add(edge.path, length);
  });
  if (blocking == 0) return {};
  const DeviceBreakdown worst = std::ranges::max(BreakDown(c.slowest()), {}, &DeviceBreakdown::exposed_comm);
  if (worst.exposed_comm < c.least()) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {
      {.code = "exposed_communication",
       .path = path,
       .message = fmt::format("Compute does not hide {} of {} of communication, mostly {}",
                              FormatDuration(worst.exposed_comm), FormatDuration(worst.comm), Where(c.paths(), path)),
       .advice = "A collective's time includes waiting for the slowest rank, so compare the ranks first. Then start "
                 "it earlier on a stream of its own, change the bucket size, or send fewer bytes",
       .query = {.kind = "critical-path", .select = SelectText(c.paths(), path)},
       .evidence = {{"comm_ns", worst.comm}, {"exposed_comm_ns", worst.exposed_comm}, {"critical_ns", blocking}},
       .assumes = "all communication is hidden",
       .fix = [](const StepGraph& step, Lags& lags) {
         ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
           if (edge.cause == Cause::kWork && step.trace().ops[edge.op].communication) lag = 0;
         });
       }}};
}

}  // namespace

Rule ExposedCommunicationRule() {
  return {.find = FindExposedCommunication,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork, Evidence::kWaits, Evidence::kRanks}};
}

}  // namespace tracegraph
