// The words that dumps and outputs use for states and kinds of things. A spelling never changes once released.
#pragma once

#include <array>
#include <cstdint>

#include "schema/enum_names.h"

namespace tracegraph::schema {

// `armed`, `captured`, `probed` and `after` steps were slowed by the capture. A `partial` one has no end marker.
enum class StepState : uint8_t { kWarmup, kClean, kArmed, kCaptured, kProbed, kAfter, kPartial };
constexpr auto EnumNames(StepState /*tag*/) {
  return Names("warmup", "clean", "armed", "captured", "probed", "after", "partial");
}

enum class MemoryKind : uint8_t {
  kUnknown,
  kPageable,
  kPinned,
  kDevice,
  kArray,
  kManaged,
  kDeviceStatic,
  kManagedStatic
};
constexpr auto EnumNames(MemoryKind /*tag*/) {
  return Names("unknown", "pageable", "pinned", "device", "array", "managed", "device_static", "managed_static");
}

// CUDA arrays count as device memory.
enum class CopyDirection : uint8_t {
  kUnknown,
  kHostToDevice,
  kDeviceToHost,
  kDeviceToDevice,
  kHostToHost,
  kPeerToPeer
};
constexpr auto EnumNames(CopyDirection /*tag*/) {
  return Names("unknown", "host_to_device", "device_to_host", "device_to_device", "host_to_host", "peer_to_peer");
}

// What a synchronisation waits for. `stream_wait_event` holds up a stream; the others hold up the host.
enum class SyncType : uint8_t { kUnknown, kEvent, kStreamWaitEvent, kStream, kContext };
constexpr auto EnumNames(SyncType /*tag*/) {
  return Names("unknown", "event", "stream_wait_event", "stream", "context");
}

// `null` is the legacy default stream, which `blocking` streams implicitly wait for.
enum class StreamType : uint8_t { kUnknown, kBlocking, kNonBlocking, kNull };
constexpr auto EnumNames(StreamType /*tag*/) { return Names("unknown", "blocking", "non_blocking", "null"); }

enum class PoolAction : uint8_t { kUnknown, kCreated, kDestroyed, kTrimmed };
constexpr auto EnumNames(PoolAction /*tag*/) { return Names("unknown", "created", "destroyed", "trimmed"); }

enum class OverheadType : uint8_t {
  kUnknown,
  kCompilation,
  kBufferFlush,
  kInstrumentation,
  kResource,
  kModuleLoading,
  kLazyFunctionLoading,
  kCommandBufferFull,
  kBufferRequest,
  kUnifiedMemoryInit
};
constexpr auto EnumNames(OverheadType /*tag*/) {
  return Names("unknown", "compilation", "buffer_flush", "instrumentation", "resource", "module_loading",
               "lazy_function_loading", "command_buffer_full", "buffer_request", "unified_memory_init");
}

enum class Api : uint8_t { kRuntime, kDriver };
constexpr auto EnumNames(Api /*tag*/) { return Names("runtime", "driver"); }

// Why a device operation's times cannot be used.
enum class Untimed : uint8_t { kNo, kMissing, kReversed, kImplausible };
constexpr auto EnumNames(Untimed /*tag*/) { return Names("no", "missing", "reversed", "implausible"); }

// Which ends of a span lie outside the recording. The time given for such an end is only a bound.
enum class Cut : uint8_t { kNone, kStart, kEnd, kBoth };
constexpr auto EnumNames(Cut /*tag*/) { return Names("none", "start", "end", "both"); }

// MemoryKind, SyncType, StreamType and PoolAction list CUPTI's values in CUPTI's order.
template <typename Enum>
constexpr Enum FromNumber(int64_t number) {
  return number >= 0 && number < std::ssize(kNamesOf<Enum>) ? static_cast<Enum>(number) : Enum::kUnknown;
}

// From CUPTI's copy kind, which Nsight Systems keeps.
constexpr CopyDirection DirectionOfCopyKind(int64_t kind) {
  using enum CopyDirection;
  constexpr std::array kDirections = {kUnknown,        kHostToDevice,   kDeviceToHost,   kHostToDevice,
                                      kDeviceToHost,   kDeviceToDevice, kDeviceToDevice, kDeviceToDevice,
                                      kDeviceToDevice, kHostToHost,     kPeerToPeer};
  return kind >= 0 && kind < std::ssize(kDirections) ? kDirections[static_cast<size_t>(kind)] : kUnknown;
}

}  // namespace tracegraph::schema
