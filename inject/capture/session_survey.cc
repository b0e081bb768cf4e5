// The part of a session that records a program with no ranges.
#include <algorithm>

#include "inject/capture/clock.h"
#include "inject/capture/descriptors.h"
#include "inject/capture/session.h"
#include "inject/capture/timeouts.h"

namespace tracegraph::inject {
namespace {

// A program with ranges may launch a few kernels before its first, and should not pay for a survey.
constexpr int64_t kLaunchesBeforeSurvey = 8;
// A survey ends at a number of launches, or some time after it has seen enough to be past a slow start-up.
constexpr int64_t kMostSurveyLaunches = 50'000;
constexpr int64_t kLaunchesOfStartUp = 100;
constexpr int64_t kSurveyNs = 10'000'000'000;

bool HasRepeatingRange(const Census& census) {
  return std::ranges::any_of(census.Rows(), [](const Census::Row& row) { return !row.library && row.count > 1; });
}

}  // namespace

bool Session::MaySurvey() const {
  // After cuptiFinalize, tracing could not start again for a step that comes later.
  return records_ && options_.choice.mode == schema::Mode::kAuto && !options_.torch && !options_.finalize &&
         taking_census_ && phase_ == Phase::kDormant;
}

bool Session::CountLaunch(int64_t weight) {
  bool goes_on = true;
  Advance([&](Transitions& transitions) {
    const int64_t now = Clock::Now();
    if (now < steps_.count_from()) return;
    if (!surveyed_) {
      launches_ += 1;
      goes_on = MaySurvey() && !steps_.finished();
      if (!goes_on || launches_ < kLaunchesBeforeSurvey) return;
      goes_on = std::ranges::all_of(census_.Rows(), &Census::Row::library);
      if (!goes_on) return;
      capture_->MarkSurvey();
      surveyed_ = true;
      Arm(transitions);
    } else if (phase_ == Phase::kArmed) {
      capture_->StartRecording(now);
      phase_ = Phase::kRecording;
      transitions.wants_stacks = options_.stacks;
    } else if (phase_ == Phase::kRecording) {
      if (launches_ < kLaunchesOfStartUp) survey_steady_from_ = now;
      launches_ += weight;
      capture_->ExtendRecording(now);
      if (launches_ >= kMostSurveyLaunches || now - survey_steady_from_ >= kSurveyNs) {
        survey_missed_ranges_ = !HasRepeatingRange(census_);
        StopRecording(transitions);
      }
    }
    goes_on = phase_ < Phase::kWriting;
  });
  return goes_on;
}

// Ranges that began to repeat only after the survey show that it was of the program's start-up.
void Session::AbandonSurveyOfStartUp() {
  if (surveyed_ && survey_missed_ranges_ && HasRepeatingRange(census_)) AbandonSurvey();
}

// Holds the program up, just before its first step, until tracing is off again.
void Session::AbandonSurvey() {
  const std::shared_ptr<Capture> survey = CurrentCapture();
  {
    const std::scoped_lock lock(mutex_);
    if (!surveyed_.exchange(false)) return;
    taking_census_ = false;
    survey->CutDrainShort();
    worker_.Post([this, survey, traces = phase_ < Phase::kWriting] {
      if (traces) DiscardSurvey();
      WithOwnDescriptors([&survey] { survey->RemoveDump(); });
    });
    if (phase_ < Phase::kWriting) phase_ = Phase::kWriting;
  }
  const bool over = worker_.Finish(In(kWritePatience));
  if (!over) return;
  if (DeviceTracer* tracer = tracer_; tracer != nullptr && !survey->tracer_hung() && !exiting_) tracer->Resume();
  const std::scoped_lock lock(mutex_);
  if (survey->tracer_hung() && tracer_ != nullptr) GiveUpTracer();
  for (size_t loss = 0; loss < schema::kNamesOf<schema::Loss>.size(); ++loss)
    budget_.TakeLosses(static_cast<schema::Loss>(loss));
  SetCapture(std::make_shared<Capture>(options_, placement_, budget_, base_ns_));
  phase_ = Phase::kDormant;
}

void Session::DiscardSurvey() {
  const std::shared_ptr<Capture> survey = CurrentCapture();
  survey->Collect();
  survey->StopTracer();
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<ThreadLog>& log : survey->TakeLogs()) log->Release();
}

}  // namespace tracegraph::inject
