#include "analyzer/link/updates.h"

#include <algorithm>
#include <utility>

#include "analyzer/link/launches.h"
#include "analyzer/link/markers.h"
#include "analyzer/link/span_tree.h"
#include "analyzer/trace/wording.h"
#include "schema/options.h"
#include "schema/range_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

using schema::Mode;
using schema::UpdateState;

constexpr Interval kAlways{kBeforeRecording, -kBeforeRecording};
constexpr size_t kMostSuggested = 8;

// Outside this, a dump holds only context.
Interval Recorded(const Trace& trace) {
  return trace.capture && !trace.nesting_is_declared ? trace.capture->recorded : kAlways;
}

Interval Clamp(Interval time, Interval bounds) {
  const Nanos start = std::clamp(time.start, bounds.start, std::max(bounds.start, bounds.end));
  return {start, std::clamp(time.end, start, std::max(start, bounds.end))};
}

Interval HostExtent(const Trace& trace) { return trace.host_extent.value_or(trace.extent); }

// The thread that holds the outermost range of the user's or, failing that, any range, or else makes the most calls.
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

Update WholeUpdate(const Trace& trace, const schema::Selection& selection) {
  Interval owns = Recorded(trace);
  if (!trace.has_timeline) return {.number = 1, .state = UpdateState::kCaptured, .owns = owns, .window = Interval{}};
  const Nanos first_event = std::max(trace.extent.start, owns.start);
  if (selection.after_ns > 0) owns.start = first_event + selection.after_ns;
  if (selection.duration_ns) owns.end = std::min(owns.end, first_event + selection.after_ns + *selection.duration_ns);
  const Interval host = Clamp({trace.extent.start, HostExtent(trace).end}, owns);
  return {.number = 1,
          .state = UpdateState::kCaptured,
          .host = host,
          .owns = owns,
          .thread = MainThread(trace),
          .window = host};
}

std::vector<Update> UpdatesFrom(const Trace& trace, std::vector<UpdateMarker> markers, Mode mode, Nanos after_ns) {
  const Interval recorded = Recorded(trace);
  const Nanos from = after_ns > 0 ? std::max(trace.extent.start, recorded.start) + after_ns : recorded.start;
  const size_t total = markers.size();
  std::erase_if(markers,
                [&](const UpdateMarker& marker) { return !Interval{from, recorded.end}.Contains(marker.time.start); });
  const bool from_the_first = !trace.capture && markers.size() == total;

  std::vector<Update> updates;
  for (size_t i = 0; i < markers.size(); ++i) {
    const UpdateMarker& marker = markers[i];
    Update update{
        .number = std::ssize(updates) + 1, .host = marker.time, .thread = marker.thread, .marker = marker.span};
    update.state = i == 0 && from_the_first && markers.size() > 1 ? UpdateState::kWarmup : UpdateState::kCaptured;
    if (schema::IsChained(mode) ? i + 1 == markers.size() : !marker.has_end) {
      update.state = UpdateState::kPartial;
      update.owns = {marker.time.start, recorded.end};
      update.host = Clamp({marker.time.start, HostExtent(trace).end}, update.owns);
    } else {
      if (schema::IsChained(mode)) update.host.end = markers[i + 1].time.start;
      update.owns = {update.host.start, std::max(update.host.end, update.host.start + 1)};
    }
    update.window = update.host;
    updates.push_back(update);
  }
  return updates;
}

// The outermost span that starts exactly when a logged update does.
SpanId MarkerOf(const Trace& trace, const LoggedUpdate& logged) {
  if (logged.declared_span) return trace.DeclaredSpan(*logged.declared_span);
  if (!logged.thread) return {};
  const size_t row = FirstSpanFrom(trace, logged.thread, logged.host.start);
  const bool found =
      row < trace.threads[logged.thread].end_span && trace.spans[SpanId(row)].time.start == logged.host.start;
  return found ? SpanId(row) : SpanId();
}

UpdateList LoggedUpdates(const Trace& trace, const CaptureLog& log) {
  UpdateList list{.mode = log.mode, .marker = log.marker, .basis = UpdateBasis::kCapture};
  for (const LoggedUpdate& logged : log.updates) {
    Update update{.number = logged.number,
                  .state = logged.state,
                  .host = logged.host,
                  .owns = logged.host,
                  .thread = logged.thread};
    const bool partial = logged.state == UpdateState::kPartial;
    if (logged.state == UpdateState::kCaptured || (partial && log.recorded.Contains(logged.host.start))) {
      // It was closed by the program's exit, and what came after its last event is not part of it.
      if (partial) update.host = Clamp({logged.host.start, HostExtent(trace).end}, logged.host);
      if (schema::UsesRanges(log.mode)) update.marker = MarkerOf(trace, logged);
      update.window = update.host;
    }
    list.updates.push_back(update);
  }
  std::ranges::sort(list.updates, {}, &Update::number);
  return list;
}

