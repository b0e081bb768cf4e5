// One process's recording, whatever its format: flat tables, interned names, typed ids, integer nanoseconds from the
// trace's own origin. Correlation ids are per process, so a file with several processes gives several traces.
//
// Readers fill the tables in any order. Fields under "Linked" are set by link/link.h, which also sorts the tables.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "analyzer/trace/digest.h"
#include "analyzer/trace/faults.h"
#include "analyzer/trace/gaps.h"
#include "analyzer/trace/incidents.h"
#include "analyzer/trace/model.h"
#include "analyzer/trace/name_pool.h"
#include "analyzer/trace/named_totals.h"
#include "analyzer/trace/provenance.h"
#include "analyzer/trace/rank_profile.h"
#include "schema/api_names.h"
#include "schema/dump.h"
#include "schema/kernel_classes.h"
#include "schema/selection.h"
#include "schema/step_block.h"
#include "schema/step_work.h"
#include "schema/vocabulary.h"

namespace tracegraph {

using SpanId = Id<struct Span>;
using CallId = Id<struct Call>;
using OpId = Id<struct DeviceOp>;
using CapturedId = Id<struct CapturedSpan>;

// For a device, context, stream, event or correlation id that a record does not give.
inline constexpr int64_t kUnknown = -1;

// The attribute of a span that the user marked as a step, as with JAX's StepTraceAnnotation.
inline constexpr std::string_view kStepNumberKey = "step_num";

// How PyTorch's profiler names the Python frame of a module's call.
inline constexpr std::string_view kModuleFrame = "nn.Module: ";

struct Thread {
  int64_t tid = 0;
  NameId name;
  uint32_t process = 0;  // A Chrome trace can also hold the threads of processes that are no ranks, such as a logger.
  // Linked: the thread's spans are the rows from `first_span` up to `end_span`.
  size_t first_span = 0;
  size_t end_span = 0;
  Interval spanned;  // Linked: from the first start of a span to the last end.
};

struct Attribute {
  NameId key;
  std::variant<int64_t, double, NameId> value;
};

struct AttributeRange {
  uint32_t first = 0;
  uint32_t count = 0;
};

struct Span {
  Interval time;
  NameId name;  // As the program wrote it.
  NameId domain;
  ThreadId thread;
  AttributeRange attributes;
  SpanId parent;      // Linked. Declared here to fill padding, which keeps a Span to one cache line.
  int64_t order = 0;  // Of two spans with equal times, the one with the lower `order` is the parent.
  schema::Cut cut = schema::Cut::kNone;
  bool library = false;   // The format says that a framework, not the user, wrote this span.
  bool detached = false;  // The span ends on another thread, so nothing is attributed to it.
  // Linked.
  uint32_t depth = 0;
  Nanos self_ns = 0;  // Not covered by children on its own thread.
};

// The parent that a format with explicit nesting declares for the span in the same row. A span's declared id is its
// `order`.
struct Declaration {
  std::optional<int64_t> parent;
  int64_t line = 0;
};

// A span or a Python frame that was open when a kernel was captured into a CUDA graph. It has no time or thread.
struct CapturedSpan {
  Span span;
  CapturedId parent;  // An earlier row, or none at the top.
  bool is_frame = false;
};

// A Python function's time on the stack.
struct Frame {
  Interval time;
  NameId name;
  ThreadId thread;
};

struct Mark {
  Nanos time = 0;
  NameId name;
  NameId domain;
  ThreadId thread;
  AttributeRange attributes;
};

// A runtime or driver call.
struct Call {
  Interval time;
  NameId name;
  ThreadId thread;
  int64_t correlation = kUnknown;
  schema::Api api = schema::Api::kRuntime;
  bool failed : 1 = false;
  // Linked.
  bool has_work : 1 = false;
  bool lacks_work : 1 = false;  // The call should have produced a GPU record, and did not.
  bool captured : 1 = false;    // It launched a kernel into a CUDA graph, which ran nothing.
  schema::ApiRole role = schema::ApiRole::kOther;
  SpanId span;  // The innermost span around the call on its own thread.
};

struct Queue {
  int64_t device = kUnknown;
  int64_t context = kUnknown;
  int64_t stream = kUnknown;

