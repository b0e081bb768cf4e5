#include "analyzer/read/chrome/tables.h"

#include <algorithm>
#include <limits>
#include <set>

#include "analyzer/read/copy_names.h"
#include "analyzer/read/io/decimal.h"
#include "schema/range_names.h"

namespace tracegraph::chrome {
namespace {

constexpr Nanos kLargestAbsoluteTime = std::numeric_limits<Nanos>::max() / 2;
constexpr std::string_view kJaxDevicePrefix = "/device:GPU:";

std::optional<OpKind> WorkKind(const Event& event) {
  const std::string_view category = event.category;
  if (category == "kernel" || category == "Kernel") return OpKind::kKernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return OpKind::kCopy;
  if (category == "gpu_memset" || category == "Memset") return OpKind::kFill;
  if (category == "gpu_graph") return OpKind::kGraph;
  if (category == "mtia_ccp_events") return event.name.starts_with("dma") ? OpKind::kCopy : OpKind::kKernel;
  return event.jax_call ? std::nullopt : event.jax_kind;
}

bool IsCall(const Event& event) {
  const std::string_view category = event.category;
  if (category.empty()) return event.correlation != kUnknown;  // JAX writes no categories.
  return category == "Runtime" || category == "cuda_runtime" || category == "cuda_driver" ||
         (category.ends_with("_runtime") && event.correlation != kUnknown);
}

// Categories that are not real work: the recording's own extent, annotations repeated on a stream's track, and profiler
// overhead.
bool IsDecoration(std::string_view category) {
  return category == "Trace" || category == "gpu_user_annotation" || category == "overhead" ||
         category == "cuda_profiler_range";
}

bool IsUsable(std::optional<Nanos> time) {
  return time && *time > -kLargestAbsoluteTime && *time < kLargestAbsoluteTime;
}

// "7" and "stream 7" give 7.
int64_t NumberIn(std::string_view id) {
  return std::max(ParseDecimal(id.substr(id.rfind(' ') + 1), 0).value_or(kUnknown), kUnknown);
}

Collective CollectiveOf(const Event& event) {
  constexpr auto kSizes = std::to_array<std::pair<std::string_view, int64_t>>({{"Double", 8},
                                                                               {"Long", 8},
                                                                               {"Float", 4},
                                                                               {"Int", 4},
                                                                               {"Half", 2},
                                                                               {"BFloat16", 2},
                                                                               {"Short", 2},
                                                                               {"Byte", 1},
                                                                               {"Char", 1},
                                                                               {"Bool", 1}});
  const auto known = [](int64_t number) {
    return number == kUnknown ? std::nullopt : std::optional(std::min(number, kLargestTime));
  };
  Collective collective{.name = std::string(event.collective),
                        .group = std::string(event.group),
                        .sequence = known(event.group_sequence),
                        .ranks = known(event.group_size),
                        .correlation = event.correlation};
  const auto* size = std::ranges::find(kSizes, event.element_type, [](const auto& each) { return each.first; });
  const std::optional<int64_t> elements = known(std::max(event.elements_in, event.elements_out));
  if (elements && size != kSizes.end()) collective.bytes = *elements * size->second;
  return collective;
}

template <typename Visit>
void ForEachTime(Trace& trace, Visit visit) {
  for (Span& span : trace.spans) visit(span.time.start, span.time.end);
  for (Call& call : trace.calls) visit(call.time.start, call.time.end);
  for (Frame& frame : trace.frames) visit(frame.time.start, frame.time.end);
  for (DeviceOp& op : trace.ops) {
    if (op.timed) visit(op.time.start, op.time.end);
  }
  Nanos unused = 0;
  for (Mark& mark : trace.marks) visit(mark.time, unused = mark.time);
  for (AllocatorSample& sample : trace.allocator_samples) visit(sample.origin.time, unused = sample.origin.time);
  for (MemoryEvent& event : trace.memory) {
    if (event.time) visit(*event.time, unused = *event.time);
  }
}

std::optional<Interval> ExtentOf(Trace& trace) {
  std::optional<Interval> extent;
  ForEachTime(trace, [&extent](Nanos start, Nanos end) {
    const Interval known = extent.value_or(Interval{start, end});
    extent = Interval{std::min({known.start, start, end}), std::max({known.end, start, end})};
  });
  return extent;
}

}  // namespace

bool Tables::Add(const Event& event) {
  if (event.phase.empty()) return event.name.empty();  // JAX ends its event list with an empty object.
  if (event.phase == "M") {
    AddMetadata(event);
    return true;
  }
  if (event.phase == "b" || event.phase == "S") ++async_events_;
  if (event.phase.size() != 1 || std::string_view("XBEiI").find(event.phase) == std::string_view::npos) return true;
  if (!IsUsable(event.time)) return false;
  if (event.phase == "X") return AddComplete(event);
  if (event.phase == "E") return EndSpan(event);
  if (event.phase != "B") return AddInstant(event);
  const SpanId span = AddSpan(event, {event.time.value_or(0), event.time.value_or(0)});
  trace_.spans[span].order = static_cast<int64_t>(span.index());
  open_spans_[trace_.spans[span].thread].push_back(span);
  return true;
}

ThreadId Tables::ThreadOf(const Event& event) {
  const std::string_view tid = event.own_thread.empty() ? event.tid : event.own_thread;
  if (last_thread_ && last_track_.first == event.pid && last_track_.second == tid) return last_thread_;
  last_track_ = Track(event.pid, tid);
  ThreadId& thread = threads_[last_track_];
  if (!thread) thread = trace_.threads.Add({});
  return last_thread_ = thread;
}

void Tables::AddMetadata(const Event& event) {
  if (event.name == "thread_name") {
    std::string& name = thread_names_[Track(event.pid, event.tid)];
    // A thread can be named twice. Taking the larger name makes the result independent of the event order.
    name = std::max(name, std::string(event.label));
  } else if (event.name == "process_name" && event.label.starts_with(kJaxDevicePrefix)) {
    jax_devices_[std::string(event.pid)] = ParseDecimal(event.label.substr(kJaxDevicePrefix.size()), 0).value_or(0);
  }
}

bool Tables::AddComplete(const Event& event) {
  if (IsDecoration(event.category)) return true;
  const Nanos start = event.time.value_or(0);
  const bool timed = event.duration && *event.duration >= 0 && *event.duration < kLargestTime;
  const Interval time{start, start + (timed ? *event.duration : 0)};
  std::optional<OpKind> kind = WorkKind(event);
  if (event.category.empty() && !jax_devices_.empty() && !jax_devices_.contains(event.pid)) kind.reset();
  if (!kind && jax_devices_.contains(event.pid)) {
    // JAX's other tracks for a GPU repeat the same work, grouped by module, step or operator.
    if (event.correlation == kUnknown) return true;
    kind = OpKind::kKernel;
  }
  if (kind) {
    AddWork(event, *kind, time);
    trace_.ops.back().timed = timed && (time.end != 0 || !event.flags.empty()) && event.flags != "untimed";
  } else if (event.category == "cuda_sync") {
    AddSync(event);
  } else if (!timed) {
    return false;
  } else if (IsCall(event)) {
    const schema::Api api = event.category == "cuda_driver" ? schema::Api::kDriver : schema::Api::kRuntime;
    trace_.calls.Add(
        {time, trace_.names.Intern(event.name), ThreadOf(event), event.correlation, api, event.flags == "failed"});
    trace_.device_tracing = true;
  } else if (event.category == "python_function" || (event.category.empty() && event.name.starts_with('$'))) {
    trace_.frames.push_back({time, trace_.names.Intern(event.name), ThreadOf(event)});
  } else {
    AddSpan(event, time);
  }
  return true;
}

bool Tables::AddInstant(const Event& event) {
  if (event.name != "[memory]") {
    // PyTorch's global instants mark the profiler's own start and end.
    if (event.scope != "g")
      trace_.marks.push_back({event.time.value_or(0),
                              trace_.names.Intern(event.name),
                              event.domain.empty() ? NameId() : trace_.names.Intern(event.domain),
                              ThreadOf(event),
                              {}});
    return true;
  }
  const int64_t change = event.memory_change.value_or(kLargestTime);
  if (change <= -kLargestTime || change >= kLargestTime) return false;
  trace_.memory.push_back(
      {.time = event.time,
       .address = static_cast<uint64_t>(event.address),
       .bytes = std::abs(change),
       .device = event.queue.device,
       .total_bytes = event.total_allocated != kUnknown ? std::optional(std::min(event.total_allocated, kLargestTime))
                                                        : std::nullopt,
       .origin = {.thread = ThreadOf(event)},
       .memory = event.device_type == 0 ? schema::MemoryKind::kPageable : schema::MemoryKind::kDevice,
       .measure = MemoryMeasure::kTensor,
       .frees = change < 0});
  if (event.device_type != 0 && event.total_reserved > 0) {
    trace_.allocator_samples.push_back({.device = event.queue.device,
                                        .reserved_bytes = std::min(event.total_reserved, kLargestTime),
                                        .origin = {.thread = ThreadOf(event), .time = event.time.value_or(0)}});
  }
  return true;
}

bool Tables::EndSpan(const Event& event) {
  std::vector<SpanId>& open = open_spans_[ThreadOf(event)];
  if (open.empty()) {
    ++unmatched_ends_;
    return true;
  }
  Interval& time = trace_.spans[open.back()].time;
  open.pop_back();
  time.end = std::max(time.start, event.time.value_or(0));
  return time.end == event.time;
}

SpanId Tables::AddSpan(const Event& event, Interval time) {
  const auto first = static_cast<uint32_t>(trace_.attributes.size());
  for (const auto& [key, text] : {std::pair("sizes", event.sizes), {"dtypes", event.dtypes}}) {
    if (text.size() > 2) trace_.attributes.push_back({trace_.names.Intern(key), trace_.names.Intern(text)});
  }
  if (event.seq != kUnknown) trace_.attributes.push_back({trace_.names.Intern("seq"), event.seq});
  // Older PyTorch gives ProfilerStep the operator category, and JAX does not distinguish its own spans from the user's.
  const bool pytorch_operator = event.category == "cpu_op" || event.category == "Operator";
  const bool maybe_jaxs_own = !jax_devices_.empty() && !event.jax_step;
  const bool is_operator = (pytorch_operator || maybe_jaxs_own) && !schema::ConventionalName(event.name);
  if (pytorch_operator) trace_.provenance.format = "pytorch";
  return trace_.spans.Add({.time = time,
                           .name = trace_.names.Intern(event.name),
                           .domain = event.domain.empty() ? NameId() : trace_.names.Intern(event.domain),
                           .thread = ThreadOf(event),
                           .attributes = {first, static_cast<uint32_t>(trace_.attributes.size()) - first},
                           .order = event.order,
                           .cut = schema::ParseEnum<schema::Cut>(event.flags).value_or(schema::Cut::kNone),
                           .library = is_operator,
                           .detached = event.flags == "detached"});
}

void Tables::AddWork(const Event& event, OpKind kind, Interval time) {
  DeviceOp op{.time = time,
              .queue = event.queue,
              .correlation = event.correlation,
              .grid = event.grid,
              .block = event.block,
              .kind = kind};
  if (op.queue.device == kUnknown) {
    const auto jax = jax_devices_.find(event.pid);
    // JAX gives GPU 0 the pid 1, GPU 1 the pid 2, and so on.
    op.queue.device =
        jax != jax_devices_.end() ? jax->second : std::max(NumberIn(event.pid) - (event.jax_kind ? 1 : 0), kUnknown);
  }
  if (op.queue.stream == kUnknown) op.queue.stream = NumberIn(event.tid);
  if (kind == OpKind::kKernel) {
    op.name = trace_.names.Intern(event.name);
    if (!event.collective.empty()) trace_.collectives.push_back(CollectiveOf(event));
    if (!event.mangled.empty()) op.mangled = trace_.names.Intern(event.mangled);
  } else {
    op.bytes = std::min(event.bytes, kLargestTime);
    DescribeCopy(event.direction.empty() ? event.name : event.direction, op);
  }
  trace_.ops.Add(op);
  trace_.device_tracing = true;
  trace_.provenance.format = event.category.empty() ? "jax" : "pytorch";
}

void Tables::AddSync(const Event& event) {
  using enum schema::SyncType;
  const std::string_view kind = event.sync_kind.empty() ? event.name : event.sync_kind;
  schema::SyncType type = kUnknown;
  for (const auto& [text, named] : {std::pair("Event Sync", kEvent),
                                    {"Stream Wait Event", kStreamWaitEvent},
                                    {"Stream Sync", kStream},
                                    {"Context Sync", kContext}}) {
    if (kind == text) type = named;
  }
  trace_.syncs.push_back({type, event.queue, event.correlation, event.awaited_event, event.awaited_record});
  if (event.awaited_record < 0) return;
  const Queue recorded_on{event.queue.device, event.queue.context, event.awaited_stream};
  trace_.event_records.push_back({recorded_on, event.awaited_record, event.awaited_event, event.awaited_record});
}

Trace Tables::Finish() && {
  std::set<int64_t> taken;
  for (const auto& [track, id] : threads_) {
    // Two processes may share a tid, and a tid may be a name.
    const std::optional<int64_t> number = ParseDecimal(track.second, 0);
    Thread& thread = trace_.threads[id];
    thread.tid = number.value_or(0);
    if (taken.contains(thread.tid)) thread.tid = *taken.rbegin() + 1;
    taken.insert(thread.tid = std::clamp(thread.tid, -kLargestTime, kLargestTime));
    std::string_view name = thread_names_[track];
    // PyTorch writes "thread 4037 (python)"; the number differs between runs.
    if (name.starts_with("thread ") && name.ends_with(')') && name.find('(') != std::string_view::npos) {
      name = name.substr(name.find('(') + 1, name.size() - name.find('(') - 2);
    }
    thread.name = trace_.names.Intern(name.empty() && !number ? track.second : name);
  }

  Nanos last = std::numeric_limits<Nanos>::min();
  for (const Span& span : trace_.spans) last = std::max(last, span.time.end);
  for (const auto& [thread, open] : open_spans_) {
    for (const SpanId id : open) {
      trace_.spans[id].time.end = last;
      trace_.spans[id].cut = schema::Cut::kEnd;
    }
  }
  trace_.gaps.Count(gap::kUnmatchedPops, unmatched_ends_, "end event", "had no begin event");
  trace_.gaps.Count(gap::kSkippedEvents, async_events_, "asynchronous span", "skipped");
  Rebase();
  return std::move(trace_);
}

// Drops events that are years away from the median start time, since their timestamps must be broken.
void Tables::DropWildTimes() {
  std::vector<Nanos> starts;
  ForEachTime(trace_, [&starts](Nanos start, Nanos /*end*/) { starts.push_back(start); });
  std::ranges::nth_element(starts, starts.begin() + (std::ssize(starts) / 2));
  const Nanos middle = starts[starts.size() / 2];
  const auto wild = [middle](Nanos time) {
    return time < middle - (kLargestTime / 2) || time > middle + (kLargestTime / 2);
  };
  const auto wild_times = [&wild](const auto& row) { return wild(row.time.start) || wild(row.time.end); };
  const size_t dropped =
      std::erase_if(trace_.spans, wild_times) + std::erase_if(trace_.calls, wild_times) +
      std::erase_if(trace_.frames, wild_times) +
      std::erase_if(trace_.marks, [&wild](const Mark& mark) { return wild(mark.time); }) +
      std::erase_if(trace_.memory, [&wild](const MemoryEvent& event) { return wild(event.time.value_or(0)); });
  std::erase_if(trace_.allocator_samples, [&wild](const AllocatorSample& sample) { return wild(sample.origin.time); });
  trace_.gaps.Count(gap::kImplausibleTimes, static_cast<int64_t>(dropped), "event",
                    "years away from the rest, left out");
  for (DeviceOp& op : trace_.ops) {
    op.timed = op.timed && !wild_times(op);
  }
}

void Tables::Rebase() {
  std::optional<Interval> extent = ExtentOf(trace_);
  if (extent && extent->end - (kLargestTime / 2) > extent->start) {
    DropWildTimes();
    extent = ExtentOf(trace_);
  }
  for (DeviceOp& op : trace_.ops) {
    if (!op.timed) op.time = {};
  }
  if (!extent) return;
  const Nanos origin = extent->start;
  ForEachTime(trace_, [origin](Nanos& start, Nanos& end) {
    start -= origin;
    end -= origin;
  });
  trace_.provenance.base_ns = origin;
}

}  // namespace tracegraph::chrome
