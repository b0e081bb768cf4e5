// The part of a session that serves the program's probes and requests.
#include <algorithm>
#include <bit>

#include "inject/capture/session.h"
#include "schema/probes.h"

namespace tracegraph::inject {

using schema::ProbeKind;
using schema::ProbeRequest;

void Session::AddProbe(std::string_view text) {
  if (!records_) return;
  const std::optional<ProbeKind> kind = schema::KindOfProbe(text);
  const bool lasting = kind && schema::IsLasting(*kind);
  if (kind == ProbeKind::kBeginProbing) probing_ = true;
  if (lasting || probing_ || phase() == Phase::kRecording) probes_.Add(text, lasting);
  if (kind == ProbeKind::kEndWatch) probing_ = false;
  if (kind == ProbeKind::kCollective && rings_ != nullptr) {
    const std::scoped_lock lock(mutex_);
    last_collective_ = text;
  }
  if (kind == ProbeKind::kOutOfMemory || kind == ProbeKind::kNonFiniteLoss) {
    const std::scoped_lock lock(mutex_);
    OnFault(*kind);
  }
  if (kind != ProbeKind::kBeginProbing && kind != ProbeKind::kEndProbing && kind != ProbeKind::kEndWatch) return;
  const std::scoped_lock lock(mutex_);
  if (probing_) steps_.MarkOpenStepProbed();
  if (kind != ProbeKind::kBeginProbing && phase() >= Phase::kWriting) PostAppend();
}

uint64_t Session::Answer(std::string_view text, uint32_t tid) {
  const schema::StepChoice& choice = options_.choice;
  const bool counts = choice.mode == schema::Mode::kAuto ||
                      (choice.mode == schema::Mode::kBetween && choice.marker == schema::kProbeMarker);
  const auto next_word = [&text] {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
  };
  const std::optional<ProbeRequest> request = schema::ParseEnum<ProbeRequest>(next_word());
  uint64_t number = 0;
  if (request == ProbeRequest::kExit) {
    Exit();
  } else if (request == ProbeRequest::kBatch) {
    const std::scoped_lock lock(mutex_);
    steps_.DescribeOpenStep(text);
  } else if (request == ProbeRequest::kNumber) {
    const std::scoped_lock lock(mutex_);
    number = static_cast<uint64_t>(steps_.count());
  } else if (request == ProbeRequest::kBlock && options_.blocks) {
    BeginBlock(text);
  } else if (request == ProbeRequest::kEndBlock && options_.blocks) {
    if (!EndBlock(std::max<int64_t>(schema::ParseInteger(text).value_or(0), 0))) return schema::kAnswerSignature;
  } else if (request == ProbeRequest::kShare) {
    shared_times_ = std::bit_cast<schema::SharedStepTimes*>(schema::ParseInteger(text).value_or(0));
  } else if (request == ProbeRequest::kLater) {
    constexpr int64_t kFarthest = 1'000'000;
    const int64_t steps = std::clamp<int64_t>(schema::ParseInteger(next_word()).value_or(1), 0, kFarthest);
    if (schema::UsesRanges(choice.mode)) Postpone(steps, text);
  } else if (counts && request == ProbeRequest::kUpdates) {
    // A capture of steps cannot begin or end in the past, so steps reported after the fact do not count during one.
    const bool admitted = phase() >= Phase::kWriting || CurrentCapture()->is_timed();
    for (const int64_t now = Clock::Now(); !text.empty() && admitted;) {
      const int64_t age = std::clamp<int64_t>(schema::ParseInteger(next_word()).value_or(0), 0, now);
      BeginStep({now - age, tid, schema::kProbeMarker, kByRequest, 0, /*late=*/true});
    }
  } else if (counts && request && request != ProbeRequest::kState) {
    const Marker marker{Clock::Now(), tid, schema::kProbeMarker, kByRequest};
    if (request == ProbeRequest::kUpdate) {
      BeginStep(marker);
    } else if (request == ProbeRequest::kCancel) {
      CancelStep();
    } else {
      RestartByRequest(marker);
    }
  }
  const uint64_t answer = schema::kAnswerSignature | (number << schema::kAnswerNumberShift) |
                          (retake_planned_ || has_order_ ? uint64_t{schema::kAnswerAgain} : 0U);
  const Phase now = phase();
  if (now == Phase::kRecording) return answer | schema::kAnswerCaptured;
  if (now == Phase::kArmed) return answer | schema::kAnswerArmed;
  return now == Phase::kDormant ? answer : answer | schema::kAnswerDone;
}

}  // namespace tracegraph::inject
