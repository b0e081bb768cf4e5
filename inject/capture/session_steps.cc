// The part of a session that counts steps, and takes the capture through its phases as they pass.
#include <chrono>
#include <string>
#include <thread>

#include "inject/capture/descriptors.h"
#include "inject/capture/launcher_link.h"
#include "inject/capture/session.h"
#include "inject/capture/timeouts.h"

namespace tracegraph::inject {
namespace {

using namespace std::chrono_literals;
using schema::StepState;

constexpr auto kAppendPeriod = 1s;  // Bounds how many step times are lost if the process is killed.
constexpr auto kGoesOnPeriod = 100ms;
// How long the program's thread pauses at `--stop-after`. That is usually enough for the stop to come before the next
// step is under way.
constexpr auto kPauseAtStop = 100ms;

}  // namespace

bool Session::BeginStep(const Marker& marker) {
  if (surveyed_) AbandonSurvey();
  if (retake_planned_) RetakeIfDue();
  return Advance([&](Transitions& transitions) {
    if (steps_.finished() && !exiting_) SayThatItGoesOn();
    OpenStep(marker, transitions);
  });
}

bool Session::PreferOuter(const Marker& outer, int inner_convention) {
  return Advance([&](Transitions& transitions) { RestartCount(outer, inner_convention, transitions); });
}

void Session::EndStep(int64_t time) {
  Advance([&](Transitions& transitions) {
    if (steps_.EndMarker()) CloseStep(time, 0, /*partial=*/false, transitions);
  });
}

void Session::RetractMissedPops(int64_t count, bool before_capture_ended) {
  budget_.CountLoss(schema::Loss::kMissedPops, -count);
  if (before_capture_ended) Postpone(1, "a range inside its marker, and of the same name, was taken for a step");
}

void Session::ArmForNextStep() {
  Advance([this](Transitions& transitions) {
    if (!steps_.marker_open() && steps_.count() + 1 >= trigger_.arming_step() && Clock::Now() >= steps_.count_from())
      Arm(transitions);
  });
}

void Session::RestartByRequest(const Marker& marker) {
  if (surveyed_) AbandonSurvey();
  Advance([&](Transitions& transitions) {
    steps_.has_convention() ? RestartCount(marker, kByRequest, transitions) : OpenStep(marker, transitions);
  });
}

void Session::CancelStep() {
  const std::scoped_lock lock(mutex_);
  if (!steps_.Cancel()) return;
  ForgetStuckStep();
  if (steps_.count() < trigger_.first_step() && phase_ == Phase::kRecording && !capture_->is_timed())
    phase_ = Phase::kArmed;
}

void Session::FinishSteps() {
  Advance([this](Transitions& transitions) {
    const int64_t time = Clock::Now();
    if (steps_.finished()) return;
    if ((surveyed_ || capture_->is_timed()) && phase_ == Phase::kRecording) capture_->ExtendRecording(time);
    // A retake of a partial step must not replace the complete step that is on disk.
    const bool in_first_step = steps_.step_open() && steps_.count() == trigger_.first_step();
    if (capture_->is_retake() && phase_ == Phase::kRecording && in_first_step) phase_ = Phase::kArmed;
    CloseStep(time, 0, /*partial=*/options_.choice.mode != schema::Mode::kWhole, transitions);
    if (phase_ == Phase::kRecording) StopRecording(transitions);  // Fewer steps came than `--steps` asked for.
    steps_.Finish();
    transitions.reached_stop_after = false;  // The process is ending by itself.
  });
}

bool Session::Advance(const std::function<void(Transitions&)>& change) {
  Transitions transitions;
  {
    // Jobs are posted under the lock, so that an exit on another thread cannot queue its own job ahead of them.
    const std::scoped_lock lock(mutex_);
    change(transitions);
    if (transitions.step_began && steps_.count() == 1) {
      taking_census_ = false;
      transitions.wants_watchdog =
          options_.stacks && is_python_ && records_ && !options_.blocks && options_.choice.mode != schema::Mode::kWhole;
      if (options_.stop_after && records_)
        worker_.Post([this] { WithOwnDescriptors([this] { barrier_.Hold(FindStanding()); }); });
    }
    if (transitions.armed) worker_.Post([capture = capture_] { capture->SampleThreadsWhenArmed(); });
    if (transitions.recording_stopped) worker_.Post([this] { WriteDump(); });
    if (transitions.reached_stop_after) {
      next_append_ = {};
      CloseLaterCapture();
      worker_.Post([this] { StopProcess(); });
    } else if (transitions.step_began && phase_ == Phase::kDone && main_ && Passed(next_append_)) {
      next_append_ = In(kAppendPeriod);
      PostAppend();
    }
  }
  if (transitions.armed) ArmTracer();
  // Only a range is sure to come from the program's own code, and not from inside the loader or the driver.
  if (transitions.wants_stacks && is_python_)
    sampler_.Start(/*may_run_python=*/schema::UsesRanges(options_.choice.mode));
  if (transitions.wants_watchdog) StartWatchdog();
  if (transitions.reached_stop_after && options_.choice.mode != schema::Mode::kWhole)
    std::this_thread::sleep_for(kPauseAtStop);
  return transitions.step_began;
}

void Session::OpenStep(const Marker& marker, Transitions& transitions) {
  if (!steps_.Admit(marker)) return;
  CloseStep(marker.time, marker.correlation, /*partial=*/false, transitions);
  if (steps_.finished()) return;
  steps_.Open(marker);
  transitions.step_began = true;
  if (has_order_ && !marker.late) StartOrderIfDue();
  if (probing_) steps_.MarkOpenStepProbed();
  if (steps_.count() >= trigger_.arming_step()) Arm(transitions);
  if (steps_.count() == trigger_.first_step() && phase_ == Phase::kArmed) {
    capture_->StartRecording(marker.time);
    phase_ = Phase::kRecording;
  }
  transitions.wants_stacks = options_.stacks && (phase_ == Phase::kArmed || phase_ == Phase::kRecording);
  notes_callers_ = transitions.wants_stacks && phase_ == Phase::kArmed && !is_python_;
}

void Session::CloseStep(int64_t time, uint32_t correlation, bool partial, Transitions& transitions) {
  std::optional<StepTimes> step = steps_.Close(time, correlation);
  if (!step) return;
  notes_callers_ = false;
  step->state = partial ? StepState::kPartial : StateOf(*step);
  if (phase_ == Phase::kDone && !trigger_.retake_planned()) steps_.DropHistoryIfLong();
  const bool captured = phase_ == Phase::kRecording;
  if (captured) capture_->ExtendRecording(step->host.end);
  if (later_capture_open_) AddToLaterCapture(*step, captured);
  const bool in_main = captured && capture_ == main_;
  if (in_main) steps_.Keep(*step, /*captured=*/true);
  // Every other dump has only this step's time, and tracing has disturbed that.
  if (captured && !partial) step->state = StepState::kArmed;
  if (main_ && !in_main) steps_.Keep(*step, /*captured=*/false);
  if (!partial && (is_python_ || options_.stays_on())) WatchStep(*step);
  if (captured && step->number == trigger_.last_step()) StopRecording(transitions);
  if (step->number == options_.stop_after) {
    steps_.Finish();
    transitions.reached_stop_after = true;
  }
}

void Session::RestartCount(const Marker& marker, int convention, Transitions& transitions) {
  const bool too_late = options_.on_demand ? capture_->order() != nullptr
                                           : phase_ > Phase::kArmed || capture_->is_retake() || capture_ != main_;
  if (too_late || !steps_.Reset(marker, convention)) return;
  pace_ = {};
  trigger_.ForgetPostponement();
  OpenStep(marker, transitions);
}

void Session::Arm(Transitions& transitions) {
  if (!records_ || steps_.finished() || phase_ != Phase::kDormant) return;
  capture_->NoteArmed();
  phase_ = Phase::kArmed;
  transitions.armed = true;
}

void Session::StopRecording(Transitions& transitions) {
  capture_->StopRecording();
  if (non_finite_) non_finite_->is_written = true;
  phase_ = Phase::kWriting;
  transitions.recording_stopped = true;
}

StepState Session::StateOf(const StepTimes& step) const {
  if (step.state == StepState::kProbed && phase_ != Phase::kRecording) return StepState::kProbed;
  const StepState undisturbed = step.number < trigger_.warmup_end() ? StepState::kWarmup : StepState::kClean;
  switch (phase_.load()) {
    case Phase::kDormant:
      return step.number == 1 && steps_.uncounted() == 0 ? StepState::kWarmup : undisturbed;
    case Phase::kArmed:
      return StepState::kArmed;
    case Phase::kRecording:
      return StepState::kCaptured;
    case Phase::kWriting:
      return StepState::kAfter;
    case Phase::kDone:
      break;
  }
  return step.host.start < capture_->done_at() ? StepState::kAfter : undisturbed;
}

// Tells `tracegraph run` that steps continue after the stop, which shows that a launcher has not forwarded its SIGTERM.
void Session::SayThatItGoesOn() {
  ++steps_since_stop_;
  if (!Passed(next_append_)) return;
  next_append_ = In(kGoesOnPeriod);
  worker_.Post([count = steps_since_stop_] { LeaveNote(schema::kGoesOnNote, std::to_string(count)); });
}

void Session::Postpone(int64_t steps, std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  if (capture_ != main_) return;
  const bool too_early = trigger_.Postpone(steps);
  steps_.MarkWarmupBefore(trigger_.warmup_end());
  retake_planned_ = trigger_.retake_planned();
  if (!too_early || !records_ || !capture_->MarkNotTypical(trigger_.first_step(), reason)) return;
  if (phase_ >= Phase::kWriting) PostAppend();
}

// Starts a planned retake, after waiting for the earlier dump. The wait falls in the arming step, which is not timed.
void Session::RetakeIfDue() {
  {
    const std::scoped_lock lock(mutex_);
    if (phase_ < Phase::kWriting || !trigger_.RetakeDue() || !retake_planned_.exchange(false)) return;
  }
  const std::shared_ptr<Capture> earlier = CurrentCapture();
  if (!worker_.Finish(In(kRetakeDrainPatience))) earlier->CutDrainShort();
  const bool written = worker_.Finish(In(kRetakeWritePatience));
  const std::scoped_lock lock(mutex_);
  // Another thread may have changed the plan during the wait.
  if (!written || earlier->tracer_hung() || phase_ != Phase::kDone || !trigger_.RetakeDue() || !trigger_.CanRetake()) {
    trigger_.DropRetake();
    return;
  }
  SetCapture(std::make_shared<Capture>(options_, placement_, budget_, base_ns_, earlier.get()));
  trigger_.Retake();
  steps_.MarkHistoryWarmup();
  phase_ = Phase::kDormant;
  probes_.TakeWaiting();
}

}  // namespace tracegraph::inject
