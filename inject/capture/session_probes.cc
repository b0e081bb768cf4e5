// The part of a session that serves the program's probes and requests.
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
  if (const std::optional<ProbeRequest> request = schema::ParseEnum<ProbeRequest>(text);
      counts && request && request != ProbeRequest::kState) {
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
