#include "inject/watch/watchdog.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <thread>

#include "inject/capture/worker.h"
#include "inject/stacks/stack_probes.h"

namespace tracegraph::inject {
namespace {

// A step has overrun once it has taken half as long again as the median, and at least this much longer.
constexpr int64_t kLeastOverrunNs = 10'000'000;
constexpr int64_t kOverrunWithoutMedianNs = 10'000'000'000;
// The pause between samples is this part of the step so far. An hour's wait then takes about 130 samples.
constexpr int64_t kPauseOneIn = 10;
constexpr int64_t kShortestPauseNs = 5'000'000;
// Waking at each step's deadline costs a job of short steps some processor time. So the watchdog does that only for a
// while after the start, when one slow step may be all that there is, and after each stall. Otherwise it dozes, and may
// miss the start of a stall.
constexpr int64_t kAlertAtStartNs = 20'000'000'000;
constexpr int64_t kAlertAfterStallNs = 60'000'000'000;
constexpr int64_t kLeastStallNs = 50'000'000;
constexpr int64_t kDozeNs = 250'000'000;
constexpr int64_t kLongestAlertSleepNs = 50'000'000;  // The step may end meanwhile, and the median may change.
constexpr size_t kMostWaitingSamples = 1024;
constexpr int64_t kStepsKeptForAStack = 8;  // After these, only a step that is clearly slower is kept.
constexpr size_t kStacksKeptForAStep = 8;

int64_t OverrunAfter(int64_t median) {
  return median == 0 ? kOverrunWithoutMedianNs : median + std::max(median / 2, kLeastOverrunNs);
}

}  // namespace

void Watchdog::Start() {
  if (started_.exchange(true)) return;
  alert_until_ = Clock::Now() + kAlertAtStartNs;
  StartThread([this] { Run(); });
}

void Watchdog::Run() {
  int64_t sampled_until = 0;
  while (!sampler_.closing()) {
    const RunningStep step = open_step_();
    const int64_t now = Clock::Now();
    const int64_t overrun_at = (step.start == 0 || step.recorded ? now : step.start) + OverrunAfter(step.median);
    const int64_t pause = std::max((sampled_until - step.start) / kPauseOneIn, kShortestPauseNs);
    const int64_t due = sampled_until >= overrun_at ? sampled_until + pause : overrun_at;
    if (now < due) {
      const bool alert = now < alert_until_ || now >= overrun_at;
      std::this_thread::sleep_for(
          std::chrono::nanoseconds(alert ? std::min(due - now, kLongestAlertSleepNs) : kDozeNs));
      continue;
    }
    on_overrun_();
    const int64_t from = sampled_until >= overrun_at ? sampled_until : now;
    // The sample is kept while the GIL is held, so that the step cannot end before it is there.
    sampler_.SampleOnce(step.tid, [&](std::vector<ThreadSample> threads) {
      const std::scoped_lock lock(mutex_);
      threads_ = std::move(threads);
      threads_at_ = Clock::Now();
      const auto own = std::ranges::find(threads_, step.tid, &ThreadSample::tid);
      if (own == threads_.end()) return;
      if (samples_.size() == kMostWaitingSamples) samples_.pop_front();
      samples_.push_back({{from, threads_at_}, own->stack, own->state});
      has_samples_ = true;
    });
    sampled_until = Clock::Now();
  }
}

void Watchdog::Explain(const StepTimes& step, int64_t median, bool wanted) {
  if (median > 0 && step.length() - median >= std::max(median, kLeastStallNs))
    alert_until_ = step.host.end + kAlertAfterStallNs;
  if (!has_samples_.load(std::memory_order_relaxed)) return;
  using Place = std::pair<uint64_t, schema::ThreadState>;
  const std::scoped_lock lock(mutex_);
  std::map<Place, int64_t> times;
  for (; !samples_.empty() && samples_.front().time.start < step.host.end; samples_.pop_front()) {
    const Sample& sample = samples_.front();
    if (step.host.Contains(sample.time.start) && sample.time.end <= step.host.end)
      times[{sample.stack, sample.state}] += sample.time.end - sample.time.start;
  }
  has_samples_ = !samples_.empty();
  std::vector<std::pair<Place, int64_t>> places(times.begin(), times.end());
  std::ranges::sort(places, {}, [](const auto& place) { return -place.second; });
  if (places.empty() || median == 0 || step.length() < 2 * median) return;

  Kept& kept = kept_[places.front().first.first];
  if (!wanted && kept.count >= kStepsKeptForAStack && step.length() < kept.longest + (kept.longest / 4)) return;
  kept = {kept.count + 1, std::max(kept.longest, step.length())};
  for (const auto& [place, time] : places | std::views::take(kStacksKeptForAStep)) {
    ProbeText(schema::ProbeKind::kSlowStep)
        .Put("step", static_cast<uint64_t>(step.number))
        .Put("stack", place.first)
        .Put("state", schema::NameOf(place.second))
        .Put("duration_ns", static_cast<uint64_t>(time))
        .SendTo(probes_);
  }
}

std::vector<ThreadSample> Watchdog::ThreadsSince(int64_t time) {
  const std::scoped_lock lock(mutex_);
  return threads_at_ > time ? threads_ : std::vector<ThreadSample>();
}

}  // namespace tracegraph::inject
