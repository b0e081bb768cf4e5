#include "inject/capture/probe_log.h"

#include <unistd.h>

#include <utility>

#include "inject/capture/clock.h"

namespace tracegraph::inject {

void ProbeLog::Add(std::string_view text, bool lasting) {
  Probe probe{Clock::Now(), static_cast<uint32_t>(gettid()), std::string(text)};
  const std::scoped_lock lock(mutex_);
  if (lasting && lasting_.contains(probe.text)) return;
  if (!budget_.Take((lasting ? 2 : 1) * (sizeof(Probe) + text.size()))) {
    budget_.CountLoss(schema::Loss::kProbes);
    return;
  }
  if (lasting) lasting_.try_emplace(probe.text, std::ssize(lasting_), probe.tid);
  waiting_.push_back(std::move(probe));
}

void ProbeLog::AddIfRoom(std::string_view text, bool lasting) {
  const auto size = static_cast<int64_t>((lasting ? 2 : 1) * (sizeof(Probe) + text.size()));
  if (room_for_stacks_.fetch_sub(size) >= size && budget_.left() >= size) Add(text, lasting);
}

bool ProbeLog::empty() {
  const std::scoped_lock lock(mutex_);
  return waiting_.empty();
}

void ProbeLog::StartAgain() {
  const int64_t now = Clock::Now();
  const std::scoped_lock lock(mutex_);
  for (const Probe& probe : waiting_) budget_.Give(sizeof(Probe) + probe.text.size());
  waiting_.assign(lasting_.size(), {});
  for (const auto& [text, origin] : lasting_) {
    waiting_[static_cast<size_t>(origin.first)] = {now, origin.second, text};
    budget_.Charge(sizeof(Probe) + text.size());
  }
}

void ProbeLog::Write(RecordWriter& out) {
  using schema::Field;
  std::deque<Probe> probes;
  {
    const std::scoped_lock lock(mutex_);
    probes.swap(waiting_);
  }
  for (const Probe& probe : probes) {
    out.Begin(schema::Kind::kProbe)
        .Put(Field::kTid, probe.tid)
        .PutTime(Field::kTimeNs, probe.time)
        .Put(Field::kText, probe.text)
        .End();
    budget_.Give(sizeof(Probe) + probe.text.size());
  }
}

}  // namespace tracegraph::inject
