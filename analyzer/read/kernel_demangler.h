// Fills in the demangled name of each kernel that has only a mangled one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "analyzer/trace/trace.h"
#include "schema/text.h"

namespace tracegraph {

inline void DemangleKernels(Trace& trace) {
  absl::flat_hash_map<NameId, NameId> full_names;
  for (DeviceOp& op : trace.ops) {
    if (op.name || !op.mangled) continue;
    NameId& full = full_names[op.mangled];
    if (!full) full = trace.names.Intern(schema::Demangle(std::string(trace.names[op.mangled])));
    op.name = full;
  }
}

}  // namespace tracegraph
