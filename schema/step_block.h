// A long job's later steps are kept as sums over blocks, so that its dump stays small.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "schema/step_work.h"

namespace tracegraph::schema {

// Of the steps of one kind from `first` to `last`, those that have no record of their own.
struct StepBlock {
  // Times are counted in buckets that are about 4% wide.
  static constexpr double kBucketsInOctave = 16;
  static int64_t BucketOf(int64_t time) {
    return time > 0 ? static_cast<int64_t>(kBucketsInOctave * std::log2(static_cast<double>(time))) : 0;
  }
  static double MiddleOf(int64_t bucket) { return std::exp2((static_cast<double>(bucket) + 0.5) / kBucketsInOctave); }

  struct Bucket {
    int64_t number = 0;
    int64_t count = 0;
  };

  int64_t first = 0;
  int64_t last = 0;
  int64_t count = 0;
  int64_t total_ns = 0;
  std::optional<StepKind> kind;
  std::optional<int64_t> samples;
  std::optional<int64_t> tokens;
  std::vector<Bucket> buckets;
};

}  // namespace tracegraph::schema
