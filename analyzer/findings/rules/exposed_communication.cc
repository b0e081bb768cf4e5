// Communication that compute does not hide, and that the step waits for.

#include <utility>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

constexpr const char* kCommunicationAdvice =
    "A collective's time includes waiting for the slowest rank, so compare the ranks first. Then start it earlier on a "
    "stream of its own, change the bucket size, or send fewer bytes";

// Without a replay, its size is all that can be said.
Findings CommunicationWithoutReplay(const RuleInput& c) {
  DeviceBreakdown worst;
  for (const RankProfile* rank : c.analysis.profiles()) {
    for (const DeviceBreakdown& device : rank->devices)
      worst = std::max(worst, device, [](const auto& a, const auto& b) {
        return std::pair(a.exposed_comm, a.comm) < std::pair(b.exposed_comm, b.comm);
      });
  }
  std::string message = fmt::format("Compute does not hide {} of {} of communication",
                                    FormatDuration(worst.exposed_comm), FormatDuration(worst.comm));
  if (worst.exposed_comm > c.large()) {
    return {{.code = "exposed_communication",
             .message = message,
             .advice = kCommunicationAdvice,
             .query = {.kind = "collectives"},
             .evidence = {{"comm_ns", worst.comm}, {"exposed_comm_ns", worst.exposed_comm}},
             .owned_ns = worst.exposed_comm}};
  }
  if (c.analysis.lead().has_timeline) return {};
  Nanos all = 0;
  Nanos comm = 0;
  for (const auto& [name, kernel] : c.analysis.by_name().kernels) {
    all = SaturatingSum(all, kernel.time.total);
    if (schema::IsCommunicationKernel(name)) comm = SaturatingSum(comm, kernel.time.total);
  }
  if (comm <= all / kLargeOneIn) return {};
  return {{.code = "exposed_communication",
           .message = fmt::format(
               "Communication takes {} of all kernel time ({}); totals do not show how much of it compute hides",
               FormatPercent(static_cast<double>(comm), static_cast<double>(all)), FormatDuration(comm)),
           .advice = kCommunicationAdvice,
           .query = {.kind = "kernels"},
           .evidence = {{"comm_ns", comm}},
           .owned_ns = comm}};
}

Findings FindExposedCommunication(const RuleInput& c) {
  if (c.analysis.model() == nullptr) return CommunicationWithoutReplay(c);
  Nanos blocking = 0;
  PathTally paths;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (edge.cause != Cause::kWork || !step.trace().ops[edge.op].communication) return;
    blocking += length;
    paths.Add(edge.path, length);
  });
  if (blocking == 0) return {};
  const DeviceBreakdown worst = std::ranges::max(BreakDown(c.slowest()), {}, &DeviceBreakdown::exposed_comm);
  if (worst.exposed_comm < c.least() && blocking <= c.large()) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {
      {.code = "exposed_communication",
       .path = path,
       .message = fmt::format("Compute does not hide {} of {} of communication, mostly {}",
                              FormatDuration(worst.exposed_comm), FormatDuration(worst.comm), Where(c.paths(), path)),
       .advice = kCommunicationAdvice,
       .query = {.kind = "critical-path", .select = SelectText(c.paths(), path)},
       .evidence = {{"comm_ns", worst.comm}, {"exposed_comm_ns", worst.exposed_comm}, {"critical_ns", blocking}},
       .assumes = "all communication is hidden",
       .fix =
           [](const StepGraph& step, Lags& lags) {
             ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
               if (edge.cause == Cause::kWork && step.trace().ops[edge.op].communication) lag = 0;
             });
           },
       .owned_ns = blocking}};
}

}  // namespace

Rule ExposedCommunicationRule() {
  return {.find = FindExposedCommunication,
          .category = Category::kSpeed,
          .basis = Basis::kProfile,
          .needs = {Evidence::kDeviceWork, Evidence::kRanks},
          .uses = {Evidence::kLaunches, Evidence::kWaits}};
}

}  // namespace tracegraph
