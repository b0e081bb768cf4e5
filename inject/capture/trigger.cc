#include "inject/capture/trigger.h"

namespace tracegraph::inject {

bool Trigger::Postpone(int64_t steps) {
  typical_from_ = steps_.count() + steps;
  retake_at_.reset();
  if (first_step_ >= typical_from_) return false;
  if (steps_.history() && !steps_.finished() && typical_from_ <= options_.LatestFirstStep()) retake_at_ = typical_from_;
  return true;
}

void Trigger::ForgetPostponement() {
  typical_from_ = 0;
  retake_at_.reset();
}

bool Trigger::RetakeDue() const { return retake_at_ && !steps_.finished() && EarliestRetakeStep() >= *retake_at_; }

bool Trigger::CanRetake() const { return steps_.history() && EarliestRetakeStep() <= options_.LatestFirstStep(); }

void Trigger::Retake() {
  first_step_ = typical_from_ = EarliestRetakeStep();
  retake_at_.reset();
}

// The next step arms, and the one after it is recorded.
int64_t Trigger::EarliestRetakeStep() const { return steps_.count() + 2; }

}  // namespace tracegraph::inject
