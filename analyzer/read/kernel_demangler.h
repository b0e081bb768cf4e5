// Fills in the demangled name of each kernel that has only a mangled one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>

#include "analyzer/trace/trace.h"
#include "schema/demangle.h"

namespace tracegraph {

// A format may give a kernel only its mangled name, or put that in the place of its name.
inline void DemangleKernels(Trace& trace) {
  absl::flat_hash_map<NameId, NameId> full_names;
  for (DeviceOp& op : trace.ops) {
    if (trace.names[op.name].starts_with("_Z")) op.mangled = std::exchange(op.name, NameId());
    if (op.name || !op.mangled) continue;
    NameId& full = full_names[op.mangled];
    if (!full) full = trace.names.Intern(schema::Demangle(std::string(trace.names[op.mangled])));
    op.name = full;
  }
}

}  // namespace tracegraph