  auto operator<=>(const Queue&) const = default;
};

struct DeviceOp {
  CopySort sort() const { return {kind, direction, source, destination}; }

  Interval time;  // Meaningless unless `timed`.
  Queue queue;
  int64_t correlation = kUnknown;
  int64_t bytes = kUnknown;
  uint64_t graph_node = 0;  // The CUDA graph node, which is the same in every launch of the graph. 0 for none.
  NameId name;              // A kernel's full demangled name.
  NameId mangled;           // If the format has it.
  std::array<int32_t, 3> grid{};
  std::array<int32_t, 3> block{};
  int32_t shared_bytes = kUnknown;  // Static plus dynamic shared memory per block.
  int16_t registers = kUnknown;     // Per thread.
  OpKind kind = OpKind::kKernel;
  bool timed = true;
  schema::CopyDirection direction{};
  schema::MemoryKind source{};
  schema::MemoryKind destination{};
  // Linked.
  bool communication = false;
  bool loads_data = false;  // It is an upload, or a little work on a stream that one thread keeps for its uploads.
  schema::KernelClass class_by_name{};
  schema::Precision precision{};
  CallId call;
  CapturedId captured_in;  // Of a graph's kernel, where that is known. A reader may set it.
  Nanos launched_at = 0;   // The start of the launch call, or a guess without one. Decides which step owns the work.
};

struct Sync {
  schema::SyncType type{};
  Queue queue;
  int64_t correlation = kUnknown;
  int64_t event = kUnknown;
  int64_t event_sync = kUnknown;  // Tells apart successive records of a CUDA event that is reused.
};

struct EventRecord {
  Queue queue;
  int64_t correlation = kUnknown;
  int64_t event = kUnknown;
  int64_t event_sync = kUnknown;
};

struct MemoryEvent {
  std::optional<Nanos> time;  // If the record has no time, linking takes it from the call.
  uint64_t address = 0;
  int64_t bytes = 0;
  int64_t device = kUnknown;
  int64_t correlation = kUnknown;
  // Memory in use after the event, including older allocations, if the allocator reports it.
  std::optional<int64_t> total_bytes;
  Origin origin;  // Where the event happened, for formats that give no call. Linking copies `time` into `origin.time`.
  NameId category;
  schema::MemoryKind memory{};
  MemoryMeasure measure = MemoryMeasure::kDriver;
  bool frees = false;
  bool async = false;
  bool existing = false;  // Describes memory that was allocated earlier, not a new allocation.
  // Linked.
  CallId call;
};

// An allocation that failed for lack of memory.
struct FailedAllocation {
  Nanos time = 0;
  ThreadId thread;
  int64_t device = kUnknown;
  int64_t bytes = 0;
  std::optional<int64_t> allocated_bytes;  // What tensors took at that moment.
  std::optional<int64_t> reserved_bytes;   // What the caching allocator held.
  MemoryAtFailure memory;
};

// How much a stream-ordered allocator's pool held at some moment.
struct PoolSample {
  Nanos time = 0;
  uint64_t pool = 0;
  int64_t bytes = 0;
};

struct Overhead {
  Interval time;
  schema::OverheadType type{};
  ThreadId thread;
};

struct Device {
  std::string name;
  std::optional<int64_t> memory_bytes;
  std::optional<int64_t> multiprocessors;
  std::optional<int64_t> bytes_per_second;  // Of its memory.
  std::string compute_capability;           // For example "9.0".
};

inline std::string CapabilityText(std::optional<int64_t> major, std::optional<int64_t> minor) {
  return major && minor ? std::to_string(*major) + "." + std::to_string(*minor) : "";
}

struct Stream {
  std::string name;
  schema::StreamType type{};
};

// A lower or upper bound, at CPU time `time`, on the offset to add to a GPU's times to get CPU times.
struct ClockLimit {
  Nanos time = 0;
  Nanos offset = 0;
  OpId op;
  CallId call;
};

struct DeviceClock {
  int64_t device = 0;
  ClockState state{};
  Nanos shift = 0;  // Already added to the GPU's times, and subtracted from the limits.
  // `lower` and `upper` are sorted by time, and omit limits that another implies under clock drift.
  std::vector<ClockLimit> lower;
  std::vector<ClockLimit> upper;
  std::string conflict;  // For a contradictory clock: the two records, and by how much they clash.
  Nanos clash = 0;
};

struct LoggedStep {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  ThreadId thread;
  std::optional<int64_t> declared_span;  // The step's marker span, for formats that name it.
  schema::StepWork work;
};

// For a format whose writer chose the steps: how it chose them, and the times of every step that it saw.
struct CaptureLog {
  schema::Mode mode = schema::Mode::kWhole;
  std::string marker;
  Interval recorded;
  std::vector<LoggedStep> steps;
  Nanos after_ns = 0;  // The `--after` delay that the capture has already applied.
  std::vector<schema::StepBlock> blocks;
  bool fixed_window = false;  // `recorded` counts in full, even where it has no events.
};

struct Trace {
  Provenance provenance;
  int64_t rank = 0;             // The recorded rank or, without one, the trace's position in its run.
  bool device_tracing = false;  // GPU tracing was on, so no GPU records means that no GPU work ran.
  bool memory_tracing = false;
  bool has_timeline = true;          // False if it holds only `reported` totals.
  bool nesting_is_declared = false;  // Parents come from `declarations`, not from times. A parent has the lower id.

