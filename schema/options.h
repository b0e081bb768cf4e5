// The capture options. Each is a flag of `tracegraph run` and a variable that the library reads; both go through the
// one parser here, so they cannot disagree.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/selection.h"

namespace tracegraph::schema {

struct OptionSpec {
  std::string_view flag;   // Without its dashes.
  std::string_view value;  // Its name in the help; empty for a switch.
  std::string_view help;
};

// The first `kModeOptions` exclude each other.
inline constexpr size_t kModeOptions = 5;
inline constexpr auto kSelectionOptions = std::to_array<OptionSpec>({
    {"range", "NAME", "A step is each range with this name"},
    {"between", "NAME", "A step runs from the start of one such range to the start of the next"},
    {"between-kernel", "TEXT", "A step runs from one launch of a kernel with TEXT in its name to the next"},
    {"profiler-api", "", "A step runs from cudaProfilerStart to cudaProfilerStop"},
    {"whole", "", "Everything is one step"},
    {"duration", "SECONDS", "With --whole, stop after this long"},
    {"update", "N", "Take step N, counting from 1"},
    {"updates", "K", "Take K steps in a row"},
    {"after", "SECONDS", "Start counting steps this long after the first event"},
});

// The option that selects `mode`, which must not be `auto`.
constexpr const OptionSpec& OptionOf(Mode mode) { return kSelectionOptions[static_cast<size_t>(mode) - 1]; }

inline constexpr auto kCaptureOptions = std::to_array<OptionSpec>({
    {"torch", "", "Hook PyTorch: find steps, and record modules, tensors and gradients"},
    {"module", "NAME", "With --torch, a step is a call of this module, by class or qualified name"},
    {"on-demand", "", "Capture nothing until tracegraph snap asks"},
    {"on-slow", "FACTOR", "Write each step that takes FACTOR times the median, and one that never ends"},
    {"ranks", "LIST", "Capture only these ranks, as in 0,4-7"},
    {"stop-after", "N", "End the program after N steps, once the dumps are safe"},
    {"grace", "SECONDS", "With --stop-after, how long the program has between SIGTERM and SIGKILL (default 60)"},
    {"max-memory", "SIZE", "Memory that the capture may take, as in 256M (default 1G)"},
    {"device-wait", "SECONDS", "How long to wait for the step's device work (default 10)"},
    {"cupti", "FILE", "Use this libcupti"},
    {"finalize", "", "Detach CUPTI after the capture (has crashed with CUDA graphs before CUDA 12.6)"},
    {"no-stacks", "", "Do not record stacks, which give findings their source lines"},
    {"job", "ID", "Name the job, where its launcher does not"},
});

inline constexpr std::string_view kOutputOption = "output";
inline constexpr std::string_view kTagsOption = "tags";

// "stop-after" gives "TRACEGRAPH_STOP_AFTER".
std::string VariableOf(std::string_view flag);

// Where option values come from. An option that is not set, or is empty, has no value.
struct OptionSource {
  std::function<std::optional<std::string>(std::string_view flag)> get;
  std::function<std::string(std::string_view flag)> spell;  // How an error message names the option.
};

std::optional<std::string> GetVariable(const std::string& name);
OptionSource EnvironmentOptions();

struct CaptureOptions {
  StepChoice choice;  // Its `update` is always set.
  std::string output;
  std::map<std::string, std::string> tags;
  std::vector<std::pair<int64_t, int64_t>> ranks;  // Inclusive; empty means all.
  bool step_is_default = false;
  std::optional<int64_t> stop_after;
  int64_t grace_ns = 60'000'000'000;
  int64_t max_memory_bytes = int64_t{1} << 30;
  int64_t device_wait_ns = 10'000'000'000;
  std::string cupti;
  bool finalize = false;
  bool stacks = true;
  bool torch = false;
  bool on_demand = false;
  bool blocks = false;  // With `on_demand`: the requests come from the program itself, and not through the folder.
  std::optional<double> slow_factor;
  std::string module;
  std::string job;

  int64_t first_step() const { return choice.step.value_or(1); }
  int64_t last_step() const { return first_step() + choice.steps - 1; }
  // Whether the capture may be taken again later, should the program say that the default step is not typical.
  bool may_retake() const { return step_is_default && !finalize && !on_demand && UsesRanges(choice.mode); }
  // Whether the user asked for captures at any time in the job.
  bool stays_on() const { return (on_demand && !blocks) || slow_factor; }
  // The latest first step that `--stop-after` leaves room for. With `--torch`, gradients come from the step after.
  int64_t LatestFirstStep() const;
  bool CapturesRank(int64_t rank) const;
};

// Both throw std::invalid_argument with a message for the user.
StepChoice ParseStepChoice(const OptionSource& source);
CaptureOptions ParseCaptureOptions(const OptionSource& source);

// "4096", "64K", "256MiB" or "1.5G", in powers of 1024.
std::optional<int64_t> ParseSize(std::string_view text);
std::optional<int64_t> ParseInteger(std::string_view text);

// Joins K=V pairs into the value of TRACEGRAPH_TAGS: commas between, a backslash before a comma or backslash within.
std::string JoinTags(const std::vector<std::string>& pairs);

// The flags that select `mode` and `marker`, as a user would type them. Empty for `auto`.
std::string SelectionFlags(Mode mode, std::string_view marker);

}  // namespace tracegraph::schema
