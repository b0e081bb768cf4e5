// Evidence that is missing: a code, the reason, and how to get it. docs/gaps.md lists every code here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/dump.h"

namespace tracegraph {

struct GapKind {
  std::string_view code;
  std::string_view advice;
};

struct Gap {
  std::string code;
  std::string message;
  std::string advice;
  std::optional<int64_t> count;  // How many items are missing or unusable.
};

class Gaps {
 public:
  void Add(const GapKind& kind, std::string message);

  // Adds "COUNT NOUN(s) REST", unless the count is 0.
  void Count(const GapKind& kind, int64_t count, std::string_view noun, std::string_view rest);

  void Add(Gap gap) { gaps_.push_back(std::move(gap)); }
  bool Has(const GapKind& kind) const;
  const std::vector<Gap>& all() const { return gaps_; }

 private:
  std::vector<Gap> gaps_;
};

// The advice for a `gap` record that the capture library wrote. A code from a later release has none.
std::string_view AdviceForCaptureGap(std::string_view code);

// Adds the gap for one of the loss counters in a dump's seal record.
void AddLoss(Gaps& gaps, std::string_view loss, int64_t count);

namespace gap {

// Reading.
inline constexpr GapKind kTornTail{
    "torn_tail", "the captured step is complete; later step times are missing, and gradients and tensors may be too"};
inline constexpr GapKind kNoCleanExit{"no_clean_exit",
                                      "the captured step is complete; the last step times may be missing"};
inline constexpr GapKind kUnknownRecords{"unknown_records", "a later tracegraph may read them"};
inline constexpr GapKind kBrokenBlock{"broken_block", "the run's figures are those of the other steps"};
inline constexpr GapKind kGraphCapture{"graph_capture",
                                       "analyse a trace of the replays, with --graph-capture and this file"};
inline constexpr GapKind kUnmatchedGraphs{"unmatched_graphs", "record the capture of every graph that is replayed"};
inline constexpr GapKind kUnknownGpu{"unknown_gpu", "give its peaks with --peak-tflops and --peak-gbps"};
inline constexpr GapKind kNoShapes{"no_shapes",
                                   "record with record_shapes=True or --torch; for a CUDA graph, add --graph-capture"};
inline constexpr GapKind kOverPeak{
    "over_peak", "its data was in a cache, or it does less than its shapes say, as with a sliding window"};
inline constexpr GapKind kNoKernelMatches{"no_kernel_matches", "scale kernels by class, as in --scale class:gemm=0.5"};
inline constexpr GapKind kUnknownTensorCores{"unknown_tensor_cores",
                                             "use --scale class:gemm=FACTOR with a factor of your own"};
inline constexpr GapKind kSeveralRuns{"several_runs", "name one run's folder to choose another"};
inline constexpr GapKind kLoaderDumps{"loader_dumps", "to read such a file, give its path"};
inline constexpr GapKind kSkippedFiles{"skipped_files", "to read one of them, give its path"};
inline constexpr GapKind kUnrelatedRanks{"unrelated_ranks", "look at each alone, with --rank N"};
inline constexpr GapKind kMissingRanks{"missing_ranks", "put every rank's file in one folder"};
inline constexpr GapKind kRankLacksUpdate{"rank_lacks_update", "choose a step that every rank has"};

// Other tools' traces.
inline constexpr GapKind kBadRows{"bad_rows", "the other rows were read; export the file again to get these"};
inline constexpr GapKind kRepairedInput{"repaired_input", "names with invalid bytes may read differently"};
inline constexpr GapKind kSkippedEvents{"skipped_events", "only complete and begin/end events become spans"};
inline constexpr GapKind kUnknownTracks{"unknown_tracks", "the device may have been busier than shown"};
inline constexpr GapKind kRecordsLost{"records_lost",
                                      "record fewer steps, and let the profiler finish before the program exits"};
inline constexpr GapKind kRangesLost{"ranges_lost",
                                     "record fewer steps, and let the profiler finish before the program exits"};
inline constexpr GapKind kUnclosedFrames{"unclosed_frames", "their times are upper bounds"};
inline constexpr GapKind kImpossibleDuration{"impossible_duration",
                                             "the profiler's record is corrupt; its time is an upper bound"};
inline constexpr GapKind kEarlierWorkMissing{
    "earlier_work_missing", "the step is measured from when the GPU reached it; keep the step before it in the trace"};
inline constexpr GapKind kImplausibleTimes{"implausible_times",
                                           "bound the analysis with --range, or --whole --duration"};
inline constexpr GapKind kPrecisionLost{"precision_lost", "export in nanoseconds, or use the SQLite export"};
inline constexpr GapKind kRoundedSizes{"rounded_sizes", "export with -f csv:mem=B"};
inline constexpr GapKind kNamesCut{"names_cut", "export with -f csv"};
inline constexpr GapKind kEmptyReport{"empty_report",
                                      "nsys writes an empty file when it recorded nothing of that kind"};
inline constexpr GapKind kNoTimeline{"no_timeline", "add cuda_gpu_trace, cuda_api_trace and nvtx_pushpop_trace"};
inline constexpr GapKind kRangesMissing{"ranges_missing", "add nvtx_pushpop_trace"};
inline constexpr GapKind kUnknownProcess{"unknown_process", "use the SQLite export"};
inline constexpr GapKind kNsightTotals{"nsight_totals", "analyse the Nsight recording itself to split it into steps"};
inline constexpr GapKind kUnmatchedRanges{"unmatched_ranges", "query --kind nsight lists them"};
inline constexpr GapKind kNoReports{"no_reports", "add --nsight-dir"};
inline constexpr GapKind kCaptureFailed{"capture_failed", "what it recorded before failing is shown"};
inline constexpr GapKind kDeviceClockSeparate{"device_clock_separate", "add --nsight-dir for kernels"};
inline constexpr GapKind kNoFrames{"no_frames", "record with torch.profiler's with_stack=True"};
inline constexpr GapKind kNoSamples{"no_sources", "give --steps 20 both to tracegraph run and to this query"};
inline constexpr GapKind kNoSources{"no_sources",
                                    "capture with tracegraph run, or record with torch.profiler's with_stack=True"};
inline constexpr GapKind kNoDebugInfo{"no_debug_info", "build with -g, or in Rust with debug = \"line-tables-only\""};
inline constexpr GapKind kBinaryChanged{"binary_changed",
                                        "read the dump where the program is, before it is built again"};
inline constexpr GapKind kNoCompilations{"no_compilations", "add --torch, if the program uses torch.compile"};
inline constexpr GapKind kNoOperations{"no_operations", "add --torch, or record them with probes"};
inline constexpr GapKind kNoTensors{"no_tensors", "add --torch, or record them with probes"};
inline constexpr GapKind kNoGradients{"no_gradients", "add --torch, or record them with probes"};
inline constexpr GapKind kNoModules{"no_modules", "add --torch, or record with torch.profiler's with_stack=True"};
inline constexpr GapKind kNoParameters{"no_parameters", "add --torch, or record them with probes"};
inline constexpr GapKind kNoDataflow{"no_dataflow", "add --torch, or use emit_nvtx with record_shapes=True"};
inline constexpr GapKind kNoMemory{"no_memory_events", "switch on the profiler's memory tracking"};

// What the capture lost.
inline constexpr GapKind kDroppedRanges{"dropped_ranges", "raise --max-memory, or capture fewer steps"};
inline constexpr GapKind kDroppedDeviceRecords{"dropped_device_records", "raise --max-memory, or capture fewer steps"};
inline constexpr GapKind kDroppedUpdateTimes{"dropped_update_times", "raise --max-memory"};
inline constexpr GapKind kCuptiDropped{"cupti_dropped_records", "capture fewer steps"};
inline constexpr GapKind kCuptiUnreadable{"cupti_unreadable_buffers", "try another CUPTI with --cupti"};
inline constexpr GapKind kCuptiConflict{"cupti_conflict", "switch off torch.profiler or any other profiler"};
inline constexpr GapKind kUnmatchedPops{"unmatched_pops", "give each pop a push on the same thread and domain"};
inline constexpr GapKind kMissedPops{"missed_pops",
                                     "a push may lack its pop; if the two nest on purpose, rename the inner one"};
inline constexpr GapKind kDroppedNames{"dropped_names", "register fewer distinct strings, or raise --max-memory"};
inline constexpr GapKind kImplausibleCalls{"implausible_calls",
                                           "switch off any other profiler, and run tracegraph doctor"};
inline constexpr GapKind kOtherLoss{"other_loss", "a later tracegraph may explain it"};
inline constexpr GapKind kClockJump{"clock_jump", "capture again"};

// Probes.
inline constexpr GapKind kDroppedProbes{"dropped_probes", "raise --max-memory"};
inline constexpr GapKind kUnreadableProbes{"unreadable_probes", "the manual's page on probes gives their form"};
inline constexpr GapKind kNoProbedUpdate{"no_probed_update",
                                         "capture an earlier step, or let the program run two more"};
inline constexpr GapKind kCompiledModel{"compiled_model", "run with TORCHDYNAMO_DISABLE=1 to see inside it"};
inline constexpr GapKind kGraphedUpdate{"graphed_update", "to see inside it, capture a warm-up step with --step"};
inline constexpr GapKind kHookFailed{"hook_failed",
                                     "the program was not disturbed; what the hook records is incomplete"};
inline constexpr GapKind kNoCollectives{"no_collectives", "use --torch, which marks those of torch.distributed"};

// Replay.
inline constexpr GapKind kCannotReplay{"cannot_replay", "record launches, device work and their times together"};
inline constexpr GapKind kTooManyDevices{"too_many_devices", "the summary still has each GPU's idle time"};
inline constexpr GapKind kUnexplainedTime{"unexplained_time",
                                          "kernels may be missing, or another process may share the GPU"};
inline constexpr GapKind kInferredWaits{
    "inferred_waits", "tracegraph run, Nsight's SQLite export and PyTorch's cuda_sync events record them"};
inline constexpr GapKind kGraphLaunchCost{"graph_launch_cost",
                                          "query --kind steps compares the captured step with the others"};

// Clocks and ranks.
inline constexpr GapKind kDeviceClockShifted{"device_clock_shifted",
                                             "durations are unchanged; query --kind clocks has the bounds"};
inline constexpr GapKind kDeviceClockContradictory{"device_clock_contradictory",
                                                   "durations and attribution are still right; capture again"};
inline constexpr GapKind kCollectivesUnpaired{
    "collectives_unpaired",
    "capture with tracegraph run, which records sequence numbers, or match them with --pin RANK=SHIFT"};
inline constexpr GapKind kPairingInferred{"pairing_inferred",
                                          "tracegraph run records sequence numbers; --pin overrides the match"};
inline constexpr GapKind kRanksUnbounded{"ranks_unbounded",
                                         "an all-reduce or an all-gather in the recording would align their clocks"};
inline constexpr GapKind kRankClocksContradictory{"rank_clocks_contradictory",
                                                  "check that the files are from one run, and try --pin"};
inline constexpr GapKind kLateRankUnproved{
    "late_rank_unproved", "two barriers in a row within the recording would align the clocks more closely"};
inline constexpr GapKind kLateRankUnrecorded{"late_rank_unrecorded", "record two steps, and choose the second"};
inline constexpr GapKind kUnnamedCalls{"unnamed_calls", "digest the traces again"};
inline constexpr GapKind kDigest{"digest", "for spans, findings and replay, read the full traces; --rank N reads one"};

// The selected step.
inline constexpr GapKind kNoDeviceData{"no_device_data", "record with GPU tracing on"};
inline constexpr GapKind kNoSpans{"no_spans", "add NVTX ranges to see which code the time belongs to"};
inline constexpr GapKind kPartialUpdate{"partial_update", "choose an earlier step"};
inline constexpr GapKind kSpansCut{"spans_cut", "their times are lower bounds; record more steps to see them whole"};
inline constexpr GapKind kUntimedWork{"untimed_work", "raise --device-wait if they were still running"};
inline constexpr GapKind kWorkWithoutLaunch{"work_without_launch",
                                            "it was queued before the recording began, or its call was lost"};
inline constexpr GapKind kNoCalls{"no_calls", "add cuda_api_trace, or record with API calls traced"};
inline constexpr GapKind kLaunchWithoutWork{"launch_without_work", "record until the device has finished"};
inline constexpr GapKind kGraphWorkMissing{"graph_work_missing",
                                           "use the SQLite export, or record with --cuda-graph-trace=node"};
inline constexpr GapKind kDeviceClockSkew{"device_clock_skew",
                                          "attribution is unaffected; launch delays are uncertain"};
inline constexpr GapKind kNoAllocations{"no_allocations",
                                        "a caching allocator hides tensors from the driver; for PyTorch, add --torch"};

}  // namespace gap
}  // namespace tracegraph
