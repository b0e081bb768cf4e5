// One rank, reduced to its step times, its totals and its facts. docs/ranks.md says what that can answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/stats.h"
#include "analyzer/trace/gaps.h"
#include "analyzer/trace/provenance.h"
#include "analyzer/trace/rank_facts.h"
#include "schema/selection.h"
#include "schema/vocabulary.h"

namespace tracegraph {

inline constexpr std::string_view kDigestSchema = "tracegraph/digest/1";

// Why these steps and no others.
enum class StepBasis : uint8_t { kFlag, kCapture, kConventionalName, kRepeatingRange, kNothingRepeats };
constexpr auto EnumNames(StepBasis /*tag*/) {
  return schema::Names("flag", "capture", "conventional_name", "repeating_range", "nothing_repeats");
}

// Each figure is the length of a union, clipped to the window. `compute`, `exposed_comm`, `exposed_copy` and `idle`
// sum to the window exactly. Any work on the device then counts, whichever step launched it.
struct DeviceBreakdown {
  int64_t rank = 0;
  int64_t device = 0;
  Nanos busy = 0;
  Nanos compute = 0;  // Kernels, fills and whole graphs.
  Nanos comm = 0;
  Nanos exposed_comm = 0;  // Not hidden by compute.
  Nanos copy = 0;
  Nanos exposed_copy = 0;  // Hidden by neither.
  Nanos idle = 0;
};

struct DigestedStep {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  std::optional<Interval> window;
};

struct DigestedTotal {
  std::string name;
  Stats time;
};

struct DigestedMemory {
  struct Peak {
    int64_t device = 0;
    int64_t bytes = 0;
  };
  bool of_tensors = false;
  std::vector<Peak> device_peaks;
  std::optional<int64_t> host_peak;
  int64_t outliving_bytes = 0;
  int64_t freed_older_bytes = 0;
};

struct Digest {
  std::vector<std::string> follow;  // The flags that choose the same steps on another rank.
  Provenance provenance;
  std::vector<std::string> gpus;
  bool device_tracing = false;
  schema::Mode mode{};
  std::string marker;
  StepBasis basis{};
  int64_t first = 0;  // Of the chosen steps.
  int64_t count = 0;
  std::vector<DigestedStep> steps;
  int64_t spans = 0;
  int64_t calls = 0;
  Stats copies;
  Stats fills;
  Stats graphs;
  std::vector<DigestedTotal> kernels;
  std::vector<DeviceBreakdown> devices;
  std::optional<DigestedMemory> memory;
  std::vector<Gap> gaps;
  RankFacts facts;
};

}  // namespace tracegraph
