#include "analyzer/read/chrome/track_roles.h"

#include <algorithm>
#include <map>
#include <optional>

#include "analyzer/base/format.h"
#include "analyzer/read/io/decimal.h"

namespace tracegraph::chrome {
namespace {

using enum TrackRole;

// The lines that XLA's profiler derives from a device's work. Of the first three, the first that is there stands for
// the work of a TPU.
constexpr auto kXlaLines =
    schema::Names("XLA Ops", "TensorFlow Ops", "XLA Modules", "Framework Ops", "Async XLA Ops", "Framework Name Scope",
                  "TensorFlow Name Scope", "Source code", "Launch Stats", "XLA TraceMe", "Host Offload Ops");
constexpr ptrdiff_t kXlaWorkLines = 3;
// Ascend's collectives are on tracks of their own, which are numbered apart from its streams.
constexpr int64_t kFirstAscendCollectiveStream = 1 << 20;

// The number that follows `label` in `text`.
std::optional<int64_t> NumberAfter(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" #", at + label.size()), text.size()));
  return ParseDecimal(text.substr(0, text.find_first_not_of("0123456789")), 0);
}

// The number in a whole name such as "GPU0" or "NPU 3".
std::optional<int64_t> DeviceNamed(std::string_view name) {
  for (const std::string_view kind : schema::Names("GPU", "NPU", "TPU", "XPU", "MLU", "MTIA")) {
    if (name.starts_with(kind) && name.find_first_not_of(" 0123456789", kind.size()) == std::string_view::npos)
      return NumberAfter(name, kind);
  }
  return std::nullopt;
}

// TensorFlow 1 has a process for each stream, one for all of them, and one for copies. Its host tracks are named
// after the GPU too.
std::optional<TrackUse> TensorFlowUse(const Process& process) {
  const std::string name = Lowered(process.name);
  const std::optional<int64_t> device = NumberAfter(name, "gpu:");
  if (!device || !name.ends_with(" compute")) return std::nullopt;
  if (!Holds(name, "/stream") && !Holds(name, "/memcpy")) return TrackUse();
  const std::optional<int64_t> stream = NumberAfter(name, "/stream:");
  return TrackUse{stream ? kWork : kAllWork, {*device, kUnknown, stream.value_or(kUnknown)}, "tensorflow"};
}

ptrdiff_t PlaceAmongXlaLines(const Track& track) {
  return std::ranges::find(kXlaLines, track.name) - kXlaLines.begin();
}

// `first_line` is the earliest of kXlaLines that the process has.
std::optional<TrackUse> XlaUse(const Process& process, const Track& track, ptrdiff_t first_line) {
  if (const std::optional<int64_t> gpu = NumberAfter(process.name, "device:GPU:"))
    return TrackUse{
        track.name.starts_with("Stream #") ? kWork : kRedrawn, {*gpu, kUnknown, NumberIn(track.tid)}, "jax"};
  const std::optional<int64_t> tpu = NumberAfter(process.name, "device:TPU:");
  if (!tpu) return std::nullopt;
  const ptrdiff_t line = PlaceAmongXlaLines(track);
  TrackRole role = line < std::ssize(kXlaLines) ? kRedrawn : kNotUnderstood;
  if (line == first_line && line < kXlaWorkLines) role = kWork;
  if (track.name == "Steps") role = kSteps;
  if (Holds(process.name, "SparseCore")) role = kNotUnderstood;
  return TrackUse{role, {*tpu, kUnknown, 0}, "jax"};
}

std::optional<TrackUse> AscendUse(const Process& process, const Track& track) {
  const int64_t device = DeviceNamed(process.labels).value_or(0);
  if (process.name == "Ascend Hardware") return TrackUse{kWork, {device, kUnknown, NumberIn(track.tid)}, "ascend"};
  if (process.name == "Overlap Analysis" || process.name == "Step Trace") return TrackUse{kRedrawn};
  if (process.name != "HCCL" && process.name != "Communication") return std::nullopt;
  // A group's track has whole collectives, and the "Plane" tracks have their parts.
  return TrackUse{track.name.starts_with("Plane") ? kRedrawn : kWork,
                  {device, kUnknown, kFirstAscendCollectiveStream + std::min(NumberIn(track.tid), kLargestTime)},
                  "ascend"};
}

// rpd and rocprof name a process "GPU0", and have a track for each queue.
TrackUse OtherUse(const Process& process, const Track& track) {
  if (const std::optional<int64_t> device = DeviceNamed(process.name); device && !process.is_device)
    return {kWork, {*device, kUnknown, NumberIn(track.tid)}};
  const bool of_device = process.is_device || DeviceNamed(process.labels) ||
                         (process.name.starts_with("/device:") && !process.name.starts_with("/device:CPU"));
  return {of_device ? kNotUnderstood : kHost};
}

}  // namespace

Column<Thread, TrackUse> UsesOfTracks(const Layout& layout) {
  Column<Process, ptrdiff_t> first_lines(layout.processes.size(), kXlaLines.size());
  for (const Track& track : layout.tracks)
    first_lines[track.process] = std::min(first_lines[track.process], PlaceAmongXlaLines(track));
  const bool ascend = std::ranges::count(layout.processes, "Ascend Hardware", &Process::name) > 0;
  Column<Thread, TrackUse> uses;
  for (const Track& track : layout.tracks) {
    const Process& process = layout.processes[track.process];
    std::optional<TrackUse> use = track.on_host ? TrackUse() : TensorFlowUse(process);
    if (!use) use = XlaUse(process, track, first_lines[track.process]);
    if (!use && ascend) use = AscendUse(process, track);
    uses.Add(use ? *use : OtherUse(process, track));
  }
  return uses;
}

}  // namespace tracegraph::chrome
