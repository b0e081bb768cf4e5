// One rank's operators in the chosen steps, and which one's output feeds which. They come from probes, or else from
// PyTorch's operator spans.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/link/scope.h"
#include "analyzer/trace/operands.h"

namespace tracegraph {

using OperatorId = Id<struct Operator>;

struct Operator {
  std::string_view name;
  PathId path;
  Phase phase{};
  std::optional<Nanos> duration_ns;
  std::string input_shapes;              // "[[4, 8], [8]]"; empty if not known.
  const Operation* operation = nullptr;  // Null if the operator comes from a span.
  SpanId span;
  // Null if unknown. Operators with equal operands may share the vector.
  std::shared_ptr<const std::vector<Operand>> operands;
  std::vector<OperatorId> inputs;  // Earlier operators, each once.
  std::vector<TensorId> reads;     // Named tensors that no operator produced: parameters and other state.
  OperatorId forward;              // For a backward operator, the forward operator whose gradient it computes.
};

struct Dataflow {
  Table<Operator> operators;  // In time order. A nested operator is folded into its caller.
  bool has_inputs = false;
};

Dataflow FindDataflow(const Scope& scope, const Column<PathNode, Phase>& phases);

// Whether the selector picks the operator: by phase if the text is a phase's name, otherwise by name or span.
bool Picks(const Selector& selector, const Operator& op);

// Whether a framework wrote the span for one of its operators.
bool IsOperatorSpan(const Trace& trace, const Span& span);

std::string ShapeText(const Shape& shape);

}  // namespace tracegraph
