#include "analyzer/read/chrome/device_tracks.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analyzer/base/format.h"
#include "analyzer/read/chrome/track_roles.h"
#include "analyzer/read/copy_names.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"

namespace tracegraph::chrome {
namespace {

constexpr size_t kMostNamedTracks = 3;
// rpd starts an arrow 2 us before its call ends, which can be before the call starts.
constexpr Nanos kFlowSlack = 2000;

// "hipLaunchKernel", "cudaMemcpy" or "AscendCL@aclrtMemcpy".
bool IsApiName(std::string_view name) {
  return name.starts_with("AscendCL@") ||
         std::ranges::any_of(schema::Names("hip", "cuda", "cu"), [name](std::string_view vendor) {
           return name.size() > vendor.size() && name.starts_with(vendor) && absl::ascii_isupper(name[vendor.size()]);
         });
}

OpKind KindOfWork(std::string_view name, std::string_view type) {
  const std::string text = Lowered(name) + " " + Lowered(type);
  if (type.starts_with("Copy") || type == "SDMA_SQE" || Holds(text, "memcpy")) return OpKind::kCopy;
  return type.starts_with("Fill") || Holds(text, "memset") ? OpKind::kFill : OpKind::kKernel;
}

class TrackReader {
 public:
  TrackReader(Layout& layout, Trace& trace)
      : layout_(layout), trace_(trace), uses_(UsesOfTracks(layout)), stays_(trace.spans.size(), true) {}

  void Read() && {
    const bool xla = std::ranges::any_of(layout_.processes, [](const Process& process) {
      return Holds(process.name, "device:") && !process.name.ends_with(" Compute");
    });
    if (xla) MarkXlasOwnSpans();
    if (std::ranges::all_of(uses_, [](const TrackUse& use) { return use.role == TrackRole::kHost; })) return;
    const size_t first_op = trace_.ops.size();
    TakeDeviceSpans();
    if (trace_.ops.size() > first_op) {
      TakeCalls();
      FollowFlows();
    }
    size_t kept = 0;
    for (const SpanId id : trace_.spans.ids()) {
      if (stays_[id]) trace_.spans[SpanId(kept++)] = trace_.spans[id];
    }
    trace_.spans.resize(kept);
  }

 private:
  std::string_view NameOf(SpanId id) const { return trace_.names[trace_.spans[id].name]; }

  TaskDetails DetailsOf(SpanId id) const {
    const auto found = layout_.tasks.find(id);
    return found != layout_.tasks.end() ? found->second : TaskDetails();
  }

  // XLA's profiler does not tell its own spans from the user's, except those that mark steps.
  void MarkXlasOwnSpans() {
    for (Span& span : trace_.spans) {
      span.library =
          !AttributeOf<int64_t>(trace_, span, kStepNumberKey) && !schema::ConventionalName(trace_.names[span.name]);
    }
  }

  void TakeDeviceSpans() {
    // Streams' own tracks come first, so that work keeps its stream.
    std::map<std::pair<TrackRole, ThreadId>, std::vector<SpanId>> by_track;
    for (const SpanId id : trace_.spans.ids()) {
      const ThreadId track = trace_.spans[id].thread;
      stays_[id] = uses_[track].role == TrackRole::kHost;
      if (!stays_[id]) by_track[{uses_[track].role, track}].push_back(id);
    }
    int64_t unknown = 0;
    std::set<std::string> unknown_tracks;
    bool has_steps = false;
    for (auto& [key, spans] : by_track) {
      const auto [role, track] = key;
      if (!uses_[track].format.empty()) trace_.provenance.format = uses_[track].format;
      if (role == TrackRole::kWork || role == TrackRole::kAllWork) TakeWork(track, spans);
      if (role == TrackRole::kSteps && !std::exchange(has_steps, true)) TakeSteps(spans);
      if (role != TrackRole::kNotUnderstood) continue;
      unknown += std::ssize(spans);
      const std::string& name = layout_.tracks[track].name;
      if (unknown_tracks.size() < kMostNamedTracks)
        unknown_tracks.insert(Quote(name.empty() ? layout_.ProcessOf(track).name : name));
    }
    trace_.gaps.Count(gap::kUnknownTracks, unknown, "event",
                      "left out, on device tracks that are not understood: " + absl::StrJoin(unknown_tracks, ", "));
  }

  void TakeSteps(const std::vector<SpanId>& spans) {
    for (const SpanId id : spans)
      trace_.marks.push_back({trace_.spans[id].time.start, trace_.names.Intern("step"), {}, trace_.spans[id].thread});
  }

  // An event that encloses others only groups them, as XLA's `while` and rpd's graphs do.
  void TakeWork(ThreadId track, std::vector<SpanId>& spans) {
    std::erase_if(spans, [this](SpanId id) {
      const std::string_view type = trace_.names[DetailsOf(id).type];
      return type.starts_with("UserMarker") || schema::IsStreamOrdering(type) || schema::IsStreamOrdering(NameOf(id));
    });
    const auto time_of = [this](SpanId id) { return trace_.spans[id].time; };
    std::ranges::stable_sort(spans, {}, [&](SpanId id) { return std::pair(time_of(id).start, -time_of(id).end); });
    for (size_t i = 0; i < spans.size(); ++i) {
      const Interval time = time_of(spans[i]);
      const Interval next = i + 1 < spans.size() ? time_of(spans[i + 1]) : Interval();
      if (next.length() > 0 && time.Encloses(next)) continue;
      const bool drawn_before =
          !seen_.emplace(uses_[track].queue.device, time.start, time.end, trace_.spans[spans[i]].name).second;
      if (!drawn_before || uses_[track].role == TrackRole::kWork) AddWork(track, spans[i]);
    }
  }

