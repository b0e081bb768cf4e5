#include <map>

#include "analyzer/render/exports.h"
#include "analyzer/trace/wording.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// Inside quotes, a backslash starts an escape and an ampersand an entity.
std::string Escaped(std::string_view text) {
  std::string out;
  for (const char c : schema::Printable(Shorten(text, 80))) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
    if (c == '&') out += "amp;";
  }
  return out;
}

std::string LabelOf(const Paths& paths, const Step& step) {
  std::string label = Escaped(step.name);
  if (step.operation != nullptr && step.path != Paths::kRoot) label += "\\n" + Escaped(paths.Name(step.path));
  std::string detail =
      step.operation != nullptr && step.operation->shape ? ShapeText(*step.operation->shape) : step.input_shapes;
  if (step.duration_ns) detail += (detail.empty() ? "" : "  ") + FormatDuration(*step.duration_ns);
  return detail.empty() ? label : label + "\\n" + Escaped(detail);
}

}  // namespace

void WriteDot(const Inquiry& inquiry, const Selector& selector, std::ostream& out) {
  const Table<Step>& steps = inquiry.dataflow().steps;
  const Trace& trace = inquiry.focus().scopes.front().trace();
  Column<Step, bool> shown(steps.size(), false);
  std::map<Phase, std::string> nodes;
  for (const StepId id : steps.ids()) {
    shown[id] = Picks(selector, steps[id]);
    if (shown[id])
      nodes[steps[id].phase] +=
          fmt::format("    n{} [label=\"{}\"];\n", id.index(), LabelOf(inquiry.paths(), steps[id]));
  }
  out << "digraph dataflow {\n  node [shape=box, style=rounded, fontname=\"sans-serif\", fontsize=10];\n";
  if (trace.provenance.simulated) out << "  label=\"SIMULATED\";\n";
  for (const auto& [phase, text] : nodes)
    out << fmt::format("  subgraph cluster_{0} {{\n    label=\"{0}\";\n{1}  }}\n", schema::NameOf(phase), text);
  Column<Tensor, bool> drawn(trace.tensors.size(), false);
  for (const StepId id : steps.ids()) {
    if (!shown[id]) continue;
    const Step& step = steps[id];
    for (const TensorId tensor : step.reads) {
      if (!drawn[tensor])
        out << fmt::format("  t{} [shape=plaintext, label=\"{}\"];\n", tensor.index(),
                           Escaped(trace.tensors[tensor].name));
      drawn[tensor] = true;
      out << fmt::format("  t{} -> n{};\n", tensor.index(), id.index());
    }
    for (const StepId input : step.inputs) {
      if (shown[input]) out << fmt::format("  n{} -> n{};\n", input.index(), id.index());
    }
    if (step.forward && shown[step.forward])
      out << fmt::format("  n{} -> n{} [style=dashed, color=gray, constraint=false];\n", step.forward.index(),
                         id.index());
  }
  out << "}\n";
}

}  // namespace tracegraph
