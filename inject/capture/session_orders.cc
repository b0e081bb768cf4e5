// The part of a session that takes later captures, each into a subfolder, as they are ordered.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>

#include "inject/capture/descriptors.h"
#include "inject/capture/session.h"
#include "inject/watch/snap_listener.h"

namespace tracegraph::inject {
namespace {

using schema::SnapState;

// A later capture's dump has the times of some steps before its own and after them, which is what `compare` judges by.
// Few come before, since they may be older than the change that the user wants to see.
constexpr size_t kStepsBeforeLater = 8;
constexpr int64_t kMostStepsAfterLater = 32;
constexpr int64_t kLongestTailNs = 1'000'000'000;
constexpr int64_t kNoStep = int64_t{1} << 61;
constexpr std::chrono::milliseconds kPollPeriodWhileAsked{20};

}  // namespace

void Session::Place(const std::shared_ptr<Order>& order) {
  const std::scoped_lock lock(mutex_);
  Enqueue(order);
}

void Session::Enqueue(const std::shared_ptr<Order>& order) {
  if (orders_.contains(order->cause) && order->cause != Order::Cause::kSnap) return;
  orders_[order->cause] = order;
  has_order_ = true;
  AskForSteps();
}

void Session::Withdraw(const Order& order) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(orders_, [&order](const auto& each) { return each.second.get() == &order; });
  has_order_ = !orders_.empty();
  if (capture_->order() != &order || phase_ > Phase::kRecording) return;
  if (capture_->is_timed()) {
    capture_->order()->duration_ns = 1;
  } else {
    trigger_.Aim(trigger_.first_step(), std::max<int64_t>(steps_.count() - trigger_.first_step() + 1, 1));
  }
}

void Session::AskForSteps() const {
  if (schema::SharedStepTimes* shared = shared_times_) std::atomic_ref(shared->report_due).store(0);
}

std::pair<int64_t, int64_t> Session::Progress() {
  const std::scoped_lock lock(mutex_);
  const int64_t period = pace_.MeanPeriod();
  const int64_t unreported = steps_.open() ? FindRunningStep().start - steps_.open()->host.start : 0;
  return {steps_.count() + (period > 0 ? unreported / period : 0), period};
}

// Call just after a step has opened.
void Session::StartOrderIfDue() {
  for (auto each = orders_.begin(); each != orders_.end();) {
    const std::shared_ptr<Order> order = (each++)->second;
    if (order->duration_ns > 0) continue;
    // Tracing warms up for a step first, except after a NaN, where values matter and times do not.
    const int64_t earliest = steps_.count() + (order->cause == Order::Cause::kNan ? 0 : 1);
    const int64_t first = order->first_step.value_or(earliest);
    if (first < earliest) {
      order->state = SnapState::kLate;
      orders_.erase(order->cause);
      has_order_ = !orders_.empty();
    } else if (first == earliest && phase_ == Phase::kDone && !probing_) {
      StartOrder(order->cause, first);
    }
  }
}

void Session::StartOrder(Order::Cause cause, int64_t first_step) {
  CloseLaterCapture();
  if (main_ && capture_ == main_) {
    worker_.Post(
        [this, main = main_, rest = Segment{.probes = probes_.TakeWaiting()}] { main->AppendToDump(rest, probes_); });
  }
  probes_.TakeWaiting();
  const std::shared_ptr<Order> order = orders_.extract(cause).mapped();
  trigger_.Aim(first_step, order->steps);
  steps_.DropHistory();
  has_order_ = !orders_.empty();
  retake_planned_ = false;
  const std::string number = order->cause != Order::Cause::kSnap ? std::to_string(trigger_.last_step()) : "";
  SetCapture(std::make_shared<Capture>(options_, placement_, budget_, base_ns_, order,
                                       std::filesystem::path(options_.output) / (order->folder + number)));
  for (const StepTimes& step : pace_.Latest(kStepsBeforeLater)) capture_->AddStep(step);
  later_capture_open_ = true;
  order->state = SnapState::kRecording;
  phase_ = Phase::kDormant;
}

