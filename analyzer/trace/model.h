// What a framework says of its tensors, operations and gradients. A `span` here is the id that the format declares.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/trace/interval.h"
#include "schema/enum_names.h"

namespace tracegraph {

struct Operation {
  int64_t span = 0;
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  Nanos duration_ns = 0;
};

struct Tensor {
  int64_t span = 0;
  std::string name;
  std::string dtype;
  std::string device;
  std::string category;
  std::vector<int64_t> shape;
  std::optional<int64_t> bytes;
  bool requires_grad = false;
};

enum class GradientState : uint8_t { kPresent, kMissing, kZero, kNonFinite };
constexpr auto EnumNames(GradientState /*tag*/) { return schema::Names("present", "missing", "zero", "non_finite"); }

struct Gradient {
  std::string root;
  std::string key;
  GradientState state{};
  std::optional<double> norm;
};

}  // namespace tracegraph
