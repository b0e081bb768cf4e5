#include "analyzer/link/beats.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/link/launches.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

uint64_t Mixed(uint64_t hash, int64_t number) { return (hash * 0x100000001B3U) + static_cast<uint64_t>(number); }

Beat BeatOfName(std::string_view text, NameId name) {
  const uint64_t symbol = std::hash<std::string_view>()(text);
  return {.symbol = symbol, .variant = symbol, .name = name, .computes = true};
}

class WorkBeats {
 public:
  explicit WorkBeats(const Trace& trace) : trace_(trace), by_name_(trace.names.size()) {}

  Beat Of(const DeviceOp& op) {
    using enum schema::CopyDirection;
    const Call* call = op.call ? &trace_.calls[op.call] : nullptr;
    Beat beat{.symbol = Mixed(static_cast<uint64_t>(op.kind) + 1, static_cast<int64_t>(op.direction))};
    if (op.kind == OpKind::kKernel && op.name) beat = OfKernel(op.name);
    beat.variant = beat.symbol;
    for (size_t axis = 0; axis < op.grid.size(); ++axis)
      beat.variant = Mixed(Mixed(beat.variant, op.grid[axis]), op.block[axis]);
    const bool graph = op.kind == OpKind::kGraph || (call != nullptr && call->role == schema::ApiRole::kGraphLaunch);
    if (graph)
      beat = {.symbol = Mixed(beat.symbol, 1),
              .variant = Mixed(beat.symbol, 1),
              .name = call != nullptr ? call->name : NameId(),
              .computes = true,
              .is_graph = true};
    beat.waits = call != nullptr && call->role == schema::ApiRole::kBlockingCopy;
    beat.meets_host = beat.waits || (!graph && op.kind == OpKind::kCopy &&
                                     (op.direction == kHostToDevice || op.direction == kDeviceToHost));
    beat.time = op.launched_at;
    beat.thread = call != nullptr ? call->thread : ThreadId();
    return beat;
  }

 private:
  const Beat& OfKernel(NameId name) {
    Beat& known = by_name_[name];
    if (known.name) return known;
    known = BeatOfName(trace_.names[name], name);
    known.computes = !schema::IsCommunicationKernel(trace_.names[name]);
    known.multiplies = schema::IsMatmulKernel(trace_.names[name]);
    known.attends = schema::IsAttentionKernel(trace_.names[name]);
    known.looks_up = schema::IsLookupKernel(trace_.names[name]);
    known.optimizes = schema::IsOptimizerKernel(trace_.names[name]);
    return known;
  }

  const Trace& trace_;
  Column<Name, Beat> by_name_;
};

}  // namespace

std::vector<Beat> LaunchBeats(const Trace& trace) {
  std::vector<Beat> beats;
  WorkBeats of_work(trace);
  CallId previous;
  for (const DeviceOp& op : trace.ops) {
    if (op.call ? std::exchange(previous, op.call) != op.call : trace.calls.empty() && op.timed)
      beats.push_back(of_work.Of(op));
  }
  const ptrdiff_t launches = std::ssize(beats);
  for (const Call& call : trace.calls) {
    if (schema::WaitsForDevice(call.role))
      beats.push_back({.time = call.time.start, .thread = call.thread, .waits = true, .meets_host = true});
  }
  std::ranges::inplace_merge(beats, beats.begin() + launches, {}, &Beat::time);
  return beats;
}

std::vector<Beat> OperatorBeats(const Trace& trace, ThreadId thread) {
  std::vector<Beat> beats;
  Nanos covered_until = -kLargestTime;
  for (size_t row = trace.threads[thread].first_span; row < trace.threads[thread].end_span; ++row) {
    const Span& span = trace.spans[SpanId(row)];
    const std::string_view text = trace.names[span.name];
    if (span.time.start < covered_until || (!span.library && !schema::IsLibraryRange(trace.names[span.domain], text)))
      continue;
    covered_until = span.time.end;
    const std::string_view name = schema::SplitOperatorText(text).name;
    Beat& beat = beats.emplace_back(BeatOfName(name, span.name));
    beat.time = span.time.start;
    beat.thread = thread;
    beat.optimizes = name.starts_with("Optimizer.step");
    beat.looks_up = name == "aten::embedding";
    beat.meets_host = name.starts_with("enumerate(") || name == "aten::item";
    beat.multiplies =
        name.ends_with("mm") || std::ranges::any_of(schema::Names("linear", "conv", "matmul", "attention"),
                                                    [name](std::string_view word) { return Holds(name, word); });
  }
  return beats;
}

}  // namespace tracegraph
