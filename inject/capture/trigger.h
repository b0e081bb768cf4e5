// Decides which steps to record: those that the options name, and later ones if the program says that those were not
// typical. It only decides. The session acts, and locks around every call.
#pragma once

#include <cstdint>
#include <optional>

#include "inject/capture/step_counter.h"
#include "schema/options.h"

namespace tracegraph::inject {

class Trigger {
 public:
  Trigger(const schema::CaptureOptions& options, const StepCounter& steps)
      : options_(options), steps_(steps), first_step_(options.first_step()) {}

  // Tracing is armed a step early, so that the cost of switching it on stays out of the capture.
  int64_t arming_step() const { return first_step_ - 1; }
  int64_t first_step() const { return first_step_; }
  int64_t last_step() const { return first_step_ + options_.choice.steps - 1; }

  // The steps before this one are warm-up. None is while the capture itself lies in the program's start-up, since the
  // steps around it are then what it should be compared with.
  int64_t warmup_end() const { return typical_from_ <= first_step_ ? typical_from_ : 0; }

  // The program says that the first typical step is so many after the open one. Returns whether the capture comes
  // before that. It goes ahead even so, since the program may end first, and a retake is planned if the options allow.
  bool Postpone(int64_t steps);
  // For when counting starts again.
  void ForgetPostponement();

  bool retake_planned() const { return retake_at_.has_value(); }
  // Whether the next step is the one to arm in for the planned retake, or a later one.
  bool RetakeDue() const;
  // Whether the options and the steps' history still allow a retake that arms in the next step.
  bool CanRetake() const;
  // Each ends the plan. Retake moves the capture, so that the next step is the one to arm in.
  void Retake();
  void DropRetake() { retake_at_.reset(); }

 private:
  int64_t EarliestRetakeStep() const;

  const schema::CaptureOptions& options_;
  const StepCounter& steps_;
  int64_t first_step_;
  int64_t typical_from_ = 0;
  std::optional<int64_t> retake_at_;
};

}  // namespace tracegraph::inject
