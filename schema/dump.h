// The dump's record kinds and field names. json/dump.json gives their types and meanings.
#pragma once

#include <cstdint>
#include <string_view>

#include "schema/enum_names.h"

namespace tracegraph::schema {

inline constexpr std::string_view kDumpSchema = "tracegraph/dump/1";
inline constexpr std::string_view kDumpSchemaFamily = "tracegraph/dump/";
inline constexpr std::string_view kDumpSuffix = ".tracegraph.jsonl";

enum class Kind : uint8_t {
  kSpan,
  kName,
  kCall,
  kKernel,
  kCopy,
  kFill,
  kSync,
  kEventRecord,
  kMark,
  kAlloc,
  kFree,
  kPool,
  kOverhead,
  kUpdate,
  kThread,
  kDevice,
  kContext,
  kStream,
  kClock,
  kGap,
  kHeader,
  kSeal,
  kEnd,
  kProbe,
  kUpdateBlock
};
constexpr auto EnumNames(Kind /*tag*/) {
  return Names("span", "name", "call", "kernel", "copy", "fill", "sync", "event_record", "mark", "alloc", "free",
               "pool", "overhead", "update", "thread", "device", "context", "stream", "clock", "gap", "header", "seal",
               "end", "probe", "update_block");
}

// Fields of every record but the header.
enum class Field : uint8_t {
  kKind,
  kId,
  kParent,
  kTid,
  kEndTid,
  kName,
  kDomain,
  kText,
  kStartNs,
  kEndNs,
  kTimeNs,
  kRawNs,
  kCut,
  kAttrs,
  kApi,
  kCorrelation,
  kResult,
  kUntimed,
  kDevice,
  kContext,
  kStream,
  kGrid,
  kBlock,
  kRegisters,
  kSharedBytes,
  kGraph,
  kGraphNode,
  kCapturedIn,
  kBytes,
  kDirection,
  kSource,
  kDestination,
  kSourceDevice,
  kDestinationDevice,
  kCopies,
  kAsync,
  kMemory,
  kType,
  kEvent,
  kEventSync,
  kAddress,
  kPool,
  kPoolBytes,
  kPoolUsedBytes,
  kAction,
  kMultiprocessors,
  kComputeCapability,
  kUuid,
  kNullStream,
  kPriority,
  kNumber,
  kState,
  kCode,
  kRecords,
  kLosses,
  kReason,
  kStepKind,
  kRequests,
  kTokens,
  kSamples,
  kChores,
  kLastNumber,
  kCount,
  kTotalNs,
  kBuckets
};
constexpr auto EnumNames(Field /*tag*/) {
  return Names("kind", "id", "parent", "tid", "end_tid", "name", "domain", "text", "start_ns", "end_ns", "time_ns",
               "raw_ns", "cut", "attrs", "api", "correlation", "result", "untimed", "device", "context", "stream",
               "grid", "block", "registers", "shared_bytes", "graph", "graph_node", "captured_in", "bytes", "direction",
               "source", "destination", "source_device", "destination_device", "copies", "async", "memory", "type",
               "event", "event_sync", "address", "pool", "pool_bytes", "pool_used_bytes", "action", "multiprocessors",
               "compute_capability", "uuid", "null_stream", "priority", "number", "state", "code", "records", "losses",
               "reason", "step_kind", "requests", "tokens", "samples", "chores", "last_number", "count", "total_ns",
               "buckets");
}

enum class HeaderField : uint8_t {
  kKind,
  kSchema,
  kTracegraphVersion,
  kBaseNs,
  kClock,
  kTime,
  kCommand,
  kTags,
  kHost,
  kBootId,
  kPid,
  kJob,
  kRank,
  kLocalRank,
  kWorldSize,
  kCores,
  kThreads,
  kBusyThreads,
  kDriverVersion,
  kCudaVersion,
  kCuptiVersion,
  kCuptiPath,
  kDeviceTracing,
  kSimulated,
  kMode,
  kMarker,
  kWarmupUpdates,
  kAfterNs,
  kStartNs,
  kEndNs,
  kLoader,
  kFixedWindow
};
constexpr auto EnumNames(HeaderField /*tag*/) {
  return Names("kind", "schema", "tracegraph_version", "base_ns", "clock", "time", "command", "tags", "host", "boot_id",
               "pid", "job", "rank", "local_rank", "world_size", "cores", "threads", "busy_threads", "driver_version",
               "cuda_version", "cupti_version", "cupti_path", "device_tracing", "simulated", "mode", "marker",
               "warmup_updates", "after_ns", "start_ns", "end_ns", "loader", "fixed_window");
}

// What a seal's `losses` counts.
enum class Loss : uint8_t {
  kRanges,
  kUnmatchedPops,
  kDeviceRecords,
  kCuptiRecords,
  kUnreadableBuffers,
  kUnreturnedBuffers,
  kForeignBuffers,
  kUpdateTimes,
  kProbes,
  kMissedPops,
  kNames,
  kImplausibleCalls
};
constexpr auto EnumNames(Loss /*tag*/) {
  return Names("ranges", "unmatched_pops", "device_records", "cupti_records", "unreadable_buffers",
               "unreturned_buffers", "foreign_buffers", "update_times", "probes", "missed_pops", "names",
               "implausible_calls");
}

// Codes of the `gap` records that the library writes.
enum class CaptureGap : uint8_t {
  kNoDriver,
  kCudaNotInitialized,
  kCuptiNotFound,
  kCuptiUnsupported,
  kCuptiBusy,
  kCuptiFailed,
  kCuptiError,
  kDeviceWaitTimeout,
  kNvtxLate,
  kNvtxTaken,
  kNotWarmedUp,
  kNotTypical,
  kCuptiClock,
  kNoKernels,
  kEmptyGraphs,
  kEventTracing,
  kNotTraced,
  kCaptureLimit
};
constexpr auto EnumNames(CaptureGap /*tag*/) {
  return Names("no_driver", "cuda_not_initialized", "cupti_not_found", "cupti_unsupported", "cupti_busy",
               "cupti_failed", "cupti_error", "device_wait_timeout", "nvtx_late", "nvtx_taken", "not_warmed_up",
               "not_typical", "cupti_clock", "no_kernels", "empty_graphs", "event_tracing", "not_traced",
               "capture_limit");
}

enum class EndReason : uint8_t { kExit, kStopAfter, kComplete };
constexpr auto EnumNames(EndReason /*tag*/) { return Names("exit", "stop_after", "complete"); }

}  // namespace tracegraph::schema
