#include "analyzer/link/steps.h"

#include <algorithm>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/link/launches.h"
#include "analyzer/link/markers.h"
#include "analyzer/link/span_tree.h"
#include "analyzer/link/step_search.h"
#include "analyzer/link/step_work.h"
#include "analyzer/link/windows.h"
#include "schema/options.h"
#include "schema/range_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

using schema::Mode;
using schema::StepState;

constexpr Interval kAlways{kBeforeRecording, -kBeforeRecording};
constexpr size_t kMostSuggested = 8;

// The interval that was captured. A dump's events outside it are only context.
Interval Recorded(const Trace& trace) {
  return trace.capture && !trace.nesting_is_declared ? trace.capture->recorded : kAlways;
}

Interval Clamp(Interval time, Interval bounds) {
  const Nanos start = std::clamp(time.start, bounds.start, std::max(bounds.start, bounds.end));
  return {start, std::clamp(time.end, start, std::max(start, bounds.end))};
}

Interval HostExtent(const Trace& trace) { return trace.host_extent.value_or(trace.extent); }

Step WholeStep(const Trace& trace, const schema::StepChoice& choice) {
  Interval owns = Recorded(trace);
  if (!trace.has_timeline) return {.number = 1, .state = StepState::kCaptured, .owns = owns, .window = Interval{}};
  const Nanos first_event = std::max(trace.extent.start, owns.start);
  if (choice.after_ns > 0) owns.start = first_event + choice.after_ns;
  if (choice.duration_ns) owns.end = std::min(owns.end, first_event + choice.after_ns + *choice.duration_ns);
  const Interval host = Clamp({trace.extent.start, HostExtent(trace).end}, owns);
  return {.number = 1,
          .state = StepState::kCaptured,
          .host = host,
          .owns = owns,
          .thread = MainThread(trace),
          .window = host};
}

std::vector<Step> StepsFrom(const Trace& trace, std::vector<StepMarker> markers, Mode mode, Nanos after_ns) {
  const Interval recorded = Recorded(trace);
  const Nanos from = after_ns > 0 ? std::max(trace.extent.start, recorded.start) + after_ns : recorded.start;
  const size_t total = markers.size();
  std::erase_if(markers,
                [&](const StepMarker& marker) { return !Interval{from, recorded.end}.Contains(marker.time.start); });
  const bool from_the_first = !trace.capture && markers.size() == total;

  std::vector<Step> steps;
  for (size_t i = 0; i < markers.size(); ++i) {
    const StepMarker& marker = markers[i];
    Step step{.number = std::ssize(steps) + 1, .host = marker.time, .thread = marker.thread, .marker = marker.span};
    step.state = i == 0 && from_the_first && markers.size() > 1 ? StepState::kWarmup : StepState::kCaptured;
    if (schema::IsChained(mode) ? i + 1 == markers.size() : !marker.has_end) {
      step.state = StepState::kPartial;
      step.owns = {marker.time.start, recorded.end};
      step.host = Clamp({marker.time.start, HostExtent(trace).end}, step.owns);
    } else {
      if (schema::IsChained(mode)) step.host.end = markers[i + 1].time.start;
      step.owns = {step.host.start, std::max(step.host.end, step.host.start + 1)};
    }
    step.window = step.host;
    steps.push_back(step);
  }
  return steps;
}

// The outermost span that starts exactly when a logged step does.
SpanId MarkerOf(const Trace& trace, const LoggedStep& logged) {
  if (logged.declared_span) return trace.DeclaredSpan(*logged.declared_span);
  if (!logged.thread) return {};
  const size_t row = FirstSpanFrom(trace, logged.thread, logged.host.start);
  const bool found =
      row < trace.threads[logged.thread].end_span && trace.spans[SpanId(row)].time.start == logged.host.start;
  return found ? SpanId(row) : SpanId();
}

