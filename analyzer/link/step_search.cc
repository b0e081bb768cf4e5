#include "analyzer/link/step_search.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"
#include "analyzer/link/beats.h"
#include "analyzer/link/period.h"
#include "analyzer/link/range_roles.h"
#include "analyzer/link/work_meter.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

// A step is like the typical one if it has between half and twice its work, and this share of them must be.
constexpr double kAlike = 2;
constexpr double kMostSteps = 0.6;
constexpr double kLeastOfTypical = 1.0 / 3;  // Of the work of all steps, the share that the typical ones must have.
// A forward pass is a third of a training step, so the ranges of its parts stay below this.
constexpr double kStepsShare = 0.6;
// Ranges that follow each other in one loop come equally often, to within this factor and the recording's edges.
constexpr double kAsOften = 1.25;
// Two steps that differ by more than this factor in length are a warm-up and a measurement.
constexpr Nanos kTwoAlike = 4;

struct Regularity {
  bool makes_steps = false;
  bool holds_work = false;  // A typical one has some.
  bool bursts = false;  // The typical ones together do little of the work, which is in the pauses between their bursts.
};

Regularity RegularityOf(const std::vector<StepMarker>& markers, const WorkMeter& meter) {
  std::vector<double> works;
  std::vector<double> periods;
  for (size_t i = 0; i + 1 < markers.size(); ++i) {
    works.push_back(meter.TimeIn({markers[i].time.start, markers[i + 1].time.start}));
    periods.push_back(static_cast<double>(markers[i + 1].time.start - markers[i].time.start));
  }
  // The last step has no end. It is given as long as the longest other, so that what follows the loop is left out.
  const Nanos last_start = markers.back().time.start;
  const Interval last{last_start,
                      std::max(markers.back().time.end, last_start + static_cast<Nanos>(std::ranges::max(periods)))};
  if (markers.size() == 2) works.push_back(meter.TimeIn(last));
  const double typical = LowerMedian(works);
  const auto is_alike = [typical](double work) { return work <= kAlike * typical && typical <= kAlike * work; };
  const auto alike = std::ranges::count_if(works, is_alike);
  double in_alike = 0;
  double in_all = 0;
  for (const double work : works | std::views::drop(1)) {
    in_alike += is_alike(work) ? work : 0;
    in_all += work;
  }
  // A first step may be slow, so a single one that differs is no objection.
  const bool even = static_cast<double>(alike) >= kMostSteps * static_cast<double>(works.size()) ||
                    (markers.size() == 3 && works[0] > works[1]);
  return {typical > 0 && even && meter.HoldsTheWork({markers.front().time.start, last.end}, kStepsShare), typical > 0,
          in_alike < kLeastOfTypical * in_all};
}

struct BestRanges {
  std::optional<FoundMarkers> sure;
  std::optional<FoundMarkers> doubtful;  // An epoch, or a range that comes only twice. A loop inside it is the step.
};

// Of the ranges that would make steps, the one that comes least often, and of several such the first to be listed.
BestRanges BestRepeatingRanges(const Trace& trace, const WorkMeter& meter) {
  BestRanges best;

  for (NamedMarkers& range : RepeatingRanges(trace)) {
    const Regularity regularity = RegularityOf(range.markers, meter);
    const bool conventional = schema::ConventionalName(range.name).has_value();
    if (conventional && regularity.holds_work && !regularity.bursts)
      return {FoundMarkers{std::move(range), schema::Mode::kBetween, StepBasis::kConventionalName}};
    const Interval all = range.markers.front().time.Hull(range.markers.back().time);
    if (!regularity.makes_steps || conventional || ChoreNamed(range.name) ||
        IsWithinOnePass(trace, range.markers.front().thread, all))
      continue;
    const bool doubtful = range.markers.size() == 2 || regularity.bursts || Holds(Lowered(range.name), "epoch");
    std::optional<FoundMarkers>& held = doubtful ? best.doubtful : best.sure;
    if (held && static_cast<double>(held->markers.size()) <= (kAsOften * static_cast<double>(range.markers.size())) + 1)
      continue;
    held = {std::move(range), schema::Mode::kBetween, StepBasis::kRepeatingRange};
  }
  return best;
}

// A turn may begin with a launch by the autograd thread, if the recording did. The thread that called CUDA first is the
// one that runs the loop, provided that it takes part. Threads that serve requests take turns instead.
ThreadId ThreadOfTurn(const Trace& trace, std::span<const Beat> turn) {
  const ThreadId first = trace.calls.empty() ? ThreadId() : trace.calls.front().thread;
  if (std::ranges::any_of(turn, [first](const Beat& beat) { return beat.computes && beat.thread == first; }))
    return first;
  const auto launch = std::ranges::find_if(turn, [](const Beat& beat) { return beat.computes; });
  return (launch != turn.end() ? *launch : turn.front()).thread;
}

// Nothing ties a TPU's work to the host's steps. If the host runs ahead, only the device's own marks give their length.
NamedMarkers DevicesViewOf(const Trace& trace, NamedMarkers host) {
  if (!trace.calls.empty()) return host;
  std::vector<StepMarker> device = InstantMarkers(trace, "step");
  const auto period = [](const std::vector<StepMarker>& markers) {
    return static_cast<double>(markers.back().time.start - markers.front().time.start) /
           static_cast<double>(markers.size() - 1);
  };
  const bool runs_ahead =
      device.size() > 1 && host.markers.size() > 1 && period(device) > kAsOften * period(host.markers);
  return runs_ahead ? NamedMarkers{"step", std::move(device)} : host;
}

