// How probes travel over NVTX. docs/probes.md gives the form; tracegraph/probe.h and the Python package write it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/enum_names.h"

namespace tracegraph::schema {

inline constexpr std::string_view kProbeDomain = "tracegraph";

// A probe is a mark in that domain: its kind, a space, and a JSON object.
enum class ProbeKind : uint8_t {
  kTag,
  kGap,
  kModule,
  kParameter,
  kBeginProbing,
  kEndProbing,
  kEndWatch,
  kPhase,
  kTensor,
  kOperation,
  kGradient,
  kStatistics,
  kAlloc,
  kFree,
  kAllocator,
  kCollective,
  kCollectiveEnd,
  kLink,
};
constexpr auto EnumNames(ProbeKind /*tag*/) {
  return Names("tag", "gap", "module", "parameter", "begin_probing", "end_probing", "end_watch", "phase", "tensor",
               "operation", "gradient", "statistics", "alloc", "free", "allocator", "collective", "collective_end",
               "link");
}

inline std::optional<ProbeKind> KindOfProbe(std::string_view text) {
  return ParseEnum<ProbeKind>(text.substr(0, text.find(' ')));
}

// These describe the program, not a moment of it, and are kept whenever they come.
constexpr bool IsLasting(ProbeKind kind) { return kind <= ProbeKind::kParameter; }

// A request is the text of a range that is started in that domain. The range's id is the answer.
enum class ProbeRequest : uint8_t { kState, kUpdate, kUpdates, kRestart, kCancel, kLater, kExit, kBatch };
constexpr auto EnumNames(ProbeRequest /*tag*/) {
  return Names("state", "update", "updates", "restart", "cancel", "later", "exit", "batch");
}

// This request names spans, one a line, for the nodes that the thread captures into a CUDA graph from then on.
inline constexpr std::string_view kWithinRequest = "within ";

// In an answer's top 16 bits. Any other tool's ids lack it.
inline constexpr uint64_t kAnswerSignature = uint64_t{0x7467} << 48U;
enum AnswerBit : uint8_t { kAnswerCaptured = 1, kAnswerArmed = 2, kAnswerDone = 4, kAnswerAgain = 8 };

// What such steps are called in a dump.
inline constexpr std::string_view kProbeMarker = "tracegraph:update";

}  // namespace tracegraph::schema
