#include "analyzer/analysis/kernels/formulas.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"

namespace tracegraph {
namespace {

using MaybeCost = std::optional<OperatorCost>;
using schema::KernelClass;

// The sum of bytes with this in it is unknown.
constexpr double kUnknownBytes = std::numeric_limits<double>::quiet_NaN();

double ProductOf(std::span<const int64_t> sizes) {
  double product = 1;
  for (const int64_t size : sizes) product *= static_cast<double>(size);
  return product;
}

const Operand& Slot(const FormulaInput& in, size_t slot) {
  static const auto* const kAbsent = new Operand;
  return slot < in.operands.size() ? in.operands[slot] : *kAbsent;
}

double ElementBytesOf(const FormulaInput& in, const Operand& operand) {
  const double size = operand.dtype.empty() ? in.element_bytes : ElementBytes(operand.dtype);
  return size > 0 ? size : kUnknownBytes;
}

// An axis with a stride of 0 is stored once.
double BytesOf(const FormulaInput& in, const Operand& operand) {
  if (operand.shape.empty()) return 0;
  double elements = 1;
  for (size_t i = 0; i < operand.shape.size(); ++i)
    elements *= !operand.strides.empty() && operand.strides[i] == 0 ? 1 : static_cast<double>(operand.shape[i]);
  return elements * ElementBytesOf(in, operand);
}

double AllBytes(const FormulaInput& in) {
  double bytes = 0;
  for (const Operand& operand : in.operands) bytes += BytesOf(in, operand);
  return bytes;
}

const Operand& LargestOperand(const FormulaInput& in) {
  return *std::ranges::max_element(in.operands, {},
                                   [](const Operand& each) { return each.shape.empty() ? 0 : ProductOf(each.shape); });
}

OperatorCost CostFrom(double flops, double bytes) { return {flops, If(!std::isnan(bytes), bytes)}; }

OperatorCost ProductCost(const FormulaInput& in, const Operand& a, double rows, int64_t k, int64_t n,
                         double other_bytes) {
  constexpr int64_t kAlignment = 16;
  const double size = ElementBytesOf(in, a);
  // fp8 and int8 products are wider than their inputs.
  OperatorCost cost = CostFrom(2 * rows * static_cast<double>(k) * static_cast<double>(n),
                               BytesOf(in, a) + other_bytes + (rows * static_cast<double>(n) * (size < 2 ? 2 : size)));
  const auto is_odd = [size](int64_t length) { return std::fmod(static_cast<double>(length) * size, kAlignment) > 0; };
  cost.odd_sizes = is_odd(k) || is_odd(n);
  return cost;
}

// [..., M, K] by [..., K, N]. A slot before them is the bias.
MaybeCost MatmulCost(const FormulaInput& in, const Formula& formula) {
  const Operand& a = Slot(in, formula.first);
  const Operand& b = Slot(in, formula.first + 1);
  if (a.shape.size() < 2 || b.shape.size() < 2 || a.shape.back() != b.shape.end()[-2]) return std::nullopt;
  double batch = 1;
  for (size_t back = 3; back <= std::max(a.shape.size(), b.shape.size()); ++back) {
    const auto along = [back](const Shape& shape) { return back <= shape.size() ? shape[shape.size() - back] : 1; };
    batch *= static_cast<double>(along(a.shape) == 1 ? along(b.shape) : along(a.shape));
  }
  return ProductCost(in, a, batch * static_cast<double>(a.shape.end()[-2]), a.shape.back(), b.shape.back(),
                     BytesOf(in, b) + (formula.first > 0 ? BytesOf(in, Slot(in, 0)) : 0));
}

// [..., K] by [N, K], and a bias.
MaybeCost LinearCost(const FormulaInput& in, const Formula& /*formula*/) {
  const Operand& a = Slot(in, 0);
  const Operand& weight = Slot(in, 1);
  if (a.shape.empty() || weight.shape.size() != 2 || a.shape.back() != weight.shape[1]) return std::nullopt;
  return ProductCost(in, a, ProductOf(std::span(a.shape).first(a.shape.size() - 1)), weight.shape[1], weight.shape[0],
                     BytesOf(in, weight) + BytesOf(in, Slot(in, 2)));
}

double Positions(const Operand& image) { return ProductOf(std::span(image.shape).subspan(2)); }

// Input, weight, bias, stride, padding and dilation. `option` is the slot of `transposed`, if there is one, and the
// output's padding and the groups follow that.
MaybeCost ConvolutionCost(const FormulaInput& in, const Formula& formula) {
  const Operand& x = Slot(in, 0);
  const Operand& weight = Slot(in, 1);
  if (x.shape.size() < 3 || weight.shape.size() != x.shape.size()) return std::nullopt;
  const bool transposed = formula.option != 0 && Slot(in, formula.option).value == "True";
  double positions = 1;
  for (size_t axis = 2; axis < x.shape.size(); ++axis) {
    const auto along = [&](size_t slot) {
      const Shape numbers = ParseNumbers(Slot(in, slot).value);
      return numbers.empty() || numbers[0] < 0 ? kUnknownBytes
                                               : static_cast<double>(numbers[std::min(axis - 2, numbers.size() - 1)]);
    };
    const auto size = static_cast<double>(x.shape[axis]);
    const double reach = (along(5) * static_cast<double>(weight.shape[axis] - 1)) + 1 - (2 * along(4));
    positions *= transposed ? ((size - 1) * along(3)) + reach + along(formula.option + 1)
                            : std::floor((size - reach) / along(3)) + 1;
  }
  if (!std::isfinite(positions) || positions <= 0 || weight.shape[0] == 0) return std::nullopt;
  const Shape groups = ParseNumbers(Slot(in, formula.option + 2).value);
  const double channels =
      transposed ? static_cast<double>(weight.shape[1]) * ProductOf(groups) : static_cast<double>(weight.shape[0]);
  const auto batch = static_cast<double>(x.shape[0]);
  return CostFrom(2 * batch * ProductOf(weight.shape) * (transposed ? Positions(x) : positions),
                  BytesOf(in, x) + BytesOf(in, weight) + (batch * channels * positions * ElementBytesOf(in, x)));
}

// The forward count once for the input's gradient and once for the weight's, if its mask asks for them.
MaybeCost ConvolutionBackwardCost(const FormulaInput& in, const Formula& /*formula*/) {
  const Operand& dy = Slot(in, 0);
  const Operand& x = Slot(in, 1);
  const Operand& weight = Slot(in, 2);
  const std::string_view mask = Slot(in, 10).value;
  if (dy.shape.size() < 3 || x.shape.size() != dy.shape.size() || !Holds(mask, ",")) return std::nullopt;
  const double of_input = Holds(mask.substr(0, mask.find(',')), "True") ? 1 : 0;
  const double of_weight = Holds(mask.substr(mask.find(','), mask.rfind(',') - mask.find(',')), "True") ? 1 : 0;
  const double once =
      2 * static_cast<double>(dy.shape[0]) * ProductOf(weight.shape) * Positions(Slot(in, 7).value == "True" ? x : dy);
  return CostFrom((of_input + of_weight) * once,
                  BytesOf(in, dy) + ((of_input + of_weight) * (BytesOf(in, x) + BytesOf(in, weight))));
}

// q, k and v from slot `first`, which is 1 in the backward pass. `option` is the slot that says whether it is causal.
template <size_t kHeadAxis>
MaybeCost AttentionCost(const FormulaInput& in, const Formula& formula) {
  const Operand& q = Slot(in, formula.first);
  const Operand& k = Slot(in, formula.first + 1);
  const Operand& v = Slot(in, formula.first + 2);
  const std::string& causal = Slot(in, formula.option).value;
  if (q.shape.size() != 4 || k.shape.size() != 4 || v.shape.size() != 4 || causal.empty()) return std::nullopt;
  const auto queries = static_cast<double>(q.shape[3 - kHeadAxis]);
  const auto keys = static_cast<double>(k.shape[3 - kHeadAxis]);
  const double masked =
      causal == "False" || causal == "0" ? 0 : (queries <= keys ? queries * queries / 2 : keys * keys / 2);
  const double heads = static_cast<double>(q.shape[0]) * static_cast<double>(q.shape[kHeadAxis]);
  const auto key_size = static_cast<double>(q.shape[3]);
  const auto value_size = static_cast<double>(v.shape[3]);
  const bool backward = formula.first > 0;
  // The backward pass computes the scores again.
  const double each = backward ? (3 * key_size) + (2 * value_size) : key_size + value_size;
  const double bytes =
      BytesOf(in, q) + BytesOf(in, k) + BytesOf(in, v) + (heads * queries * value_size * ElementBytesOf(in, q));
  return CostFrom(2 * heads * ((queries * keys) - masked) * each, backward ? 2 * bytes : bytes);
}

// [tokens, heads, size]. The requests' lengths are inside tensors, so they come from the step's mark.
MaybeCost PagedAttentionCost(const FormulaInput& in, const Formula& /*formula*/) {
  const Operand& q = Slot(in, 0);
  const Operand& v = Slot(in, 2);
  if (!in.sums || q.shape.size() != 3 || v.shape.size() != 3) return std::nullopt;
  const double sizes = static_cast<double>(q.shape[2]) + static_cast<double>(v.shape[2]);
  const auto heads = static_cast<double>(q.shape[1]);
  return CostFrom(
      2 * heads * sizes * in.sums->scores,
      ElementBytesOf(in, q) * sizes * ((heads * in.sums->queries) + (static_cast<double>(v.shape[1]) * in.sums->keys)));
}

// `first` is the FLOPs for an element of the largest operand, and `option` how often that is read or written.
MaybeCost PassesCost(const FormulaInput& in, const Formula& formula) {
  const Operand& x = LargestOperand(in);
  if (x.shape.empty()) return std::nullopt;
  return CostFrom(static_cast<double>(formula.first) * ProductOf(x.shape),
                  static_cast<double>(formula.option) * BytesOf(in, x));
}

// The first `first` slots are inputs, and a tensor after them is `out`. `option` is the output's element size, if that
// is not the inputs'.
MaybeCost ElementwiseCost(const FormulaInput& in, const Formula& formula) {
  Shape reversed;
  double widest = 0;
  double read = 0;
  for (const Operand& operand : in.operands.first(std::min(formula.first, in.operands.size()))) {
    read += BytesOf(in, operand);
    reversed.resize(std::max(reversed.size(), operand.shape.size()), 1);
    for (size_t i = 0; i < operand.shape.size(); ++i)
      reversed[i] = reversed[i] == 1 ? operand.shape[operand.shape.size() - 1 - i] : reversed[i];
    if (!operand.shape.empty()) widest = std::max(widest, ElementBytesOf(in, operand));
  }
  const double elements = ProductOf(reversed);
  return CostFrom(elements, read + (elements * (formula.option != 0 ? static_cast<double>(formula.option) : widest)));
}

// For operators that list their outputs among their operands.
MaybeCost ListedCost(const FormulaInput& in, const Formula& /*formula*/) { return CostFrom(0, AllBytes(in)); }

// The output counts where the axes were recorded.
MaybeCost ReductionCost(const FormulaInput& in, const Formula& /*formula*/) {
  const Operand& x = Slot(in, 0);
  const Shape axes = Slot(in, 1).value.starts_with('[') ? ParseNumbers(Slot(in, 1).value) : Shape();
  double kept = axes.empty() ? 0 : 1;
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    if (std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(x.shape)) == 0)
      kept *= static_cast<double>(x.shape[static_cast<size_t>(axis)]);
  }
  return CostFrom(ProductOf(x.shape), BytesOf(in, x) + (kept * ElementBytesOf(in, x)));
}

