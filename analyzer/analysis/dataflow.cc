#include "analyzer/analysis/dataflow.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "schema/options.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

constexpr std::string_view kEnginePrefix = "autograd::engine::evaluate_function: ";

template <typename Item>
void SortAndDeduplicate(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

void FromProbes(const Scope& scope, const Column<PathNode, Phase>& phases, Dataflow& flow) {
  const Trace& trace = scope.trace();
  absl::flat_hash_map<uint64_t, OperatorId> producers;
  absl::flat_hash_map<int64_t, OperatorId> by_seq;
  for (const Operation& operation : trace.operations) {
    const PathId path = scope.PathOf(operation.origin);
    if (!path) continue;
    Operator op{operation.name,        path, operation.phase != Phase::kUnknown ? operation.phase : phases[path],
                operation.duration_ns, "",   &operation};
    std::vector<Operand> operands;
    for (const TensorUse& input : operation.inputs) {
      Operand& operand = operands.emplace_back();
      if (input.tensor)
        operand = {trace.tensors[input.tensor].shape, CommonDtypeName(trace.tensors[input.tensor].dtype)};
      if (const auto producer = producers.find(input.id); producer != producers.end()) {
        op.inputs.push_back(producer->second);
      } else if (input.tensor && !trace.tensors[input.tensor].name.empty()) {
        op.reads.push_back(input.tensor);
      }
      if (input.tensor)
        op.input_shapes += (op.input_shapes.empty() ? "[" : ", ") + ShapeText(trace.tensors[input.tensor].shape);
    }
    if (!operands.empty()) op.operands = std::make_shared<const std::vector<Operand>>(std::move(operands));
    if (!op.input_shapes.empty()) op.input_shapes += ']';
    if (operation.forward_seq) op.forward = by_seq[operation.forward_seq.value_or(0)];
    flow.has_inputs |= !operation.inputs.empty();
    const OperatorId id = flow.operators.Add(std::move(op));
    for (const TensorUse& output : operation.outputs) producers[output.id] = id;
    if (operation.seq) by_seq[operation.seq.value_or(0)] = id;
  }
}

class SpanFlow {
 public:
  SpanFlow(const Scope& scope, const Column<PathNode, Phase>& phases, Dataflow& flow)
      : scope_(scope), trace_(scope.trace()), phases_(phases), flow_(flow), operators_(trace_.spans.size()) {}

  void Build() {
    std::vector<SpanId> spans = scope_.spans();
    std::ranges::stable_sort(spans, {}, [this](SpanId id) { return trace_.spans[id].time.start; });
    for (const SpanId id : spans) {
      const Span& span = trace_.spans[id];
      if (span.parent) operators_[id] = operators_[span.parent];
      if (IsOperatorSpan(trace_, span)) Add(id, span);
    }
  }

 private:
  void TakeOperands(const Span& span, Operator& op) {
    const std::pair texts(SizesOf(trace_, span), DtypesOf(trace_, span));
    if (texts.first.empty()) return;
    std::shared_ptr<const std::vector<Operand>>& parsed = operands_[texts];
    if (!parsed) parsed = std::make_shared<const std::vector<Operand>>(ParseOperands(texts.first, texts.second));
    op.input_shapes = texts.first;
    op.operands = parsed;
  }

  void Add(SpanId id, const Span& span) {
    const schema::OperatorText text = schema::SplitOperatorText(trace_.names[span.name]);
    if (!operators_[id]) {
      const PathId path = scope_.PlaceOf(id).path;
      const std::string_view name =
          text.name.starts_with(kEnginePrefix) ? text.name.substr(kEnginePrefix.size()) : text.name;
      operators_[id] =
          flow_.operators.Add({name, path, phases_[path] != Phase::kUnknown ? phases_[path] : Phase::kForward,
                               span.time.length(), "", nullptr, id});
    }
    Operator& op = flow_.operators[operators_[id]];
    if (op.input_shapes.empty()) TakeOperands(span, op);
    if (const std::optional<int64_t> op_id = schema::ParseInteger(text.op_id)) by_op_id_[*op_id] = operators_[id];
    // `input_op_ids` looks like "[(16,0), (0,-1)]": each input's producer, and which of that producer's outputs it is.
    for (std::string_view rest = text.input_op_ids; rest.find('(') != std::string_view::npos;) {
      rest.remove_prefix(rest.find('(') + 1);
      flow_.has_inputs = true;
      const auto producer = by_op_id_.find(schema::ParseInteger(rest.substr(0, rest.find(','))).value_or(0));
      if (producer != by_op_id_.end() && producer->second < operators_[id]) op.inputs.push_back(producer->second);
    }

    // An operator that creates no autograd node shows the sequence number that the next node will get, so the last
    // operator with a number is the one that created the node.
    const std::optional<int64_t> seq =
        text.seq.empty() ? AttributeOf<int64_t>(trace_, span, "seq") : schema::ParseInteger(text.seq);
    if (!seq) return;
    if (!trace_.names[trace_.spans[op.span].name].starts_with(kEnginePrefix)) {
      if (op.phase != Phase::kBackward) by_seq_[*seq] = operators_[id];
    } else if (text.name.ends_with(op.name)) {
      op.forward = by_seq_[*seq];
    }
  }

  const Scope& scope_;
  const Trace& trace_;
  const Column<PathNode, Phase>& phases_;
  Dataflow& flow_;
  Column<Span, OperatorId> operators_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::shared_ptr<const std::vector<Operand>>>
      operands_;
  absl::flat_hash_map<int64_t, OperatorId> by_op_id_;
  absl::flat_hash_map<int64_t, OperatorId> by_seq_;
};

}  // namespace

bool Picks(const Selector& selector, const Operator& op) {
  if (std::ranges::any_of(schema::kNamesOf<Phase>, [&selector](std::string_view phase) { return selector.Is(phase); }))
    return selector.Is(schema::NameOf(op.phase));
  return selector.PicksName(op.name) || selector.PicksWithin(op.path);
}

bool IsOperatorSpan(const Trace& trace, const Span& span) {
  const std::string_view text = trace.names[span.name];
  return text.starts_with("aten::") || text.starts_with(kEnginePrefix) || !SizesOf(trace, span).empty() ||
         AttributeOf<int64_t>(trace, span, "seq") || !schema::SplitOperatorText(text).seq.empty();
}

std::string ShapeText(const Shape& shape) { return "[" + absl::StrJoin(shape, ", ") + "]"; }

Dataflow FindDataflow(const Scope& scope, const Column<PathNode, Phase>& phases) {
  Dataflow flow;
  FromProbes(scope, phases, flow);
  if (flow.operators.empty()) SpanFlow(scope, phases, flow).Build();
  for (Operator& op : flow.operators) {
    SortAndDeduplicate(op.inputs);
    SortAndDeduplicate(op.reads);
  }
  return flow;
}

}  // namespace tracegraph