  NamePool names;
  Table<Thread> threads;
  Table<Span> spans;                       // Linked: by thread, then by start, outer first.
  Column<Span, Declaration> declarations;  // Empty, or one for each span. Linking clears it.
  std::vector<Mark> marks;
  std::vector<Frame> frames;
  std::vector<Attribute> attributes;
  Table<Call> calls;    // Linked: by start.
  Table<DeviceOp> ops;  // Linked: by `launched_at`.
  std::vector<Sync> syncs;
  std::vector<EventRecord> event_records;
  std::vector<MemoryEvent> memory;  // Linked: by time.
  std::vector<PoolSample> pools;
  std::vector<FailedAllocation> failed_allocations;
  std::vector<Overhead> overheads;
  std::map<int64_t, Device> devices;
  std::map<int64_t, Stream> streams;
  absl::flat_hash_map<uint64_t, int64_t> graph_of_node;
  Table<CapturedSpan> captured_spans;
  std::vector<std::pair<int64_t, NameId>> launched_kernels;  // By correlation id, where launches name their kernels.
  std::vector<Operation> operations;
  Table<Tensor> tensors;
  std::vector<Gradient> gradients;
  std::vector<Module> modules;
  std::vector<Parameter> parameters;
  std::vector<AllocatorSample> allocator_samples;
  std::vector<Collective> collectives;
  std::vector<RequestLink> links;
  Table<StackNode> stacks;
  std::vector<StackSample> samples;  // Each thread's are in order.
  std::vector<Sampling> samplings;   // In order, and they do not overlap.
  std::vector<Caller> callers;       // In the order of the calls.
  std::vector<Compilation> compilations;
  std::vector<GraphBreak> graph_breaks;
  Incidents incidents;
  std::vector<std::pair<Origin, Phase>> phases;  // The phase of the span at each origin.
  Table<ProbePath> probe_paths;
  std::optional<ProbedStep> probed;
  std::vector<Mark> probes;  // Raw probe messages, until read/probes.h decodes them into the tables above.
  // Totals that another tool computed. They have no times, so they belong to the whole recording and to no step. A
  // trace never has both the events of a kind and its totals, so nothing is counted twice.
  NamedTotals reported;
  // `reported` comes from attached Nsight reports, whose ranges are to be matched with the trace's spans.
  bool reported_beside = false;
  std::vector<UnplacedBusyTime> unplaced_busy;
  std::optional<CaptureLog> capture;
  Gaps gaps;
  Faults faults;

