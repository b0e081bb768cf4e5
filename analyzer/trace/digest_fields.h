// The digest's format, declared once for its writer, its reader and its JSON Schema. Each of those passes Describe a
// `field` callback, which gets every member's name, value, meaning and unit. Unlike other outputs, a digest omits
// unknown values.
#pragma once

#include "analyzer/base/unit.h"
#include "analyzer/trace/digest.h"

namespace tracegraph {

// An integer that is written as a JSON string, since it can exceed 2^53.
struct WideNumber {
  std::optional<int64_t>& value;
};

struct StoredStep {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  std::optional<Interval> window;
  std::optional<schema::StepKind> kind;
  std::optional<int64_t> requests;
  std::optional<int64_t> tokens;
  std::optional<int64_t> samples;
  std::optional<std::string> chores;
  std::optional<Nanos> idle_ns;
  std::optional<Nanos> scheduler_wait_ns;
};

// In the Stored structs, a field that is optional here but not in RankProfile was added after the first release, so
// older digests lack it.
struct StoredKernel {
  std::string name;
  Stats time;
  std::optional<int64_t> untimed;
  std::optional<std::string> mangled;
};

struct StoredCall : CallTotal {
  std::string name;
};

struct StoredMemory {
  struct Peak {
    int64_t device = 0;
    int64_t bytes = 0;
  };
  bool of_tensors = false;
  std::vector<Peak> device_peaks;
  std::optional<int64_t> host_peak;
  int64_t outliving_bytes = 0;
  int64_t freed_older_bytes = 0;
  std::optional<int64_t> driver_peak;
};

struct StoredDigest {
  std::vector<std::string> follow;  // The flags that choose the same steps on another rank.
  Provenance provenance;
  std::vector<std::string> gpus;
  bool device_tracing = false;
  schema::Mode mode{};
  std::string marker;
  StepBasis basis{};
  int64_t first = 0;  // The number of the first chosen step.
  int64_t count = 0;
  std::vector<StoredStep> steps;
  int64_t spans = 0;
  int64_t calls = 0;
  Stats copies;
  Stats fills;
  Stats graphs;
  std::vector<StoredKernel> kernels;
  std::vector<DeviceBreakdown> devices;
  std::optional<StoredMemory> memory;
  std::vector<Gap> gaps;
  RankFacts facts;

