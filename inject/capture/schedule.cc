#include "inject/capture/schedule.h"

#include <algorithm>
#include <utility>

#include "schema/range_names.h"

namespace tracegraph::inject {

using schema::StepState;

namespace {

// A program that changes its ways later than this is past its start-up, and its first capture stands.
constexpr size_t kMostStepsBeforeRetake = 10'000;

}  // namespace

Schedule::Schedule(const schema::CaptureOptions& options, bool records, Budget& budget)
    : options_(options),
      records_(records),
      budget_(budget),
      // In `whole` mode a timer makes the one marker, and it is already late enough.
      count_from_(options.choice.after_ns > 0 && options.choice.mode != schema::Mode::kWhole
                      ? Clock::Now() + options.choice.after_ns
                      : 0),
      first_(options.first_step()),
      marker_name_(options.choice.marker) {
  if (records && options.may_retake()) history_.emplace();
}

Actions Schedule::Begin(const Marker& marker) {
  if (finished_ || marker_open_ || marker.convention != convention_.value_or(marker.convention)) return {};
  if (marker.time < count_from_) {
    ++uncounted_;
    return {};
  }
  if (!convention_ && options_.choice.mode == schema::Mode::kAuto) marker_name_ = schema::RangeStem(marker.name);
  convention_ = marker.convention;

  Actions actions;
  if (open_) Close(marker.time, marker.correlation, /*partial=*/false, actions);
  if (finished_) return actions;
  open_ = {.number = ++count_,
           .host = {marker.time, marker.time},
           .tid = marker.tid,
           .start_correlation = marker.correlation,
           .state = probing_ ? StepState::kProbed : StepState::kClean};
  marker_open_ = options_.choice.mode != schema::Mode::kBetweenKernel && marker.convention != kByRequest;
  actions.counted = true;
  actions.first = count_ == 1;
  if (count_ >= first_ - 1) actions.arm = Arm().arm;
  if (count_ == first_ && phase_ == Phase::kArmed) {
    capture_.start = marker.time;
    armed_at_ = std::min(armed_at_, marker.time);
    clock_pairs_.emplace_back();
    phase_ = Phase::kRecording;
  }
  return actions;
}

Actions Schedule::End(int64_t time) {
  Actions actions;
  if (std::exchange(marker_open_, false) && !schema::IsChained(options_.choice.mode)) {
    Close(time, 0, /*partial=*/false, actions);
  }
  return actions;
}

Actions Schedule::PreferOuter(const Marker& outer, int inner_convention) {
  if (finished_ || marker_open_ || convention_ != inner_convention || phase_ > Phase::kArmed) return {};
  if (outer.time < count_from_ || retaken()) return {};
  convention_.reset();
  open_.reset();
  count_ = typical_from_ = 0;
  retake_at_.reset();
  if (history_) history_->clear();
  TakeSteps();
  return Begin(outer);
}

Actions Schedule::Restart(const Marker& marker) {
  return convention_ ? PreferOuter(marker, kByRequest) : Begin(marker);
}

Actions Schedule::Cancel() {
  if (!open_ || convention_ != kByRequest) return {};
  open_.reset();
  if (--count_ < first_ && phase_ == Phase::kRecording) phase_ = Phase::kArmed;
  return {};
}

void Schedule::SetProbing(bool probing) {
  probing_ = probing;
  if (open_ && probing) open_->state = StepState::kProbed;
}

bool Schedule::Postpone(int64_t steps) {
  typical_from_ = count_ + steps;
  retake_at_.reset();
  for (StepTimes& step : ended_) {
    if (step.state == StepState::kClean && IsStartUp(step)) step.state = StepState::kWarmup;
  }
  if (first_ >= typical_from_) return false;
  if (history_ && !finished_ && typical_from_ <= options_.LatestFirstStep()) retake_at_ = typical_from_;
  return true;
}

bool Schedule::RetakeDue() const {
  return retake_at_ && !finished_ && phase_ >= Phase::kWriting && count_ + 2 >= *retake_at_;
}

bool Schedule::Retake() {
  const bool possible = RetakeDue() && history_ && phase_ == Phase::kDone && count_ + 2 <= options_.LatestFirstStep();
  retake_at_.reset();
  if (!possible) return false;
  for (StepTimes& step : *history_) step.state = StepState::kWarmup;
  first_ = typical_from_ = count_ + 2;
  probing_ = false;
  clock_pairs_.clear();
  phase_ = Phase::kDormant;
  return true;
}

Actions Schedule::ArmForNext() {
  return !marker_open_ && count_ + 1 >= first_ - 1 && Clock::Now() >= count_from_ ? Arm() : Actions();
}

Actions Schedule::Arm() {
  if (!records_ || finished_ || phase_ != Phase::kDormant) return {};
  armed_at_ = Clock::Now();
  phase_ = Phase::kArmed;
  return {.arm = true};
}

Actions Schedule::Exit(int64_t time) {
  Actions actions;
  if (finished_) return actions;
  // A part of a step does not replace the whole one that is on the disk.
  if (retaken() && phase_ == Phase::kRecording && open_ && open_->number == first_) phase_ = Phase::kArmed;
  Close(time, 0, /*partial=*/options_.choice.mode != schema::Mode::kWhole, actions);
  if (phase_ == Phase::kRecording) {  // Fewer steps came than `--updates` asked for.
    clock_pairs_.emplace_back();
    phase_ = Phase::kWriting;
    actions.write = true;
  }
  finished_ = true;
  actions.stop = false;
  return actions;
}

void Schedule::TracingStopped(int64_t time) {
  stopped_at_ = time;
  phase_ = Phase::kDone;
}

std::vector<StepTimes> Schedule::TakeSteps() {
  budget_.Give(std::exchange(charged_bytes_, 0));
  return std::exchange(ended_, {});
}

std::vector<StepTimes> Schedule::TakeStepsForDump() {
  std::vector<StepTimes> steps = TakeSteps();
  return retaken() && history_ ? *history_ : steps;
}

void Schedule::Close(int64_t time, uint32_t correlation, bool partial, Actions& actions) {
  if (!open_) return;
  StepTimes step = *open_;
  open_.reset();
  step.host.end = std::max(time, step.host.start);
  step.end_correlation = correlation;
  step.state = partial ? StepState::kPartial : StateOf(step);
  if (history_ && history_->size() >= kMostStepsBeforeRetake && !retake_at_ && phase_ == Phase::kDone) history_.reset();
  if (history_) history_->push_back(step);

  if (phase_ == Phase::kRecording) {
    ended_.push_back(step);  // Whatever the budget: the capture cannot be read without it.
    capture_.end = std::max(step.host.end, capture_.start);
    if (step.number == first_ + options_.choice.steps - 1) {
      clock_pairs_.emplace_back();
      phase_ = Phase::kWriting;
      actions.write = true;
    }
  } else if (records_ && budget_.Take(sizeof(step))) {
    charged_bytes_ += sizeof(step);
    ended_.push_back(step);
  } else {
    budget_.CountLoss(schema::Loss::kUpdateTimes);
  }
  if (step.number == options_.stop_after) finished_ = actions.stop = true;
}

// While the capture itself lies in the start-up, the steps around it are what it should be compared with.
bool Schedule::IsStartUp(const StepTimes& step) const { return step.number < typical_from_ && typical_from_ <= first_; }

StepState Schedule::StateOf(const StepTimes& step) const {
  if (step.state == StepState::kProbed && phase_ != Phase::kRecording) return StepState::kProbed;
  const StepState undisturbed = IsStartUp(step) ? StepState::kWarmup : StepState::kClean;
  switch (phase_.load()) {
    case Phase::kDormant:
      return step.number == 1 && uncounted_ == 0 ? StepState::kWarmup : undisturbed;
    case Phase::kArmed:
      return StepState::kArmed;
    case Phase::kRecording:
      return StepState::kCaptured;
    case Phase::kWriting:
      return StepState::kAfter;
    case Phase::kDone:
      break;
  }
  return step.host.start < stopped_at_ ? StepState::kAfter : undisturbed;
}

}  // namespace tracegraph::inject
