// Joins the operators of a dump's probed step, which have shapes, to the kernels of a timed step, which have times.
#pragma once

#include <vector>

#include "analyzer/analysis/dataflow.h"
#include "analyzer/analysis/kernels/formulas.h"
#include "analyzer/link/scope.h"

namespace tracegraph {

struct ProbedOperator {
  const Operator* op = nullptr;
  Formula formula;
  std::shared_ptr<const std::vector<Operand>> operands;
  std::vector<OpId> kernels;  // Empty where the join is in doubt.
};

// The operators that have a formula. Both steps run the same code, so within one module and phase the nth operator of a
// class launched the nth kernel of that class, if there are as many of each.
std::vector<ProbedOperator> JoinProbedStep(const Scope& scope, const Step& step, const Dataflow& flow,
                                           const Paths& paths, const Column<PathNode, Phase>& phases);

}  // namespace tracegraph
