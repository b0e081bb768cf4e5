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

  Shape shape;                // Empty for a zero-dimensional tensor, and for an argument that is not a tensor.
  std::string dtype;          // As CommonDtypeName gives it. Empty if unknown, or if the argument is not a tensor.
  std::vector<Shape> shapes;  // Set for a list of tensors.
  std::string value;          // Of an argument that is no tensor, if it was recorded: "True", "[2, 2]".
  Shape strides;              // Empty unless recorded.
};

// Parses a profiler's strings, such as `[[4, 8], []]` and `["c10::Half", "Scalar"]`. `dtypes` may be empty. A size that
// is not a number reads as -1, and truncated `sizes` give no operands.
std::vector<Operand> ParseOperands(std::string_view sizes, std::string_view dtypes, std::string_view scalars = {},
                                   std::string_view strides = {});

std::vector<Shape> ShapesOf(const std::vector<Operand>& operands);

// The numbers of "[2, 2]" or "2".
Shape ParseNumbers(std::string_view text);

// "F32", "f32", "torch.float32" and "float" all give "float32".
std::string CommonDtypeName(std::string_view dtype);

}  // namespace tracegraph