  // Linked.
  std::vector<CallId> calls_by_correlation;  // One call for each correlation id, sorted by id.
  // Lets a search for an enclosing span skip rows; see link/span_tree.cc.
  absl::flat_hash_map<SpanId, SpanId> span_shortcuts;
  // This map and the next are filled only if `nesting_is_declared`.
  absl::flat_hash_map<int64_t, int64_t> declared_parents;
  absl::flat_hash_map<int64_t, SpanId> span_by_declared_id;
  std::vector<DeviceClock> device_clocks;
  Nanos resolution = 0;  // How far the format may have rounded its times.
  Interval extent;       // From the first event to the last.
  std::optional<Interval> host_extent;

  // It was written after the fact, from step times and the ring of recent ranges.
  bool IsUntraced() const { return gaps.Has({schema::NameOf(schema::CaptureGap::kNotTraced)}); }

  // The row of `tid`, made if it is new. For readers.
  ThreadId ThreadOf(int64_t tid) {
    const auto [entry, added] = thread_by_tid.try_emplace(tid);
    if (added) entry->second = threads.Add({.tid = tid});
    return entry->second;
  }

  // The first entry of `calls_by_correlation` whose id is at least `correlation`.
  auto FindCorrelation(int64_t correlation) const {
    return std::ranges::lower_bound(calls_by_correlation, correlation, {},
                                    [this](CallId id) { return calls[id].correlation; });
  }

  CallId CallWith(int64_t correlation) const {
    const auto found = FindCorrelation(correlation);
    return found != calls_by_correlation.end() && calls[*found].correlation == correlation ? *found : CallId();
  }

  SpanId DeclaredSpan(int64_t id) const {
    const auto found = span_by_declared_id.find(id);
    return found != span_by_declared_id.end() ? found->second : SpanId();
  }

  std::span<const Attribute> AttributesOf(AttributeRange range) const {
    return std::span(attributes).subspan(range.first, range.count);
  }

  absl::flat_hash_map<int64_t, ThreadId> thread_by_tid;
};

// The span's attribute with this key, if it has this type.
template <typename Value>
std::optional<Value> AttributeOf(const Trace& trace, const Span& span, std::string_view key) {
  for (const Attribute& attribute : trace.AttributesOf(span.attributes)) {
    const auto* value = std::get_if<Value>(&attribute.value);
    if (value != nullptr && trace.names[attribute.key] == key) return *value;
  }
  return std::nullopt;
}

// An attribute of an operator's span, from the text of `emit_nvtx` or the arguments of PyTorch's profiler.
std::string_view SizesOf(const Trace& trace, const Span& span);
std::string_view DtypesOf(const Trace& trace, const Span& span);

// A `--pin`: the user's statement that this rank's first collective matches the first rank's collective number `shift`
// + 1.
struct Pin {
  int64_t rank = 0;
  std::string group;  // Empty for all groups.
  int64_t shift = 0;
};

// What the user says that the GPUs can do.
struct StatedPeaks {
  std::optional<double> tflops;
  std::optional<double> gbps;
};

// The processes of one run of a job.
struct Run {
  size_t size() const { return traces.size() + digests.size(); }
  std::vector<int64_t> RankNumbers() const;  // Sorted.

  std::vector<Trace> traces;  // `traces` and `digests` are sorted by rank. Each rank is in only one of them.
  std::vector<Digest> digests;
  std::vector<std::string> files;                    // Every file that was read.
  size_t cycles = 1;                                 // How many profiling cycles the input has, of which this is one.
  std::optional<std::vector<Parameter>> checkpoint;  // To match the parameters against.
  std::vector<Pin> pins;
  StatedPeaks peaks;
  Gaps gaps;
};

}  // namespace tracegraph
