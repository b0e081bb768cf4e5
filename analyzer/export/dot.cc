#include <map>

#include "analyzer/base/format.h"
#include "analyzer/export/exports.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// In a quoted DOT string, a backslash starts an escape and an ampersand starts an HTML entity.
std::string Escaped(std::string_view text) {
  std::string out;
  for (const char c : schema::Printable(Shorten(text, 80))) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
    if (c == '&') out += "amp;";
  }
  return out;
}

std::string LabelOf(const Paths& paths, const Operator& op) {
  std::string label = Escaped(op.name);
  if (op.operation != nullptr && op.path != Paths::kRoot) label += "\\n" + Escaped(paths.Name(op.path));
  std::string detail =
      op.operation != nullptr && op.operation->shape ? ShapeText(*op.operation->shape) : op.input_shapes;
  if (op.duration_ns) detail += (detail.empty() ? "" : "  ") + FormatDuration(*op.duration_ns);
  return detail.empty() ? label : label + "\\n" + Escaped(detail);
}

}  // namespace

void WriteDot(const Analysis& analysis, const Selector& selector, std::ostream& out) {
  const Table<Operator>& operators = analysis.dataflow().operators;
  const Trace& trace = analysis.dataflow_scope()->trace();
  Column<Operator, bool> shown(operators.size(), false);
  std::map<Phase, std::string> nodes;
  for (const OperatorId id : operators.ids()) {
    shown[id] = Picks(selector, operators[id]);
    if (shown[id])
      nodes[operators[id].phase] +=
          fmt::format("    n{} [label=\"{}\"];\n", id.index(), LabelOf(analysis.paths(), operators[id]));
  }
  out << "digraph dataflow {\n  node [shape=box, style=rounded, fontname=\"sans-serif\", fontsize=10];\n";
  if (trace.provenance.simulated) out << "  label=\"SIMULATED\";\n";
  for (const auto& [phase, text] : nodes)
    out << fmt::format("  subgraph cluster_{0} {{\n    label=\"{0}\";\n{1}  }}\n", schema::NameOf(phase), text);
  Column<Tensor, bool> drawn(trace.tensors.size(), false);
  for (const OperatorId id : operators.ids()) {
    if (!shown[id]) continue;
    const Operator& op = operators[id];
    for (const TensorId tensor : op.reads) {
      if (!drawn[tensor])
        out << fmt::format("  t{} [shape=plaintext, label=\"{}\"];\n", tensor.index(),
                           Escaped(trace.tensors[tensor].name));
      drawn[tensor] = true;
      out << fmt::format("  t{} -> n{};\n", tensor.index(), id.index());
    }
    for (const OperatorId input : op.inputs) {
      if (shown[input]) out << fmt::format("  n{} -> n{};\n", input.index(), id.index());
    }
    if (op.forward && shown[op.forward])
      out << fmt::format("  n{} -> n{} [style=dashed, color=gray, constraint=false];\n", op.forward.index(),
                         id.index());
  }
  out << "}\n";
}

}  // namespace tracegraph
