// A small simulator of a host thread, a helper thread and streams, with known truth. It shares no code with the replay:
// it runs a program, and writes down the trace that a profiler would have seen.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph::test {

struct Statement {
  enum Kind : uint8_t { kCompute, kLaunch, kBlockingCopy, kRecord, kStreamWait, kEventSync, kStreamSync, kDeviceSync };
  Kind kind;
  std::string kernel;
  Nanos duration = 0;
  int stream = 0;
  int event = 0;
  double jitter = 1;  // Of its latencies. It is the same in every run of the program.
};

// A span. On the helper, it runs while the main thread waits inside it.
struct Block {
  std::string name;
  bool on_helper = false;
  std::vector<Statement> statements;
};

struct Program {
  Nanos backlog = 0;  // Work of an earlier step that is still on stream 0 when this one starts.
  std::vector<Block> blocks;
};

Program RandomProgram(uint32_t seed);

struct Simulated {
  Trace trace;  // With one range named "step".
  Nanos wall_ns = 0;
  Nanos host_ns = 0;
};

// `factors` scale, by name, the host time of blocks and the time of kernels.
Simulated Simulate(const Program& program, const std::map<std::string, double>& factors = {});

}  // namespace tracegraph::test
