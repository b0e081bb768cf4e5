// How many FLOPs an operator does and how many bytes it moves, from its arguments. A multiply-add is two FLOPs. Each
// tensor counts once, so the bytes are a lower bound.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "analyzer/trace/operands.h"
#include "schema/kernel_classes.h"

namespace tracegraph {

// Operators nest, as in linear, matmul and mm, and the work is counted for only one of them.
enum class Tier : uint8_t {
  kLight,    // It counts for the kernels that it launches itself.
  kWrapper,  // It counts only if no operator inside it does.
  kCore,     // It counts for every kernel below it, such as a convolution's changes of layout.
};

// Over a serving step's requests, with q new tokens and k in all, the sums of q, of k, and of the scores to compute.
struct AttentionSums {
  bool operator==(const AttentionSums&) const = default;

  double queries = 0;
  double keys = 0;
  double scores = 0;
};

// From the detailed form of vLLM's and SGLang's step marks.
std::optional<AttentionSums> AttentionSumsOf(std::string_view mark);

struct OperatorCost {
  double flops = 0;
  std::optional<double> bytes;  // Unknown if the types are.
  bool odd_sizes = false;       // A GEMM's rows are no multiple of 16 bytes, which tensor cores' loads want.
};

struct FormulaInput {
  std::span<const Operand> operands;
  double element_bytes = 0;  // For operands whose type was not recorded, or 0.
  std::optional<AttentionSums> sums;
};

struct Formula {
  using Cost = std::optional<OperatorCost> (*)(const FormulaInput&, const Formula&);

  // Empty if the recording lacks an argument that it needs.
  std::optional<OperatorCost> CostOf(const FormulaInput& input) const;

  schema::KernelClass kernel_class{};
  Tier tier{};
  Cost cost = nullptr;  // Null if only the class is known.
  size_t first = 0;     // The slot of the first operand that counts.
  size_t option = 0;    // What it means depends on `cost`.
};

std::optional<Formula> FormulaOf(std::string_view name);

// 0 for a type that is not known.
double ElementBytes(std::string_view dtype);

}  // namespace tracegraph
