// The job's latest steps, and how long a typical one takes. The session holds its lock around every call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "inject/capture/step_times.h"

namespace tracegraph::inject {

class Pace {
 public:
  static constexpr size_t kRecentSteps = 64;

  void Add(const StepTimes& step);

  // The median of the latest steps of this kind, or 0 until there are a few.
  int64_t Median(std::optional<schema::StepKind> kind) const { return kinds_[IndexOf(kind)].median; }
  // For the open step, whose kind may not be known yet.
  int64_t LongestMedian() const;
  // From one step's start to the next, which includes the time between them. 0 until a step has ended.
  int64_t MeanPeriod() const;

  // At most `count`, the oldest first.
  std::vector<StepTimes> Latest(size_t count) const;

 private:
  struct OfKind {
    std::array<int64_t, kRecentSteps> times{};
    size_t count = 0;
    int64_t median = 0;
  };

  static size_t IndexOf(std::optional<schema::StepKind> kind) { return kind ? static_cast<size_t>(*kind) + 1 : 0; }

  std::array<StepTimes, kRecentSteps> steps_{};
  size_t count_ = 0;
  std::array<OfKind, schema::kNamesOf<schema::StepKind>.size() + 1> kinds_{};
};

}  // namespace tracegraph::inject
