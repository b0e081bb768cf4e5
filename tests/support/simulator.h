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
  enum Kind : uint8_t {
    kCompute,
    kLaunch,
    kBlockingCopy,
    kRecord,
    kStreamWait,
    kEventSync,
    kStreamSync,
    kDeviceSync,
    kPageableCopy,
    kPinnedCopy,
    kMalloc,
    kFree,
    kModuleLoad,
    kDependentLaunch,  // Its kernel starts before the one ahead of it ends, and then waits for that.
    kStagedUpload,     // From pageable memory: it waits for its stream, and returns before its own copy ends.
    kPoll              // Queries a stream until it is done.
  };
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
  bool as_graph = false;  // Its launches are one graph's, and nothing else in it happens.
};

struct Program {
  Nanos backlog = 0;  // Work of an earlier step that is still on stream 0 when this one starts.
  std::vector<Block> blocks;
  int steps = 1;
  Nanos pause = 0;              // Between steps.
  size_t queue_room = 1024;     // A launch blocks while this many have not finished.
  bool names_waits = true;      // Whether the trace says which stream or event each wait is for.
  bool default_stream = false;  // Stream 0 is the legacy default stream, 1 is blocking, and 2 is not.
  bool graph_streams = false;   // A graph is launched into stream 0, and its branches run on internal streams.
  bool second_gpu = false;      // The work is on device 1, and every sync record says device 0.
  bool watchdog = false;        // A thread queries an event just as each helper's block ends.
  bool prefetcher = false;      // A thread uploads the next batch. Its call needs a lock that a blocked copy holds.
};

Program RandomProgram(uint32_t seed);

struct Simulated {
  Trace trace;        // With a range named "step" for each.
  Nanos wall_ns = 0;  // Of all steps.
  Nanos host_ns = 0;
};

// `factors` scale, by name, the host time of blocks and the time of kernels.
Simulated Simulate(const Program& program, const std::map<std::string, double>& factors = {});

}  // namespace tracegraph::test
