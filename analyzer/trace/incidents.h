// What went wrong at some time in the job, whichever step was captured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/trace/stacks.h"

namespace tracegraph {

// How long a slow step's thread had one stack, after the step had overrun.
struct SlowStepSample {
  int64_t step = 0;
  StackId stack;
  schema::ThreadState state{};
  Nanos duration_ns = 0;
};

enum class LiveBy : uint8_t { kCategory, kModule, kHolder };
constexpr auto EnumNames(LiveBy /*tag*/) { return schema::Names("category", "module", "holder"); }

struct LiveMemory {
  LiveBy by{};
  std::string name;
  int64_t bytes = 0;
  int64_t storages = 0;
};

// What the PyTorch hooks know of a failed allocation.
struct MemoryAtFailure {
  std::optional<int64_t> step;
  StackId stack;
  std::optional<int64_t> capacity_bytes;
  std::optional<int64_t> free_bytes;   // What the driver could still give.
  std::optional<int64_t> grown_bytes;  // How much more was live between steps than early in the job.
  std::string grown_in;                // The variable that gains an entry in each step, if one does.
  bool fatal = false;                  // The exception ended the program or one of its threads.
  std::vector<LiveMemory> live;        // The largest first, within each `by`.
};

struct NonFiniteLoss {
  int64_t step = 0;
  StackId stack;  // Of the call of `backward`.
  bool is_nan = false;
};

struct StuckThread {
  int64_t tid = 0;
  std::vector<std::string> ranges;  // The open ones, outermost first.
  StackId stack;
  schema::ThreadState state{};
};

struct StuckStep {
  int64_t step = 0;
  int64_t tid = 0;
  Nanos duration_ns = 0;
  Nanos typical_ns = 0;
  std::vector<StuckThread> threads;
  std::string collective;  // The last one that the rank began. Empty if none was seen.
  std::string group;
  std::optional<int64_t> sequence;
};

struct Incidents {
  std::vector<SlowStepSample> slow_steps;
  std::optional<NonFiniteLoss> non_finite_loss;
  std::optional<StuckStep> stuck;
};

}  // namespace tracegraph
