// Decodes the probes that say where in the program's code something happened.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analyzer/read/io/json_fields.h"
#include "analyzer/read/symbols.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Each Add returns false if the probe is not in its form.
class StackProbes {
 public:
  StackProbes(Trace& trace, bool reads_binaries) : trace_(trace), symbols_(reads_binaries) {}

  bool AddStack(const Fields& fields);
  bool AddSample(const Fields& fields, const Origin& origin);
  bool AddSampling(const Fields& fields, const Origin& origin);
  bool AddCaller(const Fields& fields);
  bool AddCompilation(const Fields& fields);
  bool AddGraphBreak(const Fields& fields);
  void Finish();

  // The stack that the field `key` names, if it has been described.
  StackId StackIn(const Fields& fields, std::string_view key = "stack") const;

 private:
  Trace& trace_;
  Symbols symbols_;
  absl::flat_hash_map<uint64_t, StackId> stacks_;
};

}  // namespace tracegraph
