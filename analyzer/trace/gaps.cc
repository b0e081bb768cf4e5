#include "analyzer/trace/gaps.h"

#include <algorithm>
#include <utility>

#include "analyzer/base/format.h"

namespace tracegraph {

void Gaps::Add(const GapKind& kind, std::string message) {
  gaps_.push_back({std::string(kind.code), std::move(message), std::string(kind.advice), std::nullopt});
}

void Gaps::Count(const GapKind& kind, int64_t count, std::string_view noun, std::string_view rest) {
  if (count == 0) return;
  const bool takes_es = noun.ends_with("ch");
  Add(kind, fmt::format("{} {}", Counted(count, noun, takes_es ? std::string(noun) + "es" : ""), rest));
  gaps_.back().count = count;
}

bool Gaps::Has(const GapKind& kind) const { return std::ranges::find(gaps_, kind.code, &Gap::code) != gaps_.end(); }

std::string_view AdviceForCaptureGap(std::string_view code) {
  using enum schema::CaptureGap;
  const std::optional<schema::CaptureGap> known = schema::ParseEnum<schema::CaptureGap>(code);
  if (!known) return "";
  switch (*known) {
    case kNoDriver:
      return "run on a machine with a GPU to see device work";
    case kCudaNotInitialized:
      return "choose a later step, if the program uses a GPU";
    case kCuptiNotFound:
    case kCuptiUnsupported:
      return "install CUPTI for the program's CUDA version, or name it with --cupti";
    case kCuptiBusy:
      return "run without the other tool";
    case kCuptiFailed:
    case kCuptiError:
      return "run tracegraph doctor";
    case kDeviceWaitTimeout:
      return "raise --device-wait";
    case kNvtxLate:
    case kNvtxTaken:
      return "point NVTX_INJECTION64_PATH at the library too, or use tracegraph run";
    case kNotWarmedUp:
      return "choose a later step; the first traced work pays one-off costs";
    case kNotTypical:
      return "let the program run longer, or choose a later step with --step";
    case kCuptiClock:
    case kNoKernels:
      return "switch off any other profiler, and run tracegraph doctor";
    case kEmptyGraphs:
      return "if those graphs do hold kernels, CUPTI did not trace them: try another with --cupti";
    case kEventTracing:
      return "CUPTI 13 does not have this fault";
    case kNotTraced:
      return "tracegraph snap captures a step in full while the job runs";
    case kCaptureLimit:
      return "raise the factor of --on-slow";
  }
  return "";
}

void AddLoss(Gaps& gaps, std::string_view loss, int64_t count) {
  using enum schema::Loss;
  const std::optional<schema::Loss> known = schema::ParseEnum<schema::Loss>(loss);
  if (!known) {
    gaps.Count(gap::kOtherLoss, count, "item", "lost as " + Quote(loss));
    return;
  }
  switch (*known) {
    case kRanges:
      gaps.Count(gap::kDroppedRanges, count, "range", "dropped at the memory cap or the depth limit");
      break;
    case kProbes:
      gaps.Count(gap::kDroppedProbes, count, "probe", "dropped at the memory cap");
      break;
    case kUnmatchedPops:
      gaps.Count(gap::kUnmatchedPops, count, "pop", "had no open range to close");
      break;
    case kDeviceRecords:
      gaps.Count(gap::kDroppedDeviceRecords, count, "device record", "dropped at the memory cap");
      break;
    case kCuptiRecords:
      gaps.Count(gap::kCuptiDropped, count, "record", "dropped by CUPTI");
      break;
    case kUnreadableBuffers:
      gaps.Count(gap::kCuptiUnreadable, count, "CUPTI buffer", "could not be read to the end");
      break;
    case kUnreturnedBuffers:
      gaps.Count(gap::kCuptiConflict, count, "buffer", "never came back from CUPTI");
      break;
    case kForeignBuffers:
      gaps.Count(gap::kCuptiConflict, count, "buffer", "came from another user of CUPTI");
      break;
    case kMissedPops:
      gaps.Count(gap::kMissedPops, count, "step range",
                 "still open when the next of its name began, and taken to end there");
      break;
    case kNames:
      gaps.Count(gap::kDroppedNames, count, "registered string", "shortened or dropped at the memory cap");
      break;
    case kImplausibleCalls:
      gaps.Count(gap::kImplausibleCalls, count, "CUDA call",
                 "dropped, with the GPU work they launched, for times that are missing or from another clock");
      break;
    case kUpdateTimes:
      gaps.Count(gap::kDroppedUpdateTimes, count, "step time", "dropped at the memory cap");
      break;
  }
}

}  // namespace tracegraph
