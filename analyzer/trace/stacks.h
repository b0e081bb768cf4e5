// Where in the program's code things happened: call stacks from probes, and what refers to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "analyzer/trace/name_pool.h"
#include "schema/probes.h"

namespace tracegraph {

using ThreadId = Id<struct Thread>;

// The attribute of an operator's span in which older versions of PyTorch's profiler give its stack.
inline constexpr std::string_view kCallStackKey = "call_stack";
// The span of a long stretch in tracegraph's own hooks.
inline constexpr std::string_view kOwnSpanName = "[tracegraph]";
// The span that the hooks open while torch.compile compiles.
inline constexpr std::string_view kCompileSpanName = "torch.compile";

struct SourceLine {
  std::string file;  // Without debug information, the binary.
  std::optional<int64_t> line;
  std::string function;

  auto operator<=>(const SourceLine&) const = default;
};

// "log_metrics (train.py:5)"
std::string SourceText(const SourceLine& source);

// Stacks form a tree. A node stands for the stack that ends in it.
using StackId = Id<struct StackNode>;
struct StackNode {
  StackId caller;  // An earlier row, or none for the outermost frame.
  NameId file;
  NameId function;
  int32_t line = 0;  // 0 if it is not known.
  bool native = false;
};

// A thread has this stack from `time` until its next sample. One without a stack only ends the one before.
struct StackSample {
  Nanos time = 0;
  ThreadId thread;
  StackId stack;
  schema::ThreadState state{};
};

// One reading of every thread's stack, at the end of `wait`.
struct Sampling {
  Interval wait;    // For the GIL. A call that holds it is seen only once it has returned.
  Nanos pause = 0;  // From the reading before until `wait`.
};

// The stack of a range or a CUDA call in a step that was not timed. It is joined to its like in the timed ones.
struct Caller {
  schema::CallerOf of{};
  NameId span;  // The range's own name, or that of the innermost one around the call.
  StackId stack;
};

struct Compilation {
  SourceLine source;  // Of the compiled function.
  int64_t step = 0;
  Nanos duration_ns = 0;
  bool again = false;
  std::string reason;  // Why the function had to be compiled again.
};

struct GraphBreak {
  SourceLine source;
  std::string reason;
};

}  // namespace tracegraph
