#include "inject/capture/probe_log.h"

#include <unistd.h>

#include <utility>

#include "inject/capture/clock.h"
#include "inject/capture/tid.h"

namespace tracegraph::inject {

void WriteProbes(RecordWriter& out, const Probes& probes) {
  using schema::Field;
  for (const Probe& probe : probes) {
    out.Begin(schema::Kind::kProbe)
        .Put(Field::kTid, probe.tid)
        .PutTime(Field::kTimeNs, probe.time)
        .Put(Field::kText, probe.text)
        .End();
  }
}

void ProbeLog::Add(std::string_view text, bool lasting) {
  Probe probe{Clock::Now(), CurrentTid(), std::string(text)};
  const std::scoped_lock lock(mutex_);
  if (lasting && lasting_texts_.contains(text)) return;
  if (!budget_.Take(sizeof(Probe) + text.size())) {
    budget_.CountLoss(schema::Loss::kProbes);
    return;
  }
  (lasting ? lasting_ : waiting_).push_back(std::move(probe));
  if (lasting) lasting_texts_.insert(lasting_.back().text);
}

void ProbeLog::AddIfRoom(std::string_view text, bool lasting) {
  const auto size = static_cast<int64_t>(sizeof(Probe) + text.size());
  if (room_for_stacks_ < size || budget_.left() < size) return;
  room_for_stacks_ -= size;
  if (!lasting) waiting_stack_bytes_ += size;
  Add(text, lasting);
}

Probes ProbeLog::Lasting(size_t skipped) {
  const std::scoped_lock lock(mutex_);
  return {lasting_.begin() + static_cast<ptrdiff_t>(skipped), lasting_.end()};
}

Probes ProbeLog::TakeWaiting() {
  const std::scoped_lock lock(mutex_);
  room_for_stacks_ += waiting_stack_bytes_.exchange(0);
  for (const Probe& probe : waiting_) budget_.Give(sizeof(Probe) + probe.text.size());
  return std::exchange(waiting_, {});
}

}  // namespace tracegraph::inject