StepList LoggedSteps(const Trace& trace, const CaptureLog& log) {
  StepList list{.mode = log.mode, .marker = log.marker, .basis = StepBasis::kCapture, .blocks = log.blocks};
  for (const LoggedStep& logged : log.steps) {
    Step step{.number = logged.number,
              .state = logged.state,
              .host = logged.host,
              .owns = logged.host,
              .thread = logged.thread,
              .work = logged.work};
    const bool partial = logged.state == StepState::kPartial;
    if (logged.state == StepState::kCaptured || (partial && log.recorded.Contains(logged.host.start))) {
      // The program's exit closed this step, so trim it to the last CPU event.
      if (partial) step.host = Clamp({logged.host.start, HostExtent(trace).end}, logged.host);
      if (schema::UsesRanges(log.mode)) step.marker = MarkerOf(trace, logged);
      step.window = step.host;
    }
    list.steps.push_back(step);
  }
  std::ranges::sort(list.steps, {}, &Step::number);
  return list;
}

bool UsesTheLog(const CaptureLog& log, const schema::StepChoice& choice) {
  if (log.mode == Mode::kWhole || log.steps.empty() || choice.after_ns > 0) return false;
  return choice.mode == Mode::kAuto || (choice.mode == log.mode && choice.marker == log.marker);
}

// Keeps the capture's step numbers when the same range is selected in the other mode (`--range` instead of
// `--between`).
void KeepCapturedNumbers(const Trace& trace, const schema::StepChoice& choice, std::vector<Step>& steps) {
  if (!trace.capture || choice.marker != trace.capture->marker || choice.after_ns > 0 || steps.empty()) return;
  const std::vector<LoggedStep>& logged = trace.capture->steps;
  const auto same =
      std::ranges::find(logged, steps.front().host.start, [](const LoggedStep& step) { return step.host.start; });
  if (same == logged.end()) return;
  for (Step& step : steps) step.number += same->number - 1;
}

StepList GuessSteps(const Trace& trace, const schema::StepChoice& choice) {
  // A capture that was asked to take the whole run is analysed whole, unless the user asks for particular steps.
  const bool whole_capture =
      trace.capture && trace.capture->mode != Mode::kAuto && !choice.step && choice.steps == 1 && choice.after_ns == 0;
  std::optional<FoundMarkers> found = whole_capture ? std::nullopt : SearchForSteps(trace);
  if (!found)
    return {
        Mode::kWhole, "", whole_capture ? StepBasis::kCapture : StepBasis::kNothingRepeats, {WholeStep(trace, choice)}};
  return {found->mode, found->name, found->basis,
          StepsFrom(trace, std::move(found->markers), found->mode, choice.after_ns), found->loop};
}

absl::Status NoSteps(const Trace& trace, const schema::StepChoice& choice) {
  std::string message = schema::Printable(trace.provenance.file) + ": ";
  if (choice.after_ns > 0) {
    message += fmt::format("no step begins after {}; the trace lasts {}", FormatDuration(choice.after_ns),
                           FormatDuration(trace.extent.length()));
  } else if (choice.mode == Mode::kBetweenKernel) {
    message += fmt::format("no launch of a kernel with {} in its name", Quote(choice.marker));
  } else {
    message +=
        choice.mode == Mode::kProfilerApi ? "no call of cudaProfilerStart" : "no range named " + Quote(choice.marker);
  }
  const std::vector<NamedMarkers> repeating = RepeatingRanges(trace);
  for (size_t i = 0; i < std::min(repeating.size(), kMostSuggested); ++i) {
    message += fmt::format("{}{} ({})", i == 0 ? "\n  ranges that repeat: " : ", ",
                           schema::Printable(Shorten(repeating[i].name, 60)), repeating[i].markers.size());
  }
  const std::string flags =
      repeating.empty() ? "--whole" : schema::SelectionFlags(Mode::kBetween, repeating.front().name);
  return InputError("no_such_update", message + "\n  try: " + schema::Printable(flags));
}

std::string RecordedNumbers(const std::vector<const Step*>& recorded) {
  if (recorded.empty()) return "none is recorded in full";
  if (recorded.size() == 1) return fmt::format("only step {} is recorded in full", recorded.front()->number);
  return fmt::format("steps {} to {} are recorded in full", recorded.front()->number, recorded.back()->number);
}

