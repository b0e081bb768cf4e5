#include "inject/capture/step_counter.h"

#include <algorithm>
#include <utility>

#include "schema/range_names.h"

namespace tracegraph::inject {

using schema::StepState;

namespace {

// After this many steps the program is past its start-up, so the first capture stands and there is no retake.
constexpr size_t kMostStepsBeforeRetake = 10'000;

}  // namespace

StepCounter::StepCounter(const schema::CaptureOptions& options, bool records, Budget& budget)
    : mode_(options.choice.mode),
      records_(records),
      budget_(budget),
      // In `whole` mode a timer makes the only marker, and has already waited for `--after`.
      count_from_(options.choice.after_ns > 0 && mode_ != schema::Mode::kWhole ? Clock::Now() + options.choice.after_ns
                                                                               : 0),
      marker_name_(options.choice.marker) {
  if (records && options.may_retake()) history_.emplace();
}

bool StepCounter::Admit(const Marker& marker) {
  if (finished_ || marker_open_ || marker.convention != convention_.value_or(marker.convention)) return false;
  if (marker.time < count_from_) {
    ++uncounted_;
    return false;
  }
  if (!convention_ && mode_ == schema::Mode::kAuto)
    marker_name_ = marker.convention == kServingStep ? schema::PatternOf(marker.name)
                                                     : std::string(schema::RangeStem(marker.name));
  convention_ = marker.convention;
  return true;
}

void StepCounter::Open(const Marker& marker) {
  open_ = {.number = ++count_,
           .host = {marker.time, marker.time},
           .tid = marker.tid,
           .start_correlation = marker.correlation,
           .work = schema::ParseServingStep(marker.name).value_or(schema::StepWork())};
  marker_open_ = mode_ != schema::Mode::kBetweenKernel && marker.convention != kByRequest;
}

bool StepCounter::EndMarker() { return std::exchange(marker_open_, false) && !schema::IsChained(mode_); }

std::optional<StepTimes> StepCounter::Close(int64_t time, uint32_t correlation) {
  std::optional<StepTimes> step = std::exchange(open_, std::nullopt);
  if (step) {
    step->host.end = std::max(time, step->host.start);
    step->end_correlation = correlation;
  }
  return step;
}

void StepCounter::Keep(const StepTimes& step, bool captured) {
  if (history_) history_->push_back(step);
  if (captured) {
    ended_.push_back(step);
  } else if (records_ && step.state == StepState::kClean && step.number > StepFolder::kExactSteps) {
    folder_.Add(step, ended_);
  } else if (records_ && budget_.Take(sizeof(step))) {
    charged_bytes_ += sizeof(step);
    ended_.push_back(step);
  } else {
    budget_.CountLoss(schema::Loss::kUpdateTimes);
  }
}

bool StepCounter::Reset(const Marker& marker, int convention) {
  if (finished_ || marker_open_ || convention_ != convention || marker.time < count_from_) return false;
  convention_.reset();
  open_.reset();
  count_ = 0;
  if (history_) history_->clear();
  folder_ = {};
  TakeEnded();
  return true;
}

bool StepCounter::Cancel() {
  if (!open_ || !by_request()) return false;
  open_.reset();
  --count_;
  return true;
}

void StepCounter::MarkOpenStepProbed() {
  if (open_) open_->state = StepState::kProbed;
}

void StepCounter::DescribeOpenStep(std::string_view words) {
  if (open_) open_->work.AddWords(words);
}

std::vector<schema::StepBlock> StepCounter::TakeBlocks(bool all) {
  if (all) folder_.Close(ended_);
  return folder_.TakeBlocks();
}

void StepCounter::MarkWarmupBefore(int64_t number) {
  for (StepTimes& step : ended_) {
    if (step.state == StepState::kClean && step.number < number) step.state = StepState::kWarmup;
  }
}

std::vector<StepTimes> StepCounter::TakeEnded() {
  budget_.Give(std::exchange(charged_bytes_, 0));
  return std::exchange(ended_, {});
}

void StepCounter::MarkHistoryWarmup() {
  if (!history_) return;
  for (StepTimes& step : *history_) step.state = StepState::kWarmup;
}

void StepCounter::DropHistoryIfLong() {
  if (history_ && history_->size() >= kMostStepsBeforeRetake) history_.reset();
}

}  // namespace tracegraph::inject
