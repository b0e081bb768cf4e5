#include "analyzer/results/digest.h"

#include <map>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/document.h"
#include "analyzer/results/json_text.h"
#include "analyzer/trace/digest_fields.h"

namespace tracegraph {
namespace {

struct FieldWriter {
  template <typename T>
  void operator()(const char* name, T& member, std::string_view /*meaning*/, Unit /*unit*/ = {}) {
    if (Value value = Of(member); !value.is_null()) record.push_back({name, std::move(value)});
  }

  template <typename T>
  static Value Of(T& member) {
    FieldWriter fields;
    if constexpr (std::is_same_v<T, WideNumber>) {
      return member.value ? Value(std::to_string(*member.value)) : Value();
    } else if constexpr (field_detail::kIs<T, std::optional>) {
      return member ? Of(*member) : Value();
    } else if constexpr (field_detail::kIs<T, std::vector>) {
      Values list;
      for (auto& item : member) list.push_back(Of(item));
      return Value(std::move(list));
    } else if constexpr (requires { Describe(member, fields); }) {
      Describe(member, fields);
      return Value(std::move(fields.record));
    } else {
      return ToValue(member);
    }
  }

  NamedValues record;
};

struct FieldLister {
  template <typename T>
  void operator()(const char* name, T& /*member*/, std::string_view meaning, Unit unit = {}) {
    const bool may_lack = field_detail::kIs<T, std::optional> || std::is_same_v<T, WideNumber>;
    record.push_back({{name, unit, may_lack ? kMayLack : kPlain}, meaning, Of<T>()});
  }

  template <typename T>
  static ValueType Of() {
    FieldLister fields;
    if constexpr (std::is_same_v<T, WideNumber>) {
      return TypeOf<std::string>();
    } else if constexpr (field_detail::kIs<T, std::optional>) {
      return Of<typename T::value_type>();
    } else if constexpr (field_detail::kIs<T, std::vector>) {
      return ValueType::ListOf(Of<typename T::value_type>());
    } else if constexpr (requires(T member) { Describe(member, fields); }) {
      T member;
      Describe(member, fields);
      return ValueType::Of(std::move(fields.record));
    } else {
      return TypeOf<T>();
    }
  }

  RecordType record;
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
  const StepList& list = analysis.selection().scopes[scope].list();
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
  FieldWriter fields{{{"schema", ToValue(kDigestSchema)}}};
  Describe(digest, fields);
  return CompactJson(Value(std::move(fields.record))) + '\n';
}

ValueType DigestType() {
  FieldList<Digest> version;
  version.Schema(kDigestSchema);
  FieldLister fields{std::move(version).Take()};
  Digest digest;
  Describe(digest, fields);
  return ValueType::Of(std::move(fields.record));
}

}  // namespace tracegraph