// The slots are those of PyTorch's native_functions.yaml.
absl::flat_hash_map<std::string_view, Formula> MakeFormulas() {
  using enum KernelClass;
  using enum Tier;
  absl::flat_hash_map<std::string_view, Formula> all;
  const auto add = [&all](const Formula& formula, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) all[name] = formula;
  };
  add({kGemm, kCore, MatmulCost}, {"mm", "bmm", "_scaled_mm", "_scaled_mm_v2", "_int_mm"});
  add({kGemm, kCore, MatmulCost, 1}, {"addmm", "baddbmm", "_addmm_activation"});
  add({kGemm, kWrapper, MatmulCost}, {"matmul"});
  add({kGemm, kWrapper, LinearCost}, {"linear", "vllm::rocm_unquantized_gemm", "aiter::gemm_a16w16"});
  add({kConvolution, kCore, ConvolutionCost, 0, 6}, {"convolution", "_convolution"});
  add({kConvolution, kWrapper, ConvolutionCost}, {"conv1d", "conv2d", "conv3d"});
  add({kConvolution, kCore, ConvolutionBackwardCost}, {"convolution_backward"});
  add({kAttention, kWrapper, AttentionCost<1>, 0, 5}, {"scaled_dot_product_attention"});
  add({kAttention, kCore, AttentionCost<1>, 0, 4},
      {"_scaled_dot_product_flash_attention", "_scaled_dot_product_flash_attention_for_cpu"});
  add({kAttention, kCore, AttentionCost<1>, 0, 6},
      {"_scaled_dot_product_efficient_attention", "_scaled_dot_product_cudnn_attention"});
  add({kAttention, kCore, AttentionCost<1>, 1, 11},
      {"_scaled_dot_product_flash_attention_backward", "_scaled_dot_product_efficient_attention_backward"});
  add({kAttention, kCore, AttentionCost<1>, 1, 7}, {"_scaled_dot_product_flash_attention_for_cpu_backward"});
  add({kAttention, kCore, AttentionCost<1>, 1, 14}, {"_scaled_dot_product_cudnn_attention_backward"});
  add({kAttention, kCore, AttentionCost<2>, 0, 8}, {"_flash_attention_forward"});
  add({kAttention, kCore, AttentionCost<2>, 1, 11}, {"_flash_attention_backward"});
  add({kAttention, kCore, AttentionCost<2>, 0, 9}, {"_efficient_attention_forward"});
  add({kAttention, kCore, AttentionCost<2>, 1, 14}, {"_efficient_attention_backward"});
  add({kAttention, kWrapper, PagedAttentionCost},
      {"vllm::unified_attention", "vllm::unified_attention_with_output", "aiter::mha_batch_prefill"});
  add({kReduction, kLight, PassesCost, 5, 2}, {"_softmax", "_log_softmax"});
  add({kReduction, kLight, PassesCost, 4, 3}, {"_softmax_backward_data", "_log_softmax_backward_data"});
  add({kReduction, kLight, ReductionCost}, {"sum", "mean", "max", "min", "amax", "amin", "argmax", "prod", "var", "std",
                                            "var_mean", "linalg_vector_norm", "any", "all"});
  add({kCopy, kLight, ListedCost}, {"copy", "fill"});
  add({kElementwise, kLight, ElementwiseCost, 2, 1}, {"eq", "ne", "lt", "le", "gt", "ge"});
  add({kElementwise, kLight, ElementwiseCost, 1},
      {"neg",      "sqrt",      "rsqrt", "reciprocal", "exp",       "log",           "abs",  "sin",
       "cos",      "erf",       "tanh",  "sigmoid",    "relu",      "gelu",          "silu", "leaky_relu",
       "hardtanh", "threshold", "clamp", "clamp_min",  "clamp_max", "native_dropout"});
  add({kElementwise, kLight, ElementwiseCost, 2},
      {"add", "sub", "mul", "div", "pow", "maximum", "minimum", "masked_fill", "tanh_backward", "sigmoid_backward",
       "gelu_backward", "silu_backward", "threshold_backward", "leaky_relu_backward", "native_dropout_backward"});
  add({kElementwise, kLight, ElementwiseCost, 3}, {"where", "addcmul", "addcdiv", "lerp"});
  return all;
}