  void AddWork(ThreadId track, SpanId id) {
    const TaskDetails details = DetailsOf(id);
    const std::string_view type = trace_.names[details.type];
    DeviceOp op{.time = trace_.spans[id].time, .queue = uses_[track].queue, .kind = KindOfWork(NameOf(id), type)};
    if (op.kind == OpKind::kKernel) op.name = trace_.spans[id].name;
    if (op.kind == OpKind::kCopy) op.direction = DirectionInName(std::string(NameOf(id)).append(type));
    if (details.connection != kUnknown) op.correlation = std::min(details.connection, kLargestTime) + 1;
    work_[track].push_back(trace_.ops.Add(op));
    layout_.ops.push_back({layout_.tracks[track].process});
    trace_.device_tracing = true;
  }

  // Ascend draws each layer of one thread in a process of its own, under the same tid.
  ThreadId HostThreadOf(ThreadId track) {
    if (host_threads_.empty()) {
      for (const bool on_host : {true, false}) {
        for (const ThreadId id : trace_.threads.ids()) {
          if (uses_[id].role == TrackRole::kHost && layout_.tracks[id].on_host == on_host)
            host_threads_.try_emplace(layout_.tracks[id].tid, id);
        }
      }
    }
    const auto found = host_threads_.find(layout_.tracks[track].tid);
    return trace_.provenance.format == "ascend" && found != host_threads_.end() ? found->second : track;
  }

  void TakeCalls() {
    for (const SpanId id : trace_.spans.ids()) {
      if (!stays_[id]) continue;
      Span& span = trace_.spans[id];
      const int64_t connection = DetailsOf(id).connection;
      span.library |= layout_.ProcessOf(span.thread).name == "CANN";
      span.thread = HostThreadOf(span.thread);
      if (connection == kUnknown && !IsApiName(NameOf(id))) continue;
      stays_[id] = false;
      trace_.calls.Add({span.time, span.name, span.thread,
                        connection != kUnknown ? std::min(connection, kLargestTime) + 1 : kUnknown});
    }
    if (trace_.provenance.format != "ascend") return;
    const ProcessId first = layout_.tracks.front().process;
    for (Track& track : layout_.tracks) track.process = first;
  }

  // The call in which an arrow starts. An arrow from an operator gets a call that takes no time.
  CallId CallAt(const FlowEnd& start) {
    const ThreadId thread = HostThreadOf(start.track);
    const std::vector<CallId>& calls = calls_by_end_[thread];
    const auto found =
        std::ranges::lower_bound(calls, start.time, {}, [this](CallId id) { return trace_.calls[id].time.end; });
    if (found != calls.end() && trace_.calls[*found].time.start <= start.time + kFlowSlack) return *found;
    return trace_.calls.Add({{start.time, start.time}, trace_.names.Intern("launch"), thread});
  }

  void FollowFlows() {
    absl::flat_hash_set<int64_t> ids;
    int64_t last_id = 0;
    for (const CallId id : trace_.calls.ids()) {
      calls_by_end_[trace_.calls[id].thread].push_back(id);
      if (trace_.calls[id].correlation != kUnknown) ids.insert(trace_.calls[id].correlation);
      last_id = std::max(last_id, std::min(trace_.calls[id].correlation, kLargestTime));
    }
    for (const DeviceOp& op : trace_.ops) last_id = std::max(last_id, std::min(op.correlation, kLargestTime));
    for (auto& [thread, calls] : calls_by_end_)
      std::ranges::stable_sort(calls, {}, [this](CallId id) { return trace_.calls[id].time.end; });
    absl::flat_hash_map<std::string_view, const FlowEnd*> ends;
    for (const FlowEnd& end : layout_.flow_ends) ends[end.key] = &end;
    std::ranges::stable_sort(layout_.flow_starts, {}, &FlowEnd::time);
    for (const FlowEnd& start : layout_.flow_starts) {
      const auto end = ends.find(start.key);
      if (end == ends.end() || uses_[start.track].role != TrackRole::kHost) continue;
      const std::vector<OpId>& ops = work_[end->second->track];
      const auto after =
          std::ranges::upper_bound(ops, end->second->time, {}, [this](OpId id) { return trace_.ops[id].time.start; });
      if (after == ops.begin()) continue;
      DeviceOp& op = trace_.ops[after[-1]];
      if (op.time.end < end->second->time || ids.contains(op.correlation)) continue;
      int64_t& id = trace_.calls[CallAt(start)].correlation;
      if (id == kUnknown) id = ++last_id;
      ids.insert(op.correlation = id);
    }
  }

  Layout& layout_;
  Trace& trace_;
  const Column<Thread, TrackUse> uses_;
  Column<Span, bool> stays_;
  absl::flat_hash_set<std::tuple<int64_t, Nanos, Nanos, NameId>> seen_;
  std::map<ThreadId, std::vector<OpId>> work_;  // In order of start.
  std::map<ThreadId, std::vector<CallId>> calls_by_end_;
  std::map<std::string, ThreadId> host_threads_;  // By tid.
};

}  // namespace

void ReadDeviceTracks(Layout& layout, Trace& trace) { TrackReader(layout, trace).Read(); }

}  // namespace tracegraph::chrome
