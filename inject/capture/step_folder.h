// Folds a long job's later steps into blocks. Blocks grow with the job, so there are about a thousand in a week.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "inject/capture/step_times.h"
#include "schema/step_block.h"

namespace tracegraph::inject {

class StepFolder {
 public:
  // The steps up to this number are kept one by one. They are enough to show a period of some thousands.
  static constexpr int64_t kExactSteps = 20'000;

  // When a block is full, its slowest steps go to `exact` if they stand out.
  void Add(const StepTimes& step, std::vector<StepTimes>& exact);
  // Ends the open blocks, however few steps they have.
  void Close(std::vector<StepTimes>& exact);
  std::vector<schema::StepBlock> TakeBlocks();

 private:
  struct OpenBlock {
    void Fold(const StepTimes& step);

    schema::StepBlock block;
    std::map<int64_t, int64_t> buckets;
    std::vector<StepTimes> slowest;  // A heap with the fastest on top. These are not in `block` yet.
  };

  std::map<std::optional<schema::StepKind>, OpenBlock> open_;
  int64_t first_ = 0;
  int64_t last_ = 0;
  std::vector<schema::StepBlock> closed_;
};

}  // namespace tracegraph::inject
