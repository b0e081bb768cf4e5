#include "analyzer/analysis/work_groups.h"

#include <absl/container/flat_hash_map.h>

namespace tracegraph {

NamedTotals SumByName(const Scope& scope, const std::function<bool(Place)>& keep) {
  const Trace& trace = scope.trace();
  NamedTotals totals;
  // Totals are keyed by text, since two NameIds can have the same text. These caches make that one lookup for each id.
  absl::flat_hash_map<NameId, KernelTotal*> kernels;
  absl::flat_hash_map<NameId, CallTotal*> calls;
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    if (op.kind == OpKind::kGraph || !keep(scope.PlaceOf(id))) continue;
    const Stats time = op.timed ? Stats::Of(op.time.length()) : Stats();
    const int64_t untimed = op.timed ? 0 : 1;
    if (op.kind == OpKind::kKernel) {
      KernelTotal*& kernel = kernels[op.name];
      if (kernel == nullptr) kernel = &totals.kernels[std::string(trace.names[op.name])];
      kernel->Add({time, untimed});
      if (kernel->mangled.empty()) kernel->mangled = trace.names[op.mangled];
    } else {
      const std::optional<int64_t> bytes =
          op.bytes != kUnknown ? std::optional(SaturatingSum(0, op.bytes)) : std::nullopt;
      AddTotal(totals.copies, op.sort().Name(), {op.sort(), time, op.timed ? bytes : 0, untimed});
    }
  }
  for (const CallId id : scope.calls()) {
    if (!keep(scope.PlaceOf(id))) continue;
    const Call& call = trace.calls[id];
    CallTotal*& total = calls[call.name];
    if (total == nullptr) total = &totals.calls[std::string(trace.names[call.name])];
    total->api = call.api;
    total->Add({.time = Stats::Of(call.time.length()), .failed = call.failed ? 1 : 0});
  }
  return totals;
}

std::string OpName(const Trace& trace, const DeviceOp& op) {
  return op.kind == OpKind::kKernel ? std::string(trace.names[op.name]) : op.sort().Name();
}

}  // namespace tracegraph
