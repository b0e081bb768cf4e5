// Decides which steps to record: those that the options name, and later ones if the program says that those were not
// typical. The session acts on the decisions, and holds its lock around every call.
#pragma once

#include <cstdint>
#include <optional>

#include "inject/capture/step_counter.h"
#include "schema/options.h"

namespace tracegraph::inject {

class Trigger {
 public:
  Trigger(const schema::CaptureOptions& options, const StepCounter& steps)
      : options_(options), steps_(steps), first_step_(options.first_step()), length_(options.choice.steps) {}

  // Tracing is armed a step early, so that the cost of switching it on stays out of the capture.
  int64_t arming_step() const { return first_step_ - 1; }
  int64_t first_step() const { return first_step_; }
  int64_t last_step() const { return first_step_ + length_ - 1; }

  // Moves on to a later capture, and gives up any retake.
  void Aim(int64_t first_step, int64_t steps) {
    first_step_ = first_step;
    length_ = steps;
    retake_at_.reset();
  }

  // The steps before this number are warm-up. It is 0 while the capture itself is in the program's start-up, since the
  // capture should then be compared with the steps around it.
  int64_t warmup_end() const { return typical_from_ <= first_step_ ? typical_from_ : 0; }

  // The program says that the first typical step comes `steps` after the open one. Returns whether the capture is
  // earlier than that. Such a capture still goes ahead, since the program may end first, and a retake is planned if the
  // options allow.
  bool Postpone(int64_t steps);
  // Call when step counting restarts.
  void ForgetPostponement();

  bool retake_planned() const { return retake_at_.has_value(); }
  // Whether the next step is at or past the planned retake's arming step.
  bool RetakeDue() const;
  // Whether the options and the steps' history still allow a retake that arms in the next step.
  bool CanRetake() const;
  // Both end the planned retake. Retake moves the capture so that the next step is the arming step, and DropRetake
  // gives it up.
  void Retake();
  void DropRetake() { retake_at_.reset(); }

 private:
  int64_t EarliestRetakeStep() const;

  const schema::CaptureOptions& options_;
  const StepCounter& steps_;
  int64_t first_step_;
  int64_t length_;
  int64_t typical_from_ = 0;
  std::optional<int64_t> retake_at_;
};

}  // namespace tracegraph::inject