bool UsesTheLog(const CaptureLog& log, const schema::Selection& selection) {
  if (log.mode == Mode::kWhole || log.updates.empty() || selection.after_ns > 0) return false;
  return selection.mode == Mode::kAuto || (selection.mode == log.mode && selection.marker == log.marker);
}

// The capture's own range, taken the other way (`--range` for `--between`), still has the numbers that it was given.
void KeepCapturedNumbers(const Trace& trace, const schema::Selection& selection, std::vector<Update>& updates) {
  if (!trace.capture || selection.marker != trace.capture->marker || selection.after_ns > 0 || updates.empty()) return;
  const std::vector<LoggedUpdate>& logged = trace.capture->updates;
  const auto same = std::ranges::find(logged, updates.front().host.start,
                                      [](const LoggedUpdate& update) { return update.host.start; });
  if (same == logged.end()) return;
  for (Update& update : updates) update.number += same->number - 1;
}

// Whether these updates would hold nine tenths of the device time or, with none, of the host's. The last has no end,
// so it is credited with no more than the largest of the others: a layer that repeats in the forward pass must not
// qualify by the backward pass that follows it.
bool HoldsTheWork(const Trace& trace, const std::vector<UpdateMarker>& markers) {
  const auto device_time = [&trace](Interval launched) {
    double time = 0;
    for (const size_t row : OpsLaunchedIn(trace, launched))
      time += static_cast<double>(trace.ops[OpId(row)].time.length());
    return time;
  };
  const double all_device = device_time({kAlways.start + 1, kAlways.end});
  const auto weight = [&](Interval time) {
    return all_device > 0 ? device_time(time) : static_cast<double>(time.length());
  };
  double held = 0;
  double largest = 0;
  for (size_t i = 0; i + 1 < markers.size(); ++i) {
    const double own = weight({markers[i].time.start, markers[i + 1].time.start});
    held += own;
    largest = std::max(largest, own);
  }
  held += std::min(largest, weight({markers.back().time.start, trace.extent.end + 1}));
  return held >= 0.9 * (all_device > 0 ? all_device : static_cast<double>(trace.extent.length()));
}

UpdateList GuessUpdates(const Trace& trace, const schema::Selection& selection) {
  const auto list_of = [&](NamedMarkers& range, UpdateBasis basis) {
    return UpdateList{Mode::kBetween, range.name, basis,
                      UpdatesFrom(trace, std::move(range.markers), Mode::kBetween, selection.after_ns)};
  };
  // Someone who captured the whole run wants to see it, unless they now ask for one update of it.
  const bool whole_capture = trace.capture && !selection.update && selection.updates == 1 && selection.after_ns == 0;
  if (!whole_capture) {
    if (std::optional<NamedMarkers> range = ConventionalMarkers(trace))
      return list_of(*range, UpdateBasis::kConventionalName);
    for (NamedMarkers& range : RepeatingRanges(trace)) {
      if (HoldsTheWork(trace, range.markers)) return list_of(range, UpdateBasis::kRepeatingRange);
    }
  }
  return {Mode::kWhole,
          "",
          whole_capture ? UpdateBasis::kCapture : UpdateBasis::kNothingRepeats,
          {WholeUpdate(trace, selection)}};
}

void SetWindows(const Trace& trace, std::vector<Update>& updates) {
  size_t row = 0;
  Nanos earlier_work_ends = kBeforeRecording;
  for (Update& update : updates) {
    if (!update.window) continue;
    const auto rows = OpsLaunchedIn(trace, update.owns);
    for (; row < *rows.begin(); ++row) {
      if (const DeviceOp& op = trace.ops[OpId(row)]; op.timed)
        earlier_work_ends = std::max(earlier_work_ends, op.time.end);
    }
    Interval window{std::max(update.host.start, earlier_work_ends), update.host.end};
    for (const size_t own : rows) {
      if (const DeviceOp& op = trace.ops[OpId(own)]; op.timed) window.end = std::max(window.end, op.time.end);
    }
    window.end = std::max(window.end, window.start);
    update.window = window;
  }
}

