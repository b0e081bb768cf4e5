// The part of a session that serves the program's probes and requests.
#include <algorithm>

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
  if (kind != ProbeKind::kBeginProbing && kind != ProbeKind::kEndProbing && kind != ProbeKind::kEndWatch) return;
  const std::scoped_lock lock(mutex_);
  schedule_.SetProbing(probing_);
  if (kind != ProbeKind::kBeginProbing && phase() >= Phase::kWriting)
    worker_.Post([this] { AppendUpdates(std::nullopt); });
}

uint64_t Session::Answer(std::string_view text, uint32_t tid) {
  const schema::Selection& selection = options_.selection;
  const bool counts = selection.mode == schema::Mode::kAuto ||
                      (selection.mode == schema::Mode::kBetween && selection.marker == schema::kProbeMarker);
  const auto next_word = [&text] {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
  };
  const std::optional<ProbeRequest> request = schema::ParseEnum<ProbeRequest>(next_word());
  if (counts && request == ProbeRequest::kUpdates) {
    // A capture cannot begin or end in the past.
    for (const int64_t now = Clock::Now(); !text.empty() && phase() >= Phase::kWriting;) {
      const int64_t age = std::clamp<int64_t>(schema::ParseInteger(next_word()).value_or(0), 0, now);
      BeginUpdate({now - age, tid, schema::kProbeMarker, kByRequest});
    }
  } else if (counts && request && request != ProbeRequest::kState) {
    const Marker marker{Clock::Now(), tid, schema::kProbeMarker, kByRequest};
    Advance([&] {
      if (request == ProbeRequest::kCancel) return schedule_.Cancel();
      return request == ProbeRequest::kRestart ? schedule_.Restart(marker) : schedule_.Begin(marker);
    });
  }
  const Phase now = phase();
  if (now == Phase::kRecording) return schema::kAnswerSignature | schema::kAnswerCaptured;
  if (now == Phase::kArmed) return schema::kAnswerSignature | schema::kAnswerArmed;
  return now == Phase::kDormant ? schema::kAnswerSignature : schema::kAnswerSignature | schema::kAnswerDone;
}

}  // namespace tracegraph::inject
