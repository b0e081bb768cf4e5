#include "inject/capture/step_folder.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace tracegraph::inject {
namespace {

constexpr int64_t kBlockOneIn = 100;  // A block has this part of the steps before it, which a kill can lose.
constexpr size_t kSlowestKept = 16;
constexpr double kStandsOut = 1.5;  // Times the mean of the rest of its block.

}  // namespace

void StepFolder::OpenBlock::Fold(const StepTimes& step) {
  ++block.count;
  block.total_ns += step.length();
  if (step.work.samples) block.samples = block.samples.value_or(0) + *step.work.samples;
  if (step.work.tokens) block.tokens = block.tokens.value_or(0) + *step.work.tokens;
  ++buckets[schema::StepBlock::BucketOf(step.length())];
}

void StepFolder::Add(const StepTimes& step, std::vector<StepTimes>& exact) {
  if (open_.empty()) first_ = step.number;
  last_ = step.number;
  OpenBlock& open = open_[step.work.kind];
  open.slowest.push_back(step);
  std::ranges::push_heap(open.slowest, std::greater(), &StepTimes::length);
  if (open.slowest.size() > kSlowestKept) {
    std::ranges::pop_heap(open.slowest, std::greater(), &StepTimes::length);
    open.Fold(open.slowest.back());
    open.slowest.pop_back();
  }
  if (last_ - first_ >= first_ / kBlockOneIn) Close(exact);
}

void StepFolder::Close(std::vector<StepTimes>& exact) {
  for (auto& [kind, open] : std::exchange(open_, {})) {
    schema::StepBlock& block = open.block;
    const double limit =
        kStandsOut * static_cast<double>(block.total_ns) / static_cast<double>(std::max<int64_t>(block.count, 1));
    for (const StepTimes& step : open.slowest)
      static_cast<double>(step.length()) > limit ? exact.push_back(step) : open.Fold(step);
    if (block.count == 0) continue;
    block.first = first_;
    block.last = last_;
    block.kind = kind;
    for (const auto& [number, count] : open.buckets) block.buckets.push_back({number, count});
    closed_.push_back(std::move(block));
  }
}

std::vector<schema::StepBlock> StepFolder::TakeBlocks() { return std::exchange(closed_, {}); }

}  // namespace tracegraph::inject
