// Everything that cross-rank analysis needs from one rank. It is small enough for a digest.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "schema/collective_names.h"

namespace tracegraph {

// The assumed limit on how much any two clocks differ in rate. A trace cannot verify it.
inline constexpr Nanos kDriftPpm = 100;
constexpr Nanos DriftOver(Nanos time) {
  return ((time < 0 ? -time : time) + (1'000'000 / kDriftPpm) - 1) / (1'000'000 / kDriftPpm);
}

enum class ClockState : uint8_t { kConsistent, kShifted, kOneSided, kContradictory, kUnbounded };
constexpr auto EnumNames(ClockState /*tag*/) {
  return schema::Names("consistent", "shifted", "one_sided", "contradictory", "unbounded");
}

// Bounds on the offset to add to a GPU's (already shifted) times to get CPU times, at the middle of the window.
struct DeviceClockFacts {
  int64_t device = 0;
  ClockState state{};
  Nanos shift = 0;  // Already added to the GPU's times.
  std::optional<Nanos> low;
  std::optional<Nanos> high;
  std::string conflict;
};

// Time spent waiting for a span's own code or for a kernel.
struct Activity {
  std::string path;
  std::string name;  // The span's name, or the kernel's short name.
  Nanos time = 0;
};

// One rank's part in one collective.
struct RankCollective {
  schema::CollectiveKind kind{};
  // The communicator or, if that is unknown, the stream's index among the streams that run collectives.
  std::string group;
  std::optional<int64_t> sequence;
  std::optional<int64_t> bytes;  // The size of the whole buffer, or one rank's share if `bytes_per_rank`.
  bool bytes_per_rank = false;
  std::optional<int64_t> group_size;
  std::optional<int64_t> root;
  Interval time;
  bool ended = true;
  bool on_host = false;  // `time` was measured on the CPU, not on the GPU.
  bool pairs = true;     // False if only some ranks of the group take part, as in send and recv.
  bool proves = false;   // The kind is certain and data moves, so the collective orders events across ranks.
  std::string step_key;  // Identifies the step on every rank, if the input numbers its steps.
  // `path` and `lead_up` are set only for collectives in the chosen steps.
  std::optional<std::string> path;
  std::vector<Activity> lead_up;  // The largest activities that the collective waited for since the previous one.
  // Set only with a full trace, not in a digest.
  Id<struct DeviceOp> op;
};

// A span around a request to another rank and its answer, or around that rank's work on the request.
struct RequestSpan {
  std::string key;
  bool caller = false;
  Interval time;
};

struct RankFacts {
  Nanos centre() const { return window.start + (window.length() / 2); }

  int64_t rank = 0;
  std::string clock;  // Ranks with the same non-empty name share a CPU clock.
  std::optional<int64_t> base_ns;
  Nanos resolution = 0;  // How far the trace's times may have been rounded.
  Interval window;
  Nanos host_start = 0;
  std::optional<int64_t> device;  // The GPU that the rank's collectives run on.
  std::vector<DeviceClockFacts> device_clocks;
  std::vector<RankCollective> parts;  // All collectives of the trace, in launch order.
  std::vector<Activity> tail;         // What the end of the chosen steps waited for since their last collective.
  std::vector<RequestSpan> enclosures;
};

}  // namespace tracegraph