  std::optional<std::vector<StoredCall>> calls_by_name;
  std::optional<std::vector<CopyTotal>> copies_by_name;
  std::optional<bool> has_host_times;
  std::optional<bool> used_gpu;
  std::optional<Interval> extent;
  std::optional<int64_t> probed_step;
  std::optional<int64_t> pool_peak;
  std::optional<AllocatorSample> reserve;
  std::optional<std::vector<UnplacedBusyTime>> unplaced_busy;
  std::optional<std::vector<schema::StepBlock>> blocks;
};

StoredDigest ToStored(Digest digest);
Digest FromStored(StoredDigest stored);

void Describe(Interval& x, auto& field) {
  field("start_ns", x.start, "When it began, on the rank's own clock.", Unit::kNs);
  field("end_ns", x.end, "When it ended.", Unit::kNs);
}

void Describe(Stats& x, auto& field) {
  field("count", x.count, "How many there were.");
  field("total_ns", x.total, "The sum of their durations.", Unit::kNs);
  field("min_ns", x.min, "The shortest duration.", Unit::kNs);
  field("max_ns", x.max, "The longest duration.", Unit::kNs);
}

void Describe(Gap& x, auto& field) {
  field("code", x.code, "A stable name for what is missing.");
  field("message", x.message, "What is missing, in words.");
  field("advice", x.advice, "How to get it.");
  field("count", x.count, "How many things are missing or unusable.");
}

void Describe(Activity& x, auto& field) {
  field("path", x.path, "The span path that it is in.");
  field("name", x.name, "The span's name, or the kernel's short name.");
  field("time_ns", x.time, "How long it was waited for.", Unit::kNs);
}

void Describe(RequestSpan& x, auto& field) {
  field("key", x.key, "What ties a request to the work on it.");
  field("caller", x.caller, "This is the side that asks.");
  field("time", x.time, "The span around the request, or around the work.");
}

void Describe(StoredKernel& x, auto& field) {
  field("name", x.name, "The kernel's full name, demangled.");
  field("time", x.time, "Its runs in the chosen steps.");
  field("untimed", x.untimed, "Further runs whose times were not recorded, if there are any.");
  field("mangled_name", x.mangled, "The mangled name, if the trace has it.");
}

void Describe(StoredCall& x, auto& field) {
  field("name", x.name, "The function.");
  field("api", x.api, "The API that it belongs to.");
  field("time", x.time, "Its calls in the chosen steps.");
  field("failed", x.failed, "How many of them returned an error.");
}

void Describe(CopyTotal& x, auto& field) {
  field("kind", x.sort.kind, "`copy` for memcpy, and `fill` for memset.");
  field("direction", x.sort.direction, "From where to where it copies.");
  field("source", x.sort.source, "The kind of memory that it reads.");
  field("destination", x.sort.destination, "The kind of memory that it writes.");
  field("time", x.time, "Those in the chosen steps.");
  field("bytes", x.bytes, "How much they moved.", Unit::kBytes);
  field("untimed", x.untimed, "Further ones whose times were not recorded.");
}

void Describe(AllocatorSample& x, auto& field) {
  field("device", x.device, "The GPU.");
  field("reserved_bytes", x.reserved_bytes, "What the allocator held from the driver.", Unit::kBytes);
  field("peak_bytes", x.peak_bytes, "The most that it ever had in use, by its own count.", Unit::kBytes);
}

void Describe(UnplacedBusyTime& x, auto& field) {
  field("device", x.device, "The GPU.");
  field("busy_ns", x.busy_ns, "Time with any work running.", Unit::kNs);
}

void Describe(StoredMemory::Peak& x, auto& field) {
  field("device", x.device, "The GPU.");
  field("bytes", x.bytes, "The most that was in use on it.", Unit::kBytes);
}

void Describe(Provenance& x, auto& field) {
  WideNumber base{x.base_ns};
  field("format", x.format, "The format of the trace that was digested.");
  field("simulated", x.simulated, "The figures come from a simulation, not from a GPU.");
  field("base_ns", base, "What to add to a time to get back to the source's clock.", Unit::kNs);
  field("clock", x.clock, "Names that clock. Ranks with the same name share it.");
  field("phase", x.phase, "Whether the program trains or infers.");
  field("command", x.command, "The program's command line, without credentials.");
  field("tags", x.tags, "What `--tag` recorded.");
  field("time", x.time, "The date and time of the recording.");
  field("host", x.host, "The machine that it ran on.");
  field("pid", x.pid, "The process id.");
  field("job", x.job, "The launcher's id for the job.");
  field("rank", x.rank, "The rank.");
  field("world_size", x.world_size, "How many ranks the job had.");
  field("driver_version", x.driver_version, "The version of the GPU driver.");
  field("cuda_version", x.cuda_version, "The version of CUDA.");
  field("cupti_version", x.cupti_version, "The API version of the CUPTI that recorded it.");
  field("warmup_updates", x.warmup_steps, "How many steps ran before the capture.");
  field("cores", x.cores, "The CPU cores that the process could use.");
  field("threads", x.threads, "How many threads it had.");
  field("busy_threads", x.busy_threads, "How many were running or ready to, on average, around the capture.");
}

void Describe(StoredStep& x, auto& field) {
  field("number", x.number, "The step's number.");
  field("state", x.state, "What was recorded of it, and whether it is whole.");
  field("host", x.host, "Its time on the host.");
  field("window", x.window, "Its time with its GPU work, if all its events were recorded.");
  field("kind", x.kind, "What kind of work it does.");
  field("requests", x.requests, "How many requests it serves.");
  field("tokens", x.tokens, "How many tokens it processes.");
  field("samples", x.samples, "How many samples it processes.");
  field("chores", x.chores, "What else happened in it, as words with spaces between.");
  field("idle_ns", x.idle_ns, "How long a server then waited for requests.", Unit::kNs);
  field("scheduler_wait_ns", x.scheduler_wait_ns, "How long the GPU idles between its mark and the next.", Unit::kNs);
}

void Describe(schema::StepBlock::Bucket& x, auto& field) {
  field("number", x.number, "Bucket N starts at 2^(N/16) ns.");
  field("count", x.count, "How many steps fall in it.");
}

void Describe(schema::StepBlock& x, auto& field) {
  field("first", x.first, "The number of its first step.");
  field("last", x.last, "The number of its last.");
  field("count", x.count, "How many steps it sums up.");
  field("total_ns", x.total_ns, "The sum of their host times.", Unit::kNs);
  field("kind", x.kind, "What kind of work they do.");
  field("samples", x.samples, "How many samples they process.");
  field("tokens", x.tokens, "How many tokens they process.");
  field("buckets", x.buckets, "How their times are distributed.");
}

void Describe(DeviceBreakdown& x, auto& field) {
  field("device", x.device, "The GPU's number in the process.");
  field("busy_ns", x.busy, "Time with any kernel, memcpy or memset running.", Unit::kNs);
  field("compute_ns", x.compute, "Time with a memset, a graph or a kernel other than a collective's running.",
        Unit::kNs);
  field("comm_ns", x.comm, "Time with a collective's kernel running.", Unit::kNs);
  field("exposed_comm_ns", x.exposed_comm, "Communication that compute does not overlap.", Unit::kNs);
  field("copy_ns", x.copy, "Time with a memcpy running.", Unit::kNs);
  field("exposed_copy_ns", x.exposed_copy, "Memcpy time that neither compute nor communication overlaps.", Unit::kNs);
  field("idle_ns", x.idle, "Time with nothing running.", Unit::kNs);
}

void Describe(StoredMemory& x, auto& field) {
  field("of_tensors", x.of_tensors, "The figures count tensors, and not the driver's allocations.");
  field("device_peaks", x.device_peaks, "The peak of each GPU.");
  field("host_peak_bytes", x.host_peak, "The most pinned memory, or tensors on the CPU, in use.", Unit::kBytes);
  field("outliving_bytes", x.outliving_bytes, "Allocated in the chosen steps and not freed in them.", Unit::kBytes);
  field("freed_older_bytes", x.freed_older_bytes, "Allocated earlier and freed in the chosen steps.", Unit::kBytes);
  field("driver_peak_bytes", x.driver_peak, "The most that the driver had allocated on the fullest GPU.", Unit::kBytes);
}

void Describe(DeviceClockFacts& x, auto& field) {
  field("device", x.device, "The GPU.");
  field("state", x.state, "Whether its recorded times are possible, and how well its offset is bounded.");
  field("shift_ns", x.shift, "What has been added to its times.", Unit::kNs);
  field("low_ns", x.low, "The least that can still be added to get the host's times.", Unit::kNs);
  field("high_ns", x.high, "The most that can still be added.", Unit::kNs);
  field("conflict", x.conflict, "If the bounds contradict each other, the records that clash.");
}

void Describe(RankCollective& x, auto& field) {
  field("kind", x.kind, "The kind of collective.");
  field("group", x.group, "Its communicator, or else the place of its stream among those that communicate.");
  field("sequence", x.sequence, "Its number in the group.");
  field("bytes", x.bytes, "The size of its buffer.", Unit::kBytes);
  field("bytes_per_rank", x.bytes_per_rank, "That size is one rank's share, and not the whole.");
  field("group_size", x.group_size, "How many ranks take part.");
  field("root", x.root, "The rank that sends or receives for all.");
  field("time", x.time, "Its time on this rank.");
  field("ended", x.ended, "It ended within the recording.");
  field("on_host", x.on_host, "Its times are the host's, and not the GPU's.");
  field("pairs", x.pairs, "Every rank of the group takes part.");
  field("proves", x.proves, "Its kind is certain and it moves data, so it orders events across ranks.");
  field("update_key", x.step_key, "Tells its step on any rank, if the input numbers them.");
  field("path", x.path, "Where it was launched, if that was in the chosen steps.");
  field("lead_up", x.lead_up, "The largest of what it waited for, back to the collective before.");
}

void Describe(RankFacts& x, auto& field) {
  field("resolution_ns", x.resolution, "How far the trace's times may have been rounded.", Unit::kNs);
  field("window", x.window, "The chosen steps, with their GPU work.");
  field("host_start_ns", x.host_start, "When they began on the host.", Unit::kNs);
  field("device", x.device, "The GPU that its collectives run on.");
  field("device_clocks", x.device_clocks, "Each GPU's clock against the host's.");
  field("collectives", x.parts, "Those of the whole trace, in the order of their launch.");
  field("tail", x.tail, "What the end of the chosen steps waited for, back to their last collective.");
  field("links", x.enclosures, "Requests to other ranks, and work on theirs.");
}

void Describe(StoredDigest& x, auto& field) {
  field("follow", x.follow, "The flags that choose the same steps on another rank.");
  field("provenance", x.provenance, "Where the recording came from.");
  field("gpus", x.gpus, "The models of GPU.");
  field("device_tracing", x.device_tracing, "GPU work was being recorded, so none means none.");
  field("mode", x.mode, "How the recording was divided into steps.");
  field("marker", x.marker, "The range or the kernel that marks a step.");
  field("basis", x.basis, "Why that way was chosen.");
  field("first", x.first, "The number of the first chosen step.");
  field("count", x.count, "How many steps were chosen.");
  field("updates", x.steps, "Every step of the recording.");
  field("spans", x.spans, "Spans in the chosen steps.");
  field("calls", x.calls, "Runtime and driver calls in them.");
  field("copies", x.copies, "Their memcpys.");
  field("fills", x.fills, "Their memsets.");
  field("graphs", x.graphs, "Their CUDA graphs that were recorded whole.");
  field("kernels", x.kernels, "Their kernels, by name.");
  field("devices", x.devices, "How each GPU spent them.");
  field("memory", x.memory, "Memory in them, if any was recorded.");
  field("gaps", x.gaps, "Evidence that is missing, and how to get it.");
  field("facts", x.facts, "What it takes to match collectives and to place clocks across ranks.");
  field("calls_by_name", x.calls_by_name, "The runtime and driver calls of the chosen steps, by function.");
  field("copies_by_name", x.copies_by_name, "Their memcpys, by direction and kinds of memory, and their memsets.");
  field("has_host_times", x.has_host_times, "More than GPU work was recorded. True if it is absent.");
  field("used_gpu", x.used_gpu, "The recording has GPU work or calls anywhere.");
  field("extent", x.extent, "From the recording's first event to its last.");
  field("probed_update", x.probed_step, "The step in which probes recorded gradients and tensors.");
  field("pool_peak_bytes", x.pool_peak, "The most that the stream-ordered allocator's pools held.", Unit::kBytes);
  field("reserve", x.reserve, "The most that a caching allocator held.");
  field("unplaced_busy", x.unplaced_busy, "Busy times that the format cannot place on the host's clock.");
  field("update_blocks", x.blocks, "A long job's later steps, as sums over blocks.");
}

}  // namespace tracegraph
