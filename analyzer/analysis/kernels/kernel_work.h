// What each kernel of some steps does: its class, and the operator whose FLOPs and bytes it shares in.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/analysis/dataflow.h"
#include "analyzer/analysis/kernels/formulas.h"
#include "analyzer/analysis/kernels/gpu_peaks.h"
#include "analyzer/link/scope.h"

namespace tracegraph {

class Analysis;

enum class Bound : uint8_t { kCompute, kMemory };
constexpr auto EnumNames(Bound /*tag*/) { return schema::Names("compute", "memory"); }

// The least time that a GPU's peaks allow.
struct Roof {
  double ns = 0;
  Bound bound{};
};

// One call of an operator that has a formula.
struct OperatorWork {
  // Its floor over its time, where both are known.
  std::optional<double> Efficiency() const;

  std::string_view name;
  schema::KernelClass kernel_class{};
  std::shared_ptr<const std::vector<Operand>> operands;  // Never null.
  std::optional<OperatorCost> cost;
  schema::Precision precision{};
  std::optional<Roof> roof;
  PathId path;
  const Operator* probed = nullptr;  // Set if it is from the probed step.
  int64_t device = kUnknown;
  int64_t kernels = 0;  // 0 on a CPU, or if the probed step's operator could not be joined to any.
  Nanos kernel_ns = 0;
};

struct KernelWork {
  schema::KernelClass kernel_class{};
  schema::Precision precision{};
  std::string_view operator_name;  // That of its owner, or else the innermost operator around it.
  int32_t owner = -1;              // A row of `operators`.
};

struct ScopeWork {
  const KernelWork& Of(OpId op) const { return kernels[op.index() - first_op]; }
  const OperatorWork* OwnerOf(OpId op) const {
    return Of(op).owner < 0 ? nullptr : &operators[static_cast<size_t>(Of(op).owner)];
  }

  size_t first_op = 0;
  std::vector<KernelWork> kernels;  // Memcpys and memsets have rows too, of the class `copy`.
  std::vector<OperatorWork> operators;
  std::map<int64_t, GpuPeaks> peaks;  // Of every device that has work.
};

ScopeWork FindWork(const Analysis& analysis, const Scope& scope);

// Empty if a peak that it needs is not known.
std::optional<Roof> RoofOf(schema::KernelClass kernel_class, const OperatorCost& cost, schema::Precision precision,
                           const GpuPeaks& peaks);

// The type of the first tensor that has one, or empty.
std::string_view DtypeOf(const std::vector<Operand>& operands);

}  // namespace tracegraph
