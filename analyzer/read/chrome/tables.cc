#include "analyzer/read/chrome/tables.h"

#include <algorithm>
#include <limits>
#include <set>

#include "analyzer/base/format.h"
#include "analyzer/read/chrome/device_tracks.h"
#include "analyzer/read/chrome/processes.h"
#include "analyzer/read/chrome/times.h"
#include "analyzer/read/copy_names.h"
#include "analyzer/read/io/decimal.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"

namespace tracegraph::chrome {
namespace {

constexpr Nanos kLargestAbsoluteTime = std::numeric_limits<Nanos>::max() / 2;
constexpr std::string_view kJaxDevicePrefix = "/device:GPU:";

std::optional<OpKind> WorkKind(const Event& event) {
  const std::string_view category = event.category;
  // ONNX Runtime files its copies under kernels.
  if (category == "Kernel" && event.name.starts_with("Memcpy")) return OpKind::kCopy;
  if (category == "kernel" || category == "Kernel") return OpKind::kKernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return OpKind::kCopy;
  if (category == "gpu_memset" || category == "Memset") return OpKind::kFill;
  if (category == "gpu_graph") return OpKind::kGraph;
  if (category == "mtia_ccp_events") return event.name.starts_with("dma") ? OpKind::kCopy : OpKind::kKernel;
  return event.jax_call ? std::nullopt : event.jax_kind;
}

// MTIA and ROCm draw a stream's waits among its kernels. A real kernel of such a name has a grid.
bool IsStreamsWait(const Event& event) { return event.grid[0] == 0 && schema::IsStreamOrdering(event.name); }

bool IsCall(const Event& event) {
  const std::string_view category = event.category;
  if (category.empty()) return event.correlation != kUnknown;  // JAX writes no categories.
  return category == "Runtime" || category == "cuda_runtime" || category == "cuda_driver" ||
         ((category.ends_with("_runtime") || category.ends_with("_driver")) && event.correlation != kUnknown);
}

// Categories that are not real work: the recording's own extent, annotations repeated on a stream's track, and profiler
// overhead.
bool IsDecoration(std::string_view category) {
  return category == "Trace" || category == "gpu_user_annotation" || category == "overhead" ||
         category == "cuda_profiler_range" || category == "cuda_event";
}

bool IsUsable(std::optional<Nanos> time) {
  return time && *time > -kLargestAbsoluteTime && *time < kLargestAbsoluteTime;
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

}  // namespace

int64_t NumberIn(std::string_view id) {
  return std::max(ParseDecimal(id.substr(id.rfind(' ') + 1), 0).value_or(kUnknown), kUnknown);
}

bool Tables::Add(const Event& event) {
  if (event.phase.empty()) return event.name.empty();  // JAX ends its event list with an empty object.
  if (event.phase == "M") {
    AddMetadata(event);
    return true;
  }
  if (event.phase == "b" || event.phase == "S") ++async_events_;
  if (event.phase == "s" || event.phase == "f") AddFlowEnd(event);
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

ProcessId Tables::ProcessOf(std::string_view pid) {
  auto found = processes_.find(pid);
  if (found == processes_.end()) found = processes_.emplace(pid, layout_.processes.Add({std::string(pid)})).first;
  return found->second;
}

RecordPlace Tables::PlaceOf(const Event& event) {
  return {ProcessOf(event.pid), static_cast<uint32_t>(trace_.calls.size())};
}

ThreadId Tables::ThreadOf(const Event& event) {
  const std::string_view tid = event.own_thread.empty() ? event.tid : event.own_thread;
  if (last_thread_ && last_track_.first == event.pid && last_track_.second == tid) return last_thread_;
  last_track_ = TrackKey(event.pid, tid);
  ThreadId& thread = threads_[last_track_];
  if (!thread) {
    thread = trace_.threads.Add({});
    layout_.tracks.Add({ProcessOf(event.pid), std::string(tid)});
  }
  return last_thread_ = thread;
}

// PyTorch's own arrows repeat what its correlation ids say.
void Tables::AddFlowEnd(const Event& event) {
  if (event.category == "ac2g" || event.category == "fwdbwd" || event.category == "async" || !IsUsable(event.time))
    return;
  (event.phase == "s" ? layout_.flow_starts : layout_.flow_ends)
      .push_back(
          {std::string(event.category).append(" ").append(event.flow_id), ThreadOf(event), event.time.value_or(0)});
}

void Tables::AddMetadata(const Event& event) {
  if (event.name == "thread_name") {
    std::string& name = thread_names_[TrackKey(event.pid, event.own_thread.empty() ? event.tid : event.own_thread)];
    // A thread can be named twice. Taking the larger name makes the result independent of the event order.
    name = std::max(name, std::string(event.label));
  } else if (event.name == "process_labels") {
    layout_.processes[ProcessOf(event.pid)].labels = event.label;
  } else if (event.name == "process_name") {
    layout_.processes[ProcessOf(event.pid)].name = event.label;
    const std::optional<int64_t> device = event.label.starts_with(kJaxDevicePrefix)
                                              ? ParseDecimal(event.label.substr(kJaxDevicePrefix.size()), 0)
                                              : std::nullopt;
    if (device) jax_devices_[std::string(event.pid)] = *device;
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
    kind = event.name.starts_with("Memset") ? OpKind::kFill : OpKind::kKernel;
    if (event.name.starts_with("Memcpy")) kind = OpKind::kCopy;
  }
  if (kind == OpKind::kKernel && !event.category.empty() && event.flags.empty() && IsStreamsWait(event)) return true;
  if (kind) {
    AddWork(event, *kind, time);
    trace_.ops.back().timed = timed && (time.end != 0 || !event.flags.empty()) && event.flags != "untimed";
  } else if (event.category == "cuda_sync") {
    AddSync(event);
  } else if (!timed) {
    return false;
  } else if (IsCall(event)) {
    const schema::Api api = event.category.ends_with("_driver") ? schema::Api::kDriver : schema::Api::kRuntime;
    trace_.calls.Add(
        {time, trace_.names.Intern(event.name), ThreadOf(event), event.correlation, api, event.flags == "failed"});
    if (!event.kernel.empty())
      trace_.launched_kernels.emplace_back(event.correlation, trace_.names.Intern(event.kernel));
    layout_.tracks[ThreadOf(event)].on_host = true;
    trace_.device_tracing = true;
  } else if (event.category == "python_function" || (event.category.empty() && event.name.starts_with('$'))) {
    trace_.frames.push_back({time, trace_.names.Intern(event.name), ThreadOf(event)});
  } else {
    AddSpan(event, time);
  }
  return true;
}

bool Tables::AddInstant(const Event& event) {
  const auto known = [](int64_t bytes) {
    return bytes != kUnknown ? std::optional(std::min(bytes, kLargestTime)) : std::nullopt;
  };
  if (event.name == "[OutOfMemory]") {
    trace_.failed_allocations.push_back({event.time.value_or(0), ThreadOf(event), event.queue.device,
                                         std::clamp<int64_t>(event.memory_change.value_or(0), 0, kLargestTime),
                                         known(event.total_allocated), known(event.total_reserved)});
    return true;
  }
  if (event.name != "[memory]") {
    // These two mark the start and the end of PyTorch's profiler.
    if (!event.name.starts_with("Iteration Start:") && event.name != "Record Window End")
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
       .total_bytes = known(event.total_allocated),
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
  // Few operators' costs depend on their scalars, and only a stride of 0 matters. The rest would take much memory.
  const bool needs_scalars = !event.scalars.empty() &&
                             std::ranges::any_of(schema::Names("conv", "attention", "::sum", "::mean"),
                                                 [&event](std::string_view word) { return Holds(event.name, word); });
  const bool broadcasts = Holds(event.strides, "[0") || Holds(event.strides, " 0") || Holds(event.strides, ",0");
  for (const auto& [key, text] : {std::pair<std::string_view, std::string_view>("sizes", event.sizes),
                                  {"dtypes", event.dtypes},
                                  {"scalars", needs_scalars ? event.scalars : ""},
                                  {"strides", broadcasts ? event.strides : ""},
                                  {kCallStackKey, event.call_stack}}) {
    if (text.size() > 2) trace_.attributes.push_back({trace_.names.Intern(key), trace_.names.Intern(text)});
  }
  for (const auto& [key, number] :
       {std::pair<std::string_view, int64_t>("seq", event.seq), {kStepNumberKey, event.step_number}}) {
    if (number != kUnknown) trace_.attributes.push_back({trace_.names.Intern(key), number});
  }
  const bool pytorch_operator = event.category == "cpu_op" || event.category == "Operator";
  const bool onnx_node = event.category == "Node" && event.name.ends_with("_kernel_time");
  // Older PyTorch files ProfilerStep under operators.
  const bool is_operator = (pytorch_operator || onnx_node) && !schema::ConventionalName(event.name);
  if (pytorch_operator) trace_.provenance.format = "pytorch";
  is_onnx_ |= onnx_node || (event.category == "Session" && event.name == "model_run");
  if (pytorch_operator || event.category == "user_annotation") layout_.tracks[ThreadOf(event)].on_host = true;
  if (event.connection != kUnknown || !event.task_type.empty()) {
    // rpd's `desc` holds a call's arguments too, and only its start is of use.
    constexpr size_t kLongestType = 24;
    layout_.tasks[SpanId(trace_.spans.size())] = {event.connection,
                                                  trace_.names.Intern(event.task_type.substr(0, kLongestType))};
  }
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
    if (!event.collective.empty()) {
      trace_.collectives.push_back(CollectiveOf(event));
      layout_.collectives.push_back(PlaceOf(event));
    }
    if (!event.mangled.empty()) op.mangled = trace_.names.Intern(event.mangled);
  } else {
    op.bytes = std::min(event.bytes, kLargestTime);
    DescribeCopy(event.direction.empty() ? event.name : event.direction, op);
  }
  trace_.ops.Add(op);
  const RecordPlace& place = layout_.ops.emplace_back(PlaceOf(event));
  if (Process& process = layout_.processes[place.process]; !process.is_device)
    process.is_device = event.queue.device != kUnknown && event.queue.device == NumberIn(event.pid);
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
  layout_.syncs.push_back(PlaceOf(event));
  if (event.awaited_record < 0) return;
  layout_.event_records.push_back(PlaceOf(event));
  const Queue recorded_on{event.queue.device, event.queue.context, event.awaited_stream};
  trace_.event_records.push_back({recorded_on, event.awaited_record, event.awaited_event, event.awaited_record});
}

void Tables::NameThreads() {
  std::set<int64_t> taken;
  for (const auto& [track, id] : threads_) {
    // Two processes may share a tid, and a tid may be a name.
    const std::optional<int64_t> number = ParseDecimal(track.second, 0);
    Thread& thread = trace_.threads[id];
    thread.tid = number.value_or(0);
    if (taken.contains(thread.tid)) thread.tid = *taken.rbegin() + 1;
    taken.insert(thread.tid = std::clamp(thread.tid, -kLargestTime, kLargestTime));
    std::string_view name = layout_.tracks[id].name = thread_names_[track];
    // PyTorch writes "thread 4037 (python)"; the number differs between runs.
    if (name.starts_with("thread ") && name.ends_with(')') && name.find('(') != std::string_view::npos) {
      name = name.substr(name.find('(') + 1, name.size() - name.find('(') - 2);
    }
    thread.name = trace_.names.Intern(name.empty() && !number ? track.second : name);
  }
}

std::vector<Trace> Tables::Finish() && {
  NameThreads();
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
  if (is_onnx_) {
    trace_.provenance.format = "onnxruntime";
    // A session has one GPU, which the profile does not name.
    for (DeviceOp& op : trace_.ops) op.queue.device = std::max<int64_t>(op.queue.device, 0);
  }
  ReadDeviceTracks(layout_, trace_);
  std::vector<Trace> traces = SplitByProcess(layout_, std::move(trace_));
  for (Trace& trace : traces) Rebase(trace);
  return traces;
}

}  // namespace tracegraph::chrome