int64_t TypicalNumber(std::vector<const Step*> candidates, int64_t count) {
  const auto leave_out = [&](auto unwanted) {
    if (std::ssize(candidates) - std::ranges::count_if(candidates, unwanted) >= count)
      std::erase_if(candidates, unwanted);
  };
  leave_out([](const Step* step) { return step->state == StepState::kPartial; });
  leave_out([](const Step* step) { return step->number == 1; });
  const int64_t lowest = candidates.front()->number;
  const int64_t highest_start = std::max(lowest, candidates.back()->number - count + 1);
  std::ranges::stable_sort(candidates, {}, [](const Step* step) { return step->window.value_or(Interval{}).length(); });
  return std::clamp(candidates[(candidates.size() - 1) / 2]->number - ((count - 1) / 2), lowest, highest_start);
}

}  // namespace

absl::StatusOr<StepList> FindSteps(const Trace& trace, schema::StepChoice choice) {
  if (trace.capture && choice.after_ns == trace.capture->after_ns) choice.after_ns = 0;
  StepList list{.mode = choice.mode, .marker = choice.marker};
  if (trace.capture && UsesTheLog(*trace.capture, choice)) {
    list = LoggedSteps(trace, *trace.capture);
  } else if (choice.mode == Mode::kAuto) {
    list = GuessSteps(trace, choice);
  } else if (choice.mode == Mode::kWhole) {
    list.steps = {WholeStep(trace, choice)};
  } else {
    std::vector<StepMarker> markers;
    if (choice.mode == Mode::kBetweenKernel) markers = KernelMarkers(trace, choice.marker);
    if (choice.mode == Mode::kProfilerApi) markers = ProfilerMarkers(trace);
    if (schema::UsesRanges(choice.mode)) markers = RangeMarkers(trace, choice.marker);
    list.steps = StepsFrom(trace, std::move(markers), choice.mode, choice.after_ns);
    KeepCapturedNumbers(trace, choice, list.steps);
  }
  if (list.steps.empty() ||
      (list.mode == Mode::kWhole && list.steps.front().owns.start > trace.extent.end && choice.after_ns > 0)) {
    return NoSteps(trace, choice);
  }
  DescribeSteps(trace, list);
  SetWindows(trace, list);
  return list;
}

absl::StatusOr<std::span<const Step>> ChooseSteps(const StepList& list, std::optional<int64_t> first, int64_t count) {
  const auto recorded = [&list] {
    std::vector<const Step*> steps;
    for (const Step& step : list.steps) {
      if (step.window) steps.push_back(&step);
    }
    return steps;
  };
  if (!first) first = recorded().empty() ? 1 : TypicalNumber(recorded(), count);
  auto start = std::ranges::lower_bound(list.steps, *first, {}, &Step::number);
  if (start != list.steps.end() && start->number != *first) start = list.steps.end();
  const std::span<const Step> chosen(start, static_cast<size_t>(std::min(count, list.steps.end() - start)));
  if (std::ssize(chosen) == count &&
      std::ranges::all_of(chosen, [](const Step& step) { return step.window.has_value(); })) {
    return chosen;
  }
  const std::string wanted =
      count == 1 ? fmt::format("step {}", *first) : fmt::format("steps {} to {}", *first, *first + count - 1);
  return InputError("no_such_update", fmt::format("cannot analyse {}: {}", wanted, RecordedNumbers(recorded())));
}

std::ranges::iota_view<size_t, size_t> OpsLaunchedIn(const Trace& trace, Interval interval) {
  const auto row = [&trace](Nanos time) {
    return static_cast<size_t>(std::ranges::lower_bound(trace.ops, time, {}, &DeviceOp::launched_at) -
                               trace.ops.begin());
  };
  return {row(interval.start), row(std::max(interval.start, interval.end))};
}

}  // namespace tracegraph
