// How probes travel over NVTX. docs/probes.md gives the form; tracegraph/probe.h and the Python package write it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/api_names.h"
#include "schema/enum_names.h"

namespace tracegraph::schema {

inline constexpr std::string_view kProbeDomain = "tracegraph";

// A probe is a mark in that domain: its kind, a space, and a JSON object.
enum class ProbeKind : uint8_t {
  kTag,
  kGap,
  kModule,
  kParameter,
  kTrained,
  kStack,
  kCompilation,
  kGraphBreak,
  kSlowStep,
  kOutOfMemory,
  kNonFiniteLoss,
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
  kSample,
  kSampling,
  kCaller,
  kOverhead,
  kStuck,
};
constexpr auto EnumNames(ProbeKind /*tag*/) {
  return Names("tag", "gap", "module", "parameter", "trained", "stack", "compilation", "graph_break", "slow_step",
               "out_of_memory", "non_finite_loss", "begin_probing", "end_probing", "end_watch", "phase", "tensor",
               "operation", "gradient", "statistics", "alloc", "free", "allocator", "collective", "collective_end",
               "link", "sample", "sampling", "caller", "overhead", "stuck");
}

inline std::optional<ProbeKind> KindOfProbe(std::string_view text) {
  return ParseEnum<ProbeKind>(text.substr(0, text.find(' ')));
}

// These describe the program, not a moment of it, and are kept whenever they come.
constexpr bool IsLasting(ProbeKind kind) { return kind <= ProbeKind::kNonFiniteLoss; }

// The ids of the stacks that the capture library records start here. Lower ones are the program's.
inline constexpr uint64_t kFirstLibraryStack = uint64_t{1} << 32U;

// The shortest time between two samples of a Python program's stacks.
inline constexpr int64_t kSamplePeriodNs = 3'000'000;

// What a sampled thread was doing. kWaiting is a wait for a lock, a queue or another thread.
enum class ThreadState : uint8_t { kUnknown, kRunning, kSleeping, kIo, kWaiting, kGc };
constexpr auto EnumNames(ThreadState /*tag*/) { return Names("unknown", "running", "sleeping", "io", "waiting", "gc"); }

// What a `caller` probe gives the stack of. kCopy is a memcpy whose direction is not known.
enum class CallerOf : uint8_t { kRange, kLaunch, kSync, kCopy, kUpload, kDownload, kAllocation };
constexpr auto EnumNames(CallerOf /*tag*/) {
  return Names("range", "launch", "sync", "copy", "upload", "download", "allocation");
}

constexpr std::optional<CallerOf> CallerOfRole(ApiRole role) {
  if (AlwaysRunsWork(role)) return CallerOf::kLaunch;
  if (WaitsForDevice(role)) return CallerOf::kSync;
  if (role == ApiRole::kCopy || role == ApiRole::kBlockingCopy) return CallerOf::kCopy;
  return role == ApiRole::kAllocate || role == ApiRole::kFree ? std::optional(CallerOf::kAllocation) : std::nullopt;
}

// A request is the text of a range that is started in that domain. The range's id is the answer.
enum class ProbeRequest : uint8_t {
  kState,
  kUpdate,
  kUpdates,
  kRestart,
  kCancel,
  kLater,
  kExit,
  kBatch,
  kNumber,
  kShare,
  kBlock,
  kEndBlock
};
constexpr auto EnumNames(ProbeRequest /*tag*/) {
  return Names("state", "update", "updates", "restart", "cancel", "later", "exit", "batch", "number", "share", "block",
               "end_block");
}

// This request names spans, one a line, for the nodes that the thread captures into a CUDA graph from then on.
inline constexpr std::string_view kWithinRequest = "within ";

// In an answer's top 16 bits. Any other tool's ids lack it.
inline constexpr uint64_t kAnswerSignature = uint64_t{0x7467} << 48U;
enum AnswerBit : uint8_t { kAnswerCaptured = 1, kAnswerArmed = 2, kAnswerDone = 4, kAnswerAgain = 8 };
// The answer to `number` has the open step's number from this bit up.
inline constexpr unsigned kAnswerNumberShift = 8;

// The memory whose address a `share` request gives. A program that reports its steps late, with `updates`, keeps it for
// as long as the process lives. Times are on CLOCK_MONOTONIC.
struct SharedStepTimes {
  int64_t began;       // Written by the program: when the open step began, if it has not been reported yet.
  int64_t report_due;  // When the program is to report next. The library sets it to 0 when it cannot wait.
};

// What such steps are called in a dump.
inline constexpr std::string_view kProbeMarker = "tracegraph:update";

}  // namespace tracegraph::schema