std::optional<FoundMarkers> LoopMarkers(const Trace& trace, const WorkMeter& meter) {
  const bool launches = !trace.ops.empty();
  if (!launches && trace.spans.empty()) return std::nullopt;
  const std::vector<Beat> beats = launches ? LaunchBeats(trace) : OperatorBeats(trace, MainThread(trace));
  const std::optional<Loop> loop = FindLoop(beats, meter);
  if (!loop) return std::nullopt;
  const Beat& first = beats[loop->starts.front()];
  if (IsWithinOnePass(trace, first.thread, {first.time, beats[loop->starts.back()].time})) return std::nullopt;
  const std::span<const Beat> from_top = std::span(beats).subspan(loop->starts.front());
  const auto named = std::ranges::find_if(from_top, [](const Beat& beat) { return beat.computes; });
  const std::string_view name = named != from_top.end() ? trace.names[named->name] : "";
  FoundMarkers found{{std::string(launches ? schema::ShortKernelName(name) : schema::SplitOperatorText(name).name)},
                     launches ? schema::Mode::kBetweenKernel : schema::Mode::kBetween,
                     launches ? StepBasis::kRepeatingLaunches : StepBasis::kRepeatingOperators};
  const std::span<const Beat> middle = std::span(beats).subspan(loop->starts[(loop->starts.size() - 1) / 2]);
  found.loop.length =
      std::ranges::count_if(middle | std::views::take(loop->length), [](const Beat& beat) { return beat.symbol != 0; });
  for (const size_t start : loop->starts) {
    const Nanos time = beats[start].time;
    if (found.markers.empty() || found.markers.back().time.start < time)
      found.markers.push_back(
          {{time, time},
           ThreadOfTurn(trace, std::span(beats).subspan(start, std::min(loop->length, beats.size() - start)))});
  }
  return found;
}

std::optional<FoundMarkers> BestMarkers(const Trace& trace) {
  std::optional<FoundMarkers> conventional;
  if (std::optional<NamedMarkers> range = ConventionalMarkers(trace))
    conventional = {*std::move(range), schema::Mode::kBetween, StepBasis::kConventionalName};
  // A serving engine's loop calls profiler.step() around each step of its own, if at all.
  if (conventional && conventional->name == "ProfilerStep") return conventional;
  if (std::optional<NamedMarkers> range = FrameworkMarkers(trace))
    return FoundMarkers{DevicesViewOf(trace, *std::move(range)), schema::Mode::kBetween, StepBasis::kFrameworkMark};
  if (conventional && (conventional->markers.size() < 3 || trace.ops.empty())) return conventional;
  const WorkMeter meter(trace);
  // A range such as "step" or "iteration" may be about one parameter, or an inner solver.
  const Regularity regularity = conventional ? RegularityOf(conventional->markers, meter) : Regularity();
  if (regularity.holds_work && !regularity.bursts) return conventional;
  BestRanges ranges = BestRepeatingRanges(trace, meter);
  if (ranges.sure || conventional) return ranges.sure ? ranges.sure : conventional;
  std::optional<FoundMarkers> loop = LoopMarkers(trace, meter);
  const bool loop_is_finer = loop && (!ranges.doubtful || loop->markers.size() > ranges.doubtful->markers.size() + 1);
  std::optional<FoundMarkers> found = loop_is_finer ? std::move(loop) : std::move(ranges.doubtful);
  if (!found || found->markers.size() != 2) return found;
  const Nanos second = found->markers[1].time.start;
  return second - found->markers[0].time.start <= kTwoAlike * (trace.extent.end - second) ? found : std::nullopt;
}

}  // namespace

std::optional<FoundMarkers> SearchForSteps(const Trace& trace) {
  std::optional<FoundMarkers> found = BestMarkers(trace);
  if (!found || trace.ops.empty() || found->markers.size() < 2 || found->name == "ProfilerStep") return found;
  // The last step has no end, so it is given the length of the one before.
  const Nanos last = found->markers.back().time.start;
  const Interval steps{found->markers.front().time.start, last + (last - found->markers.end()[-2].time.start)};
  const WorkMeter meter(trace);
  if (const double all = meter.TimeIn({-kLargestTime, 2 * kLargestTime}); all > 0)
    found->loop.share_outside = 1 - (meter.TimeIn(steps.Hull(found->markers.back().time)) / all);
  return found;
}

ThreadId MainThread(const Trace& trace) {
  Column<Thread, std::tuple<Nanos, Nanos, int64_t>> weight(trace.threads.size());
  for (const Span& span : trace.spans) {
    if (span.parent || span.detached) continue;
    auto& [users, any, calls] = weight[span.thread];
    any = std::max(any, span.time.length());
    if (span.time.length() > users && !span.library &&
        !schema::IsLibraryRange(trace.names[span.domain], trace.names[span.name])) {
      users = span.time.length();
    }
  }
  for (const Call& call : trace.calls) ++std::get<2>(weight[call.thread]);
  ThreadId main;
  for (const ThreadId id : trace.threads.ids()) {
    if (!main || std::pair(weight[id], -trace.threads[id].tid) > std::pair(weight[main], -trace.threads[main].tid))
      main = id;
  }
  return main;
}

}  // namespace tracegraph
