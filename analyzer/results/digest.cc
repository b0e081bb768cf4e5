#include "analyzer/results/digest.h"

#include <map>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/trace/digest_fields.h"

namespace tracegraph {
namespace {

// What is unknown is left out.
class FieldWriter {
 public:
  template <typename Value>
  FieldWriter& operator()(const char* name, Value& value) {
    if (Json json = Of(value); !json.is_null()) object[name] = std::move(json);
    return *this;
  }

  Json object = Json::object();

 private:
  static Json Of(WideNumber& number) { return number.value ? Json(std::to_string(*number.value)) : Json(); }

  template <typename Value>
  static Json Of(std::optional<Value>& value) {
    return value ? Of(*value) : Json();
  }

  template <typename Value>
  static Json Of(std::vector<Value>& values) {
    Json list = Json::array();
    for (Value& value : values) list.push_back(Of(value));
    return list;
  }

  template <typename Value>
  static Json Of(Value& value) {
    FieldWriter fields;
    if constexpr (std::is_enum_v<Value>) {
      return Word(value);
    } else if constexpr (requires { Describe(value, fields); }) {
      Describe(value, fields);
      return std::move(fields.object);
    } else {
      return value;
    }
  }
};

void AddWork(const Scope& scope, Digest& digest) {
  const Trace& trace = scope.trace();
  std::map<std::string_view, Stats> kernels;
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    if (!op.timed) continue;
    if (op.kind == OpKind::kKernel) kernels[trace.names[op.name]].Add(op.time.length());
    if (op.kind == OpKind::kCopy) digest.copies.Add(op.time.length());
    if (op.kind == OpKind::kFill) digest.fills.Add(op.time.length());
    if (op.kind == OpKind::kGraph) digest.graphs.Add(op.time.length());
  }
  for (const auto& [name, time] : kernels) digest.kernels.push_back({std::string(name), time});
}

std::optional<DigestedMemory> Reduced(const MemoryUse& use) {
  if (!use.measure) return std::nullopt;
  DigestedMemory memory{
      use.measure == MemoryMeasure::kTensor, {}, use.host_peak, use.outliving_bytes, use.freed_older_bytes};
  for (const auto& [device, bytes] : use.device_peaks) memory.device_peaks.push_back({device, bytes});
  return memory;
}

}  // namespace

Digest DigestOf(const Analysis& analysis, size_t scope) {
  const Scope& own = analysis.selection().scopes[scope];
  const StepList& list = analysis.selection().lists[scope];
  const Trace& trace = own.trace();
  Digest digest{.provenance = trace.provenance,
                .device_tracing = trace.device_tracing,
                .mode = list.mode,
                .marker = list.marker,
                .basis = list.basis,
                .first = own.steps().front().number,
                .count = std::ssize(own.steps()),
                .spans = std::ssize(own.spans()),
                .calls = std::ssize(own.calls()),
                .devices = BreakDown(own),
                .memory = Reduced(analysis.memory()[scope]),
                .gaps = GapsOf(own).all(),
                .facts = analysis.job().ranks()[scope]};
  for (const auto& [id, device] : trace.devices) {
    if (!device.name.empty() && std::ranges::count(digest.gpus, device.name) == 0) digest.gpus.push_back(device.name);
  }
  for (const Step& step : list.steps) digest.steps.push_back({step.number, step.state, step.host, step.window});
  AddWork(own, digest);
  return digest;
}

std::string DigestText(Digest digest) {
  FieldWriter fields;
  fields.object["schema"] = kDigestSchema;
  Describe(digest, fields);
  return fields.object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tracegraph