// Every library has norms of its own, which differ only in the order of their arguments.
std::optional<Formula> FormulaOfFamily(std::string_view name, bool is_aten) {
  const auto says = [name](std::string_view word) { return Holds(name, word); };
  if (std::ranges::any_of(schema::Names("layer_norm", "layernorm", "batch_norm", "group_norm", "groupnorm",
                                        "instance_norm", "rms_norm", "rmsnorm"),
                          says)) {
    const bool launches =
        is_aten && std::ranges::any_of(schema::Names("native_", "cudnn_", "miopen_", "_fused_"), says);
    const bool backward = says("backward") || says("bwd");
    const size_t adds = says("add") ? 1 : 0;
    const size_t forward_flops = says("rms") ? 4 : 5;
    return Formula{KernelClass::kNorm, launches ? Tier::kCore : Tier::kWrapper, PassesCost,
                   backward ? 9 : forward_flops + adds, backward ? 3 : 2 + (2 * adds)};
  }
  if (is_aten && says("conv") && !says("convert")) return Formula{KernelClass::kConvolution, Tier::kWrapper};
  return std::nullopt;
}

}  // namespace

std::optional<AttentionSums> AttentionSumsOf(std::string_view mark) {
  const auto number_after = [](std::string_view text, std::string_view label) {
    int64_t number = 0;
    if (const size_t at = text.find(label); at != std::string_view::npos)
      std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
    return static_cast<double>(std::max<int64_t>(number, 0));
  };
  AttentionSums sums;
  for (const bool prefill : {true, false}) {
    // "_context_9(sq8155sk8430sqsq7475785sqsk7671310)" or " c_sq=8155 c_sk=8430 ...". In the first, "sk" comes before
    // "sqsk".
    const size_t at = mark.find(prefill ? "_context_" : "_generation_");
    const auto sum = [&](std::string_view name) {
      return at != std::string_view::npos ? number_after(mark.substr(at, mark.find(')', at) - at), name)
                                          : number_after(mark, (prefill ? " c_" : " g_") + std::string(name) + "=");
    };
    sums.queries += sum("sq");
    sums.keys += sum("sk");
    sums.scores += sum("sqsk") - (prefill ? sum("sqsq") / 2 : 0);
  }
  return If(sums.scores > 0, sums);
}

