#include "inject/capture/schedule.h"

#include <algorithm>
#include <utility>

#include "schema/range_names.h"

namespace tracegraph::inject {

using schema::UpdateState;

namespace {

// A program that changes its ways later than this is past its start-up, and its first capture stands.
constexpr size_t kMostUpdatesBeforeRetake = 10'000;

}  // namespace

Schedule::Schedule(const schema::CaptureOptions& options, bool records, Budget& budget)
    : options_(options),
      records_(records),
      budget_(budget),
      // In `whole` mode a timer makes the one marker, and it is already late enough.
      count_from_(options.selection.after_ns > 0 && options.selection.mode != schema::Mode::kWhole
                      ? Clock::Now() + options.selection.after_ns
                      : 0),
      first_(options.first_update()),
      marker_name_(options.selection.marker) {
  if (records && options.may_retake()) history_.emplace();
}

Steps Schedule::Begin(const Marker& marker) {
  if (finished_ || marker_open_ || marker.convention != convention_.value_or(marker.convention)) return {};
  if (marker.time < count_from_) {
    ++uncounted_;
    return {};
  }
  if (!convention_ && options_.selection.mode == schema::Mode::kAuto) marker_name_ = schema::RangeStem(marker.name);
  convention_ = marker.convention;

  Steps steps;
  if (open_) Close(marker.time, marker.correlation, /*partial=*/false, steps);
  if (finished_) return steps;
  open_ = {.number = ++count_,
           .host = {marker.time, marker.time},
           .tid = marker.tid,
           .start_correlation = marker.correlation,
           .state = probing_ ? UpdateState::kProbed : UpdateState::kClean};
  marker_open_ = options_.selection.mode != schema::Mode::kBetweenKernel && marker.convention != kByRequest;
  steps.counted = true;
  steps.first = count_ == 1;
  if (count_ >= first_ - 1) steps.arm = Arm().arm;
  if (count_ == first_ && phase_ == Phase::kArmed) {
    capture_.start = marker.time;
    armed_at_ = std::min(armed_at_, marker.time);
    clock_pairs_.emplace_back();
    phase_ = Phase::kRecording;
  }
  return steps;
}

Steps Schedule::End(int64_t time) {
  Steps steps;
  if (std::exchange(marker_open_, false) && !schema::IsChained(options_.selection.mode)) {
    Close(time, 0, /*partial=*/false, steps);
  }
  return steps;
}

Steps Schedule::PreferOuter(const Marker& outer, int inner_convention) {
  if (finished_ || marker_open_ || convention_ != inner_convention || phase_ > Phase::kArmed) return {};
  if (outer.time < count_from_ || retaken()) return {};
  convention_.reset();
  open_.reset();
  count_ = typical_from_ = 0;
  retake_at_.reset();
  if (history_) history_->clear();
  TakeUpdates();
  return Begin(outer);
}

Steps Schedule::Restart(const Marker& marker) { return convention_ ? PreferOuter(marker, kByRequest) : Begin(marker); }

Steps Schedule::Cancel() {
  if (!open_ || convention_ != kByRequest) return {};
  open_.reset();
  if (--count_ < first_ && phase_ == Phase::kRecording) phase_ = Phase::kArmed;
  return {};
}

void Schedule::SetProbing(bool probing) {
  probing_ = probing;
  if (open_ && probing) open_->state = UpdateState::kProbed;
}

bool Schedule::Postpone(int64_t updates) {
  typical_from_ = count_ + updates;
  retake_at_.reset();
  for (UpdateTimes& update : ended_) {
    if (update.state == UpdateState::kClean && IsStartUp(update)) update.state = UpdateState::kWarmup;
  }
  if (first_ >= typical_from_) return false;
  if (history_ && !finished_ && typical_from_ <= options_.LatestFirstUpdate()) retake_at_ = typical_from_;
  return true;
}

bool Schedule::RetakeDue() const {
  return retake_at_ && !finished_ && phase_ >= Phase::kWriting && count_ + 2 >= *retake_at_;
}

bool Schedule::Retake() {
  const bool possible = RetakeDue() && history_ && phase_ == Phase::kDone && count_ + 2 <= options_.LatestFirstUpdate();
  retake_at_.reset();
  if (!possible) return false;
  for (UpdateTimes& update : *history_) update.state = UpdateState::kWarmup;
  first_ = typical_from_ = count_ + 2;
  probing_ = false;
  clock_pairs_.clear();
  phase_ = Phase::kDormant;
  return true;
}

Steps Schedule::ArmForNext() {
  return !marker_open_ && count_ + 1 >= first_ - 1 && Clock::Now() >= count_from_ ? Arm() : Steps();
}

Steps Schedule::Arm() {
  if (!records_ || finished_ || phase_ != Phase::kDormant) return {};
  armed_at_ = Clock::Now();
  phase_ = Phase::kArmed;
  return {.arm = true};
}

Steps Schedule::Exit(int64_t time) {
  Steps steps;
  if (finished_) return steps;
  // A part of an update does not replace the whole one that is on the disk.
  if (retaken() && phase_ == Phase::kRecording && open_ && open_->number == first_) phase_ = Phase::kArmed;
  Close(time, 0, /*partial=*/options_.selection.mode != schema::Mode::kWhole, steps);
  if (phase_ == Phase::kRecording) {  // Fewer updates came than `--updates` asked for.
    clock_pairs_.emplace_back();
    phase_ = Phase::kWriting;
    steps.write = true;
  }
  finished_ = true;
  steps.stop = false;
  return steps;
}

void Schedule::TracingStopped(int64_t time) {
  stopped_at_ = time;
  phase_ = Phase::kDone;
}

std::vector<UpdateTimes> Schedule::TakeUpdates() {
  budget_.Give(std::exchange(charged_bytes_, 0));
  return std::exchange(ended_, {});
}

std::vector<UpdateTimes> Schedule::TakeUpdatesForDump() {
  std::vector<UpdateTimes> updates = TakeUpdates();
  return retaken() && history_ ? *history_ : updates;
}

void Schedule::Close(int64_t time, uint32_t correlation, bool partial, Steps& steps) {
  if (!open_) return;
  UpdateTimes update = *open_;
  open_.reset();
  update.host.end = std::max(time, update.host.start);
  update.end_correlation = correlation;
  update.state = partial ? UpdateState::kPartial : StateOf(update);
  if (history_ && history_->size() >= kMostUpdatesBeforeRetake && !retake_at_ && phase_ == Phase::kDone)
    history_.reset();
  if (history_) history_->push_back(update);

  if (phase_ == Phase::kRecording) {
    ended_.push_back(update);  // Whatever the budget: the capture cannot be read without it.
    capture_.end = std::max(update.host.end, capture_.start);
    if (update.number == first_ + options_.selection.updates - 1) {
      clock_pairs_.emplace_back();
      phase_ = Phase::kWriting;
      steps.write = true;
    }
  } else if (records_ && budget_.Take(sizeof(update))) {
    charged_bytes_ += sizeof(update);
    ended_.push_back(update);
  } else {
    budget_.CountLoss(schema::Loss::kUpdateTimes);
  }
  if (update.number == options_.stop_after) finished_ = steps.stop = true;
}

// While the capture itself lies in the start-up, the updates around it are what it should be compared with.
bool Schedule::IsStartUp(const UpdateTimes& update) const {
  return update.number < typical_from_ && typical_from_ <= first_;
}

UpdateState Schedule::StateOf(const UpdateTimes& update) const {
  if (update.state == UpdateState::kProbed && phase_ != Phase::kRecording) return UpdateState::kProbed;
  const UpdateState undisturbed = IsStartUp(update) ? UpdateState::kWarmup : UpdateState::kClean;
  switch (phase_.load()) {
    case Phase::kDormant:
      return update.number == 1 && uncounted_ == 0 ? UpdateState::kWarmup : undisturbed;
    case Phase::kArmed:
      return UpdateState::kArmed;
    case Phase::kRecording:
      return UpdateState::kCaptured;
    case Phase::kWriting:
      return UpdateState::kAfter;
    case Phase::kDone:
      break;
  }
  return update.host.start < stopped_at_ ? UpdateState::kAfter : undisturbed;
}

}  // namespace tracegraph::inject