absl::Status NoUpdates(const Trace& trace, const schema::Selection& selection) {
  std::string message = schema::Printable(trace.provenance.file) + ": ";
  if (selection.after_ns > 0) {
    message += fmt::format("no update begins after {}; the trace lasts {}", FormatDuration(selection.after_ns),
                           FormatDuration(trace.extent.length()));
  } else if (selection.mode == Mode::kBetweenKernel) {
    message += fmt::format("no launch of a kernel with {} in its name", Quote(selection.marker));
  } else {
    message += selection.mode == Mode::kProfilerApi ? "no call of cudaProfilerStart"
                                                    : "no range named " + Quote(selection.marker);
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

std::string RecordedNumbers(const std::vector<const Update*>& recorded) {
  if (recorded.empty()) return "none is recorded in full";
  if (recorded.size() == 1) return fmt::format("only update {} is recorded in full", recorded.front()->number);
  return fmt::format("updates {} to {} are recorded in full", recorded.front()->number, recorded.back()->number);
}

int64_t TypicalNumber(std::vector<const Update*> candidates, int64_t count) {
  const auto leave_out = [&](auto unwanted) {
    if (std::ssize(candidates) - std::ranges::count_if(candidates, unwanted) >= count)
      std::erase_if(candidates, unwanted);
  };
  leave_out([](const Update* update) { return update->state == UpdateState::kPartial; });
  leave_out([](const Update* update) { return update->number == 1; });
  const int64_t lowest = candidates.front()->number;
  const int64_t highest_start = std::max(lowest, candidates.back()->number - count + 1);
  std::ranges::stable_sort(candidates, {},
                           [](const Update* update) { return update->window.value_or(Interval{}).length(); });
  return std::clamp(candidates[(candidates.size() - 1) / 2]->number - ((count - 1) / 2), lowest, highest_start);
}

absl::StatusOr<UpdateList> DigestedUpdates(const Trace& trace, const Digest& digest,
                                           const schema::Selection& selection) {
  const bool same =
      selection.mode == Mode::kAuto || (selection.mode == digest.mode && selection.marker == digest.marker);
  if (!same || selection.update.value_or(digest.first) != digest.first ||
      (selection.updates > 1 && selection.updates != digest.count)) {
    return InputError("no_such_update",
                      fmt::format("{}: this digest was made of update {}, with {}", trace.provenance.file, digest.first,
                                  schema::Printable(schema::SelectionFlags(digest.mode, digest.marker))));
  }
  UpdateList list{digest.mode, digest.marker, digest.basis};
  for (const DigestedUpdate& each : digest.updates)
    list.updates.push_back(
        {.number = each.number, .state = each.state, .host = each.host, .owns = each.host, .window = each.window});
  return list;
}

}  // namespace

absl::StatusOr<UpdateList> FindUpdates(const Trace& trace, schema::Selection selection) {
  if (trace.digest) return DigestedUpdates(trace, *trace.digest, selection);
  if (trace.capture && selection.after_ns == trace.capture->after_ns) selection.after_ns = 0;
  UpdateList list{.mode = selection.mode, .marker = selection.marker};
  if (trace.capture && UsesTheLog(*trace.capture, selection)) {
    list = LoggedUpdates(trace, *trace.capture);
  } else if (selection.mode == Mode::kAuto) {
    list = GuessUpdates(trace, selection);
  } else if (selection.mode == Mode::kWhole) {
    list.updates = {WholeUpdate(trace, selection)};
  } else {
    std::vector<UpdateMarker> markers;
    if (selection.mode == Mode::kBetweenKernel) markers = KernelMarkers(trace, selection.marker);
    if (selection.mode == Mode::kProfilerApi) markers = ProfilerMarkers(trace);
    if (schema::UsesRanges(selection.mode)) markers = RangeMarkers(trace, selection.marker);
    list.updates = UpdatesFrom(trace, std::move(markers), selection.mode, selection.after_ns);
    KeepCapturedNumbers(trace, selection, list.updates);
  }
  if (list.updates.empty() ||
      (list.mode == Mode::kWhole && list.updates.front().owns.start > trace.extent.end && selection.after_ns > 0)) {
    return NoUpdates(trace, selection);
  }
  SetWindows(trace, list.updates);
  return list;
}

absl::StatusOr<std::span<const Update>> ChooseUpdates(const UpdateList& list, std::optional<int64_t> first,
                                                      int64_t count) {
  std::vector<const Update*> recorded;
  for (const Update& update : list.updates) {
    if (update.window) recorded.push_back(&update);
  }
  if (!first) first = recorded.empty() ? 1 : TypicalNumber(recorded, count);
  const auto start = std::ranges::find(list.updates, *first, &Update::number);
  const std::span<const Update> chosen(start, static_cast<size_t>(std::min(count, list.updates.end() - start)));
  if (std::ssize(chosen) == count &&
      std::ranges::all_of(chosen, [](const Update& update) { return update.window.has_value(); })) {
    return chosen;
  }
  const std::string wanted =
      count == 1 ? fmt::format("update {}", *first) : fmt::format("updates {} to {}", *first, *first + count - 1);
  return InputError("no_such_update", fmt::format("cannot analyse {}: {}", wanted, RecordedNumbers(recorded)));
}

std::ranges::iota_view<size_t, size_t> OpsLaunchedIn(const Trace& trace, Interval interval) {
  const auto row = [&trace](Nanos time) {
    return static_cast<size_t>(std::ranges::lower_bound(trace.ops, time, {}, &DeviceOp::launched_at) -
                               trace.ops.begin());
  };
  return {row(interval.start), row(std::max(interval.start, interval.end))};
}

}  // namespace tracegraph