void Session::AddToLaterCapture(const StepTimes& step, bool captured) {
  if (!capture_->is_timed()) capture_->AddStep(step);
  if (captured || phase_ != Phase::kDone || probing_) return;
  if (step.number - trigger_.last_step() >= kMostStepsAfterLater ||
      step.host.end - capture_->done_at() >= kLongestTailNs || capture_->is_timed())
    CloseLaterCapture();
}

// The dump's first segment is on disk by the time the job runs, since that was posted earlier.
void Session::CloseLaterCapture() {
  if (!std::exchange(later_capture_open_, false)) return;
  // Until then, the steps and probes so far are left for that segment.
  const auto take = [this](Capture& capture) {
    return Segment{.steps = capture.TakeSteps(), .probes = probes_.TakeWaiting(), .end = schema::EndReason::kComplete};
  };
  worker_.Post([this, take, capture = capture_,
                rest = phase_ == Phase::kDone ? std::optional(take(*capture_)) : std::nullopt]() mutable {
    if (!rest) {
      const std::scoped_lock lock(mutex_);
      rest = take(*capture);
    }
    capture->AppendToDump(*rest, probes_);
    SnapState written = SnapState::kWritten;
    capture->order()->state.compare_exchange_strong(written, SnapState::kDone);
  });
}

// Begins and ends a snap of a stretch of time. Returns when it must be called again.
Deadline Session::TimeCapture() {
  Deadline next = Deadline::max();
  bool began = false;
  Advance([&](Transitions& transitions) {
    if (steps_.finished()) return;
    const auto snap = orders_.find(Order::Cause::kSnap);
    if (snap != orders_.end() && snap->second->duration_ns > 0 && phase_ == Phase::kDone) {
      StartOrder(Order::Cause::kSnap, kNoStep);
      Arm(transitions);
      transitions.wants_stacks = options_.stacks;
      began = true;
    } else if (capture_->is_timed() && phase_ == Phase::kRecording) {
      const int64_t now = Clock::Now();
      const int64_t left = capture_->recorded().start + capture_->order()->duration_ns - now;
      capture_->ExtendRecording(now);
      left > 0 ? void(next = In(std::chrono::nanoseconds(left))) : StopRecording(transitions);
    }
  });
  if (!began) return next;
  const std::scoped_lock lock(mutex_);
  capture_->StartRecording(Clock::Now());
  phase_ = Phase::kRecording;
  AskForSteps();
  return {};
}

void Session::BeginBlock(std::string_view folder) {
  auto order = std::make_shared<Order>();
  order->folder = folder;
  order->duration_ns = kNoStep;
  Place(order);
  if (options_.stacks) sampler_.Prepare(/*may_run_python=*/true);
  TimeCapture();
}

bool Session::EndBlock(int64_t age_ns) {
  bool finished = false;
  Advance([&](Transitions& transitions) {
    finished = capture_->order() == nullptr || capture_->order()->state >= SnapState::kDone;
    if (phase_ != Phase::kRecording) return;
    capture_->ExtendRecording(Clock::Now() - age_ns);
    StopRecording(transitions);
  });
  return finished;
}

void Session::KeepWatch() {
  const std::chrono::nanoseconds period(schema::SnapPollPeriodNs(placement_.world_size.value_or(1)));
  std::error_code ignored;
  std::filesystem::create_directories(options_.output, ignored);
  SnapListener listener(*this);
  for (Deadline next; !stop_watching_.WaitUntil(next) && !OnlyOwnThreadsRemain();) {
    if (!exiting_) listener.Poll(/*ending=*/false);
    if (rings_ != nullptr) LookForStuckStep();
    const bool hurries = listener.has_request() && period == std::chrono::nanoseconds(schema::SnapPollPeriodNs(1));
    next = std::min(TimeCapture(), In(hurries ? kPollPeriodWhileAsked : period));
  }
  if (exiting_) listener.Poll(/*ending=*/true);
  stopped_watching_.Set();
}

}  // namespace tracegraph::inject
