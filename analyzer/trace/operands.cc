#include "analyzer/trace/operands.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <utility>

#include "schema/options.h"

namespace tracegraph {
namespace {

// PyTorch's profiler gives a tensor's type as C++ spells it, and other words for other arguments.
std::string DtypeOfArgument(std::string_view type) {
  static const auto* const kCppNames =
      new std::map<std::string_view, std::string_view>{{"long int", "int64"},
                                                       {"long", "int64"},
                                                       {"long long", "int64"},
                                                       {"int", "int32"},
                                                       {"short int", "int16"},
                                                       {"short", "int16"},
                                                       {"signed char", "int8"},
                                                       {"unsigned char", "uint8"},
                                                       {"complex<float>", "complex64"},
                                                       {"complex<double>", "complex128"},
                                                       {"Scalar", ""},
                                                       {"ScalarList", ""},
                                                       {"TensorList", ""}};
  if (type.starts_with("c10::")) type.remove_prefix(5);
  const auto known = kCppNames->find(type);
  return known != kCppNames->end() ? std::string(known->second) : CommonDtypeName(type);
}

// The next string of a JSON array, or empty if there is none.
std::string_view TakeQuoted(std::string_view& text) {
  const size_t open = text.find('"');
  const size_t close = open == std::string_view::npos ? open : text.find('"', open + 1);
  if (close == std::string_view::npos) return {};
  return std::exchange(text, text.substr(close + 1)).substr(open + 1, close - open - 1);
}

std::vector<Operand> ParseSizes(std::string_view text) {
  constexpr int kInOperand = 2;  // Bracket nesting depths.
  constexpr int kInListedTensor = 3;
  std::vector<Operand> operands;
  int depth = 0;
  while (!text.empty()) {
    const size_t length = std::max<size_t>(std::min(text.find_first_of("[], \t\r\n"), text.size()), 1);
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(length);
    if (token == "[") {
      if (++depth > kInListedTensor) return {};
      if (depth == kInOperand) operands.emplace_back();
      if (depth == kInListedTensor) operands.back().shapes.emplace_back();
    } else if (token == "]") {
      if (--depth < 0) return {};
    } else if (token != "," && !absl::ascii_isspace(token.front())) {
      if (depth < kInOperand) return {};
      (depth == kInOperand ? operands.back().shape : operands.back().shapes.back())
          .push_back(schema::ParseInteger(token).value_or(-1));
    }
  }
  return depth == 0 ? operands : std::vector<Operand>();
}

}  // namespace

std::vector<Operand> ParseOperands(std::string_view sizes, std::string_view dtypes, std::string_view scalars,
                                   std::string_view strides) {
  std::vector<Operand> operands = ParseSizes(sizes);
  const std::vector<Operand> steps = ParseSizes(strides);
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].dtype = DtypeOfArgument(TakeQuoted(dtypes));
    operands[i].value = TakeQuoted(scalars);
    if (i < steps.size() && steps[i].shape.size() == operands[i].shape.size()) operands[i].strides = steps[i].shape;
  }
  return operands;
}

std::vector<Shape> ShapesOf(const std::vector<Operand>& operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Operand& operand : operands) shapes.push_back(operand.shape);
  return shapes;
}

Shape ParseNumbers(std::string_view text) {
  const std::vector<Operand> parsed =
      ParseSizes(text.starts_with('[') ? "[" + std::string(text) + "]" : "[[" + std::string(text) + "]]");
  return parsed.empty() ? Shape() : parsed.front().shape;
}

std::string CommonDtypeName(std::string_view dtype) {
  static const auto* const kNames = new std::map<std::string, std::string>{{"f64", "float64"},
                                                                           {"double", "float64"},
                                                                           {"f32", "float32"},
                                                                           {"float", "float32"},
                                                                           {"f16", "float16"},
                                                                           {"half", "float16"},
                                                                           {"bf16", "bfloat16"},
                                                                           {"i64", "int64"},
                                                                           {"i32", "int32"},
                                                                           {"i16", "int16"},
                                                                           {"i8", "int8"},
                                                                           {"u64", "uint64"},
                                                                           {"u32", "uint32"},
                                                                           {"u16", "uint16"},
                                                                           {"u8", "uint8"},
                                                                           {"c64", "complex64"},
                                                                           {"f8_e4m3", "float8_e4m3fn"},
                                                                           {"f8_e5m2", "float8_e5m2"}};
  std::string name = absl::AsciiStrToLower(std::string(dtype.starts_with("torch.") ? dtype.substr(6) : dtype));
  const auto known = kNames->find(name);
  return known != kNames->end() ? known->second : name;
}

}  // namespace tracegraph
