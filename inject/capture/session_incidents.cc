// The part of a session that reacts to slow steps, a step that never ends, and faults that the program reports.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "inject/capture/descriptors.h"
#include "inject/capture/message.h"
#include "inject/capture/session.h"
#include "inject/stacks/stack_probes.h"
#include "inject/watch/write_recent.h"

namespace tracegraph::inject {
namespace {

using schema::StepState;

std::shared_ptr<Order> OrderFor(Order::Cause cause, std::string_view folder, std::optional<int64_t> first_step = {},
                                int64_t steps = 1) {
  auto order = std::make_shared<Order>();
  order->cause = cause;
  order->folder = folder;
  order->first_step = first_step;
  order->steps = steps;
  return order;
}

std::string LimitMessage(int64_t step) {
  using Policy = SlowStepPolicy;
  return "step " + std::to_string(step) + " was slow and was not written: --on-slow writes " +
         std::to_string(Policy::kMostAtOnce) + " steps at once, then one a minute, and " +
         std::to_string(Policy::kMostWritten) + " in all, besides any that is twice as slow as those";
}

}  // namespace

void Session::StartWatchdog() {
  sampler_.Prepare(/*may_run_python=*/schema::UsesRanges(options_.choice.mode));
  if (sampler_.may_sample()) watchdog_.Start();
}

RunningStep Session::FindRunningStep() const {
  RunningStep step{.number = steps_.count(), .median = pace_.LongestMedian()};
  if (!steps_.open()) return step;
  step.start = steps_.open()->host.start;
  step.tid = steps_.open()->tid;
  step.recorded = phase_ == Phase::kRecording;
  if (schema::SharedStepTimes* shared = shared_times_) {
    const int64_t began = std::atomic_ref(shared->began).load(std::memory_order_relaxed);
    if (began != 0) step.start = std::max(step.start, Clock::Now() - (ReadClock(CLOCK_MONOTONIC) - began));
  }
  return step;
}

void Session::WatchStep(const StepTimes& step) {
  const int64_t median = pace_.Median(step.work.kind);
  pace_.Add(step);
  ForgetStuckStep();
  const bool undisturbed =
      (step.state == StepState::kClean || step.state == StepState::kAfter) && !FollowsNonFiniteLoss(step);
  const bool slow = undisturbed && slow_policy_ && slow_policy_->IsSlow(step, median);
  const SlowStepPolicy::Decision decision = slow ? slow_policy_->Decide(step) : SlowStepPolicy::Decision();
  watchdog_.Explain(step, undisturbed ? median : 0, /*wanted=*/decision.write);
  if (decision.write) PostSlowStep(step, median);
  if (decision.persists) Enqueue(OrderFor(Order::Cause::kSlowStep, schema::kSlowFolder));
  if (const std::optional<int64_t> next = decision.next_slow_step)
    Enqueue(OrderFor(Order::Cause::kSlowStep, schema::kSlowFolder, *next - 1, 2));
  if (!decision.met_limit) return;
  const std::string text = LimitMessage(step.number);
  ProbeText(schema::ProbeKind::kGap)
      .Put("code", schema::NameOf(schema::CaptureGap::kCaptureLimit))
      .Put("text", text)
      .SendTo(probes_);
  worker_.Post([text] { Tell(text); });
}

// The dump goes back to the latest typical step, which is usually the one just before.
void Session::PostSlowStep(const StepTimes& step, int64_t median) {
  std::vector<StepTimes> steps = pace_.Latest(Pace::kRecentSteps);
  auto first = steps.end() - 2;  // A median takes several steps.
  while (first != steps.begin() && slow_policy_ && slow_policy_->IsSlow(*first, median)) --first;
  for (auto each = first; each != steps.end(); ++each) each->state = StepState::kCaptured;
  CaptureData data = UnrecordedData({first->host.start, step.host.end});
  data.warmup_steps = steps_.uncounted() + first->number - 1;
  data.steps = std::move(steps);
  // The ring is read here, since the next steps may overwrite it before the worker runs.
  worker_.Post([this, data, recent = rings_->Read(data.host),
                capture = CaptureInto(std::string(schema::kSlowFolder) + std::to_string(step.number))] {
    WriteUnrecorded(*capture, data, recent, {});
  });
}

void Session::LookForStuckStep() {
  const std::scoped_lock lock(mutex_);
  const RunningStep step = FindRunningStep();
  const int64_t now = Clock::Now();
  if (stuck_ || step.start == 0 || exiting_ || !slow_policy_ ||
      now - step.start < slow_policy_->StuckAfter(step.median))
    return;
  stuck_ = CaptureInto(std::string(schema::kStuckFolder));
  CaptureData data = UnrecordedData({step.start, now});
  DescribeAsWhole(data);
  worker_.Post([this, step, data, capture = stuck_, collective = last_collective_] {
    // All of the ring, since the last collective may be in an earlier step.
    RecentRanges recent = rings_->Read({0, data.host.end});
    recent.overwritten = false;
    const std::string probe =
        StuckProbe(step, data.host.end, recent.ranges, watchdog_.ThreadsSince(step.start), collective);
    WriteUnrecorded(*capture, data, recent, {{data.host.end, step.tid, probe}});
  });
}

void Session::ForgetStuckStep() {
  if (!stuck_) return;
  worker_.Post([this, capture = std::exchange(stuck_, nullptr)] {
    WithOwnDescriptors([&capture] { capture->RemoveDump(); });
    rmdir((std::filesystem::path(options_.output) / schema::kStuckFolder).c_str());
  });
}

// The probe is a lasting one, so every dump from now on has it. This makes sure that one is on disk soon.
void Session::OnFault(schema::ProbeKind kind) {
  const bool main_is_written = MainIsWritten();
  if (main_is_written) PostAppend();
  const int64_t start = FindRunningStep().start;
  const Interval time{start != 0 ? start : base_ns_, Clock::Now()};
  if (kind == schema::ProbeKind::kNonFiniteLoss) {
    non_finite_ = {steps_.count(), time, /*is_written=*/main_is_written};
    // Until the main capture is over, its own probed step is still to come.
    if (!options_.finalize && (main_is_written || !main_)) Enqueue(OrderFor(Order::Cause::kNan, schema::kNanFolder));
    return;
  }
  if (!main_is_written) PostFault(std::string(schema::kOutOfMemoryFolder), time);
}

// The ranks find a NaN at different times, and each then holds the others up while it probes a step.
bool Session::FollowsNonFiniteLoss(const StepTimes& step) const {
  constexpr int64_t kSteps = 4;
  constexpr int64_t kLongestDelayNs = 3'000'000'000;
  return non_finite_ && placement_.world_size > 1 &&
         (step.number <= non_finite_->number + kSteps || step.host.start < non_finite_->time.end + kLongestDelayNs);
}

void Session::PostFault(const std::string& folder, Interval time) {
  if (!fault_) fault_ = main_ ? main_ : CaptureInto(folder);
  CaptureData data = UnrecordedData(time);
  DescribeAsWhole(data);
  worker_.Post([this, data, capture = fault_] {
    WriteUnrecorded(*capture, data, rings_ != nullptr ? rings_->Read(data.host) : RecentRanges(), {});
  });
}

std::shared_ptr<Capture> Session::CaptureInto(const std::string& folder) {
  return std::make_shared<Capture>(options_, placement_, unrecorded_losses_, base_ns_,
                                   OrderFor(Order::Cause::kSlowStep, folder),
                                   std::filesystem::path(options_.output) / folder);
}

CaptureData Session::UnrecordedData(Interval time) const {
  return {.base_ns = base_ns_,
          .armed_at = time.start,
          .host = time,
          .mode = options_.choice.mode,
          .marker = steps_.marker_name()};
}

void Session::WriteUnrecorded(Capture& capture, CaptureData data, const RecentRanges& recent, const Probes& probes) {
  data.device.problems.push_back(
      {schema::CaptureGap::kNotTraced,
       std::string("tracing was off at the time, so this dump has no GPU work and no operators") +
           (recent.overwritten ? ", and the ring of recent ranges had lost the earliest ones" : "")});
  WithOwnDescriptors([&] {
    data.driver = FindDriver();
    const auto fill = [&](RecordWriter& out) {
      WriteCapture(out, options_, placement_, unrecorded_losses_, data);
      WriteRecentRanges(out, recent.ranges, data.host);
    };
    capture.CreateFile(fill, probes, probes_);
  });
  if (capture.order() != nullptr) capture.AppendToDump({.end = schema::EndReason::kComplete}, probes_);
}

}  // namespace tracegraph::inject