std::optional<OperatorCost> Formula::CostOf(const FormulaInput& input) const {
  const auto is_negative = [](const Operand& operand) {
    return std::ranges::any_of(operand.shape, [](int64_t size) { return size < 0; });
  };
  if (cost == nullptr || input.operands.empty() || std::ranges::any_of(input.operands, is_negative))
    return std::nullopt;
  constexpr double kBeyondAnyGpu = 1e18;
  const MaybeCost found = cost(input, *this);
  return found && found->bytes.value_or(0) >= 0 && found->flops < kBeyondAnyGpu &&
                 found->bytes.value_or(0) < kBeyondAnyGpu
             ? found
             : std::nullopt;
}

std::optional<Formula> FormulaOf(std::string_view name) {
  static const auto* const kFormulas = new auto(MakeFormulas());
  constexpr std::string_view kAten = "aten::";
  if (name.starts_with("triton_poi_")) return Formula{KernelClass::kElementwise, Tier::kLight, ListedCost};
  if (name.starts_with("triton_red_") || name.starts_with("triton_per_"))
    return Formula{Holds(name, "norm") ? KernelClass::kNorm : KernelClass::kReduction, Tier::kLight, ListedCost};
  if (!Holds(name, "::") || name.starts_with("autograd::")) return std::nullopt;
  const bool is_aten = name.starts_with(kAten);
  // "add_" is "add" in place.
  if (is_aten) name = name.substr(kAten.size(), name.size() - kAten.size() - (name.ends_with('_') ? 1 : 0));
  const auto found = kFormulas->find(name);
  return found != kFormulas->end() ? found->second : FormulaOfFamily(name, is_aten);
}

double ElementBytes(std::string_view dtype) {
  if (dtype == "bool" || dtype.starts_with("float8")) return 1;
  const size_t digits = dtype.find_last_not_of("0123456789") + 1;
  int bits = 0;
  std::from_chars(dtype.data() + digits, dtype.data() + dtype.size(), bits);
  return bits >= 8 ? bits / 8.0 : 0;
}

}  // namespace tracegraph
