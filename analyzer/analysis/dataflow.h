// One rank's operations in the chosen steps, and which fed which: from probes, or else from PyTorch's operator spans.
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
  const Operation* operation = nullptr;  // Null if it is from a span.
  SpanId span;
  std::shared_ptr<const std::vector<Operand>> operands;  // Null if not known. Operators with equal ones may share them.
  std::vector<OperatorId> inputs;                        // Earlier operators, each once.
  std::vector<TensorId> reads;  // Named tensors that no operator made: parameters, and other state.
  OperatorId forward;           // For an operator of the backward pass, the one whose gradient it computes.
};

struct Dataflow {
  Table<Operator> operators;  // In order of time. Operators that others call are part of those.
  bool has_inputs = false;
};

Dataflow FindDataflow(const Scope& scope, const Column<PathNode, Phase>& phases);

// By its phase, or else by its name or its span.
bool Picks(const Selector& selector, const Operator& op);

// Whether a framework wrote the span for one of its operators.
bool IsOperatorSpan(const Trace& trace, const Span& span);

// An attribute of an operator's span, from the text of `emit_nvtx` or the arguments of PyTorch's profiler.
std::string_view SizesOf(const Trace& trace, const Span& span);
std::string_view DtypesOf(const Trace& trace, const Span& span);

std::string ShapeText(const Shape& shape);

}  // namespace tracegraph
