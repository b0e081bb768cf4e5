// All that the analysis across ranks needs of one rank. It is small, so a digest can hold it.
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

// Any two clocks are taken to differ in rate by no more than this. No trace can prove it.
inline constexpr Nanos kDriftPpm = 100;
constexpr Nanos DriftOver(Nanos time) {
  return ((time < 0 ? -time : time) + (1'000'000 / kDriftPpm) - 1) / (1'000'000 / kDriftPpm);
}

enum class ClockState : uint8_t { kConsistent, kShifted, kOneSided, kContradictory, kUnbounded };
constexpr auto EnumNames(ClockState /*tag*/) {
  return schema::Names("consistent", "shifted", "one_sided", "contradictory", "unbounded");
}

// What must be added to a device's times, as they now stand, to get the host's, in the middle of the window.
struct DeviceClockFacts {
  int64_t device = 0;
  ClockState state{};
  Nanos shift = 0;  // Has been added already.
  std::optional<Nanos> low;
  std::optional<Nanos> high;
  std::string conflict;
};

// Time that something waited for a span's own code or for a kernel.
struct Activity {
  std::string path;
  std::string name;  // The span's, or the kernel's short name.
  Nanos time = 0;
};

// One rank's part in one collective.
struct RankCollective {
  schema::CollectiveKind kind{};
  std::string group;  // A communicator, or else the place of its stream among those that communicate.
  std::optional<int64_t> sequence;
  std::optional<int64_t> bytes;  // Of the whole buffer, unless `bytes_per_rank`.
  bool bytes_per_rank = false;
  std::optional<int64_t> group_size;
  std::optional<int64_t> root;
  Interval time;
  bool ended = true;
  bool on_host = false;  // Its times are the host's, not the device's.
  bool pairs = true;     // False for what only some ranks of the group take part in.
  bool proves = false;   // Its kind is certain and it moves data, so it orders events.
  std::string step_key;  // Tells its step on any rank, if the input numbers them.
  // Only if the chosen steps own it.
  std::optional<std::string> path;
  std::vector<Activity> lead_up;  // The largest of what it waited for, back to the collective before.
  // Only with the full trace.
  Id<struct DeviceOp> op;
};

// A span around a request and its answer, or around the work on it.
struct RequestSpan {
  std::string key;
  bool caller = false;
  Interval time;
};

struct RankFacts {
  Nanos centre() const { return window.start + (window.length() / 2); }

  int64_t rank = 0;
  std::string clock;  // Ranks with the same one, if not empty, share a host's clock.
  std::optional<int64_t> base_ns;
  Nanos resolution = 0;  // How far its times may have been rounded.
  Interval window;
  Nanos host_start = 0;
  std::optional<int64_t> device;  // The one that its collectives run on.
  std::vector<DeviceClockFacts> device_clocks;
  std::vector<RankCollective> parts;  // Of the whole trace, in the order of their launch.
  std::vector<Activity> tail;         // From the last collective of the chosen steps to their end.
  std::vector<RequestSpan> enclosures;
};

}  // namespace tracegraph
