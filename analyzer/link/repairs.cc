#include "analyzer/link/repairs.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/base/sorting.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

// PyTorch may round each time to a microsecond.
constexpr Nanos kRounding = 2000;
// Under programmatic dependent launch, and on ROCm, a few short kernels can run within a long one of their stream.
// A corrupt duration is far beyond that.
constexpr size_t kFewestOutlasted = 2;
constexpr size_t kEnoughOutlasted = 32;
constexpr Nanos kLeastOverrun = 1'000'000;
constexpr Nanos kOverrunFactor = 10;

// When the next kernel starts or, if that is sooner, when a sync that began after the launch returns.
Nanos LatestEnd(const Trace& trace, const DeviceOp& op, Nanos next_start) {
  for (size_t row = op.call ? op.call.index() + 1 : trace.calls.size(); row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[CallId(row)];
    if (call.time.start >= next_start) break;
    const bool syncs = call.role == schema::ApiRole::kDeviceSync || call.role == schema::ApiRole::kStreamSync;
    if (syncs && call.time.end > op.time.start) return std::min(call.time.end, next_start);
  }
  return next_start;
}

// How many of the kernels after `first` it outlasts, if that shows its duration to be corrupt, and else 0.
size_t Outlasted(const Trace& trace, std::span<const OpId> stream) {
  const DeviceOp& op = trace.ops[stream.front()];
  const Nanos next_start = trace.ops[stream[1]].time.start;
  if (next_start <= op.time.start ||
      op.time.end - next_start < std::max(kLeastOverrun, kOverrunFactor * (next_start - op.time.start)))
    return 0;
  size_t count = 0;
  Nanos last_end = 0;
  for (const OpId id : stream.subspan(1)) {
    const DeviceOp& later = trace.ops[id];
    // The nodes of one graph may run side by side.
    if (!op.time.Encloses(later.time) || (op.call && later.call == op.call) || count == kEnoughOutlasted) break;
    ++count;
    last_end = later.time.end;
  }
  const bool all = count + 1 == stream.size() && op.time.end - last_end > last_end - op.time.start;
  return count == kEnoughOutlasted || (count >= kFewestOutlasted && all) ? count : 0;
}

}  // namespace

void CloseFrames(Trace& trace) {
  SortNearlySorted(trace.frames, [](const Frame& a, const Frame& b) {
    return std::tuple(a.thread, a.time.start, b.time.end) < std::tuple(b.thread, b.time.start, a.time.end);
  });
  int64_t unclosed = 0;
  std::vector<const Frame*> open;
  for (Frame& frame : trace.frames) {
    while (!open.empty() &&
           (open.back()->thread != frame.thread || open.back()->time.end - kRounding <= frame.time.start))
      open.pop_back();
    if (!open.empty() && frame.time.end > open.back()->time.end + kRounding) {
      frame.time.end = open.back()->time.end;
      ++unclosed;
    }
    open.push_back(&frame);
  }
  trace.gaps.Count(gap::kUnclosedFrames, unclosed, "Python frame", "never closed, and ended with the caller");
}

void EndKernelsInStreamOrder(Trace& trace) {
  if (std::ranges::none_of(trace.ops, [](const DeviceOp& op) { return op.time.length() > kLeastOverrun; })) return;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t>, std::vector<OpId>> streams;
  for (const OpId id : trace.ops.ids()) {
    const DeviceOp& op = trace.ops[id];
    if (op.timed && op.kind == OpKind::kKernel && op.queue.stream != kUnknown)
      streams[{op.queue.device, op.queue.context, op.queue.stream}].push_back(id);
  }
  std::map<OpId, std::pair<Nanos, size_t>> corrupt;
  for (const auto& [queue, kernels] : streams) {
    for (size_t i = 0; i + 1 < kernels.size(); ++i) {
      if (const size_t count = Outlasted(trace, std::span(kernels).subspan(i)))
        corrupt[kernels[i]] = {LatestEnd(trace, trace.ops[kernels[i]], trace.ops[kernels[i + 1]].time.start), count};
    }
  }
  for (const auto& [id, found] : corrupt) {
    CutDuration(trace, id, found.first,
                fmt::format("{}{} later kernels of its stream end within it",
                            found.second == kEnoughOutlasted ? "at least " : "", found.second));
  }
}

void CutDuration(Trace& trace, OpId id, Nanos end, std::string_view evidence) {
  constexpr int64_t kMostNamed = 3;
  DeviceOp& op = trace.ops[id];
  const std::string name = op.kind == OpKind::kKernel
                               ? Quote(Shorten(schema::ShortKernelName(trace.names[op.name]), 60))
                               : "a " + std::string(schema::NameOf(op.kind));
  if (std::ranges::count(trace.gaps.all(), gap::kImpossibleDuration.code, &Gap::code) < kMostNamed) {
    trace.gaps.Add(gap::kImpossibleDuration,
                   fmt::format("the duration of {}, {}, is impossible: {}, so it is counted as {}", name,
                               FormatDuration(op.time.length()), evidence, FormatDuration(end - op.time.start)));
  }
  op.time.end = end;
}

void MakeUpAddresses(Trace& trace) {
  // No real address has the top bit set.
  uint64_t next = uint64_t{1} << 63U;
  absl::flat_hash_map<std::tuple<schema::MemoryKind, int64_t, int64_t>, std::vector<uint64_t>> live;
  for (MemoryEvent& event : trace.memory) {
    if (event.address != 0 || event.bytes == 0 || event.measure != MemoryMeasure::kTensor || trace.capture) continue;
    std::vector<uint64_t>& of_its_size = live[{event.memory, event.device, event.bytes}];
    if (event.frees && !of_its_size.empty()) {
      event.address = of_its_size.back();
      of_its_size.pop_back();
      continue;
    }
    event.address = next++;
    if (!event.frees) of_its_size.push_back(event.address);
  }
}

}  // namespace tracegraph
