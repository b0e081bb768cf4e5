// An operator's inputs, with their shapes and types parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/model.h"

namespace tracegraph {

// One argument of an operator.
struct Operand {
  bool operator==(const Operand&) const = default;

  Shape shape;                // Empty for a tensor of no dimensions, and for what is no tensor.
  std::string dtype;          // As CommonDtypeName gives it. Empty if it is not known, or the argument is no tensor.
  std::vector<Shape> shapes;  // Of a list of tensors.
};

// From a profiler's texts, such as `[[4, 8], []]` and `["c10::Half", "Scalar"]`. `dtypes` may be empty. A size that is
// no number reads as -1, and a text that is not whole gives no operands.
std::vector<Operand> ParseOperands(std::string_view sizes, std::string_view dtypes);

// "F32", "f32", "torch.float32" and "float" all give "float32".
std::string CommonDtypeName(std::string_view dtype);

}  // namespace tracegraph
