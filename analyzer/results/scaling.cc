#include "analyzer/results/scaling.h"

#include "analyzer/analysis/forecast/forecaster.h"
#include "analyzer/analysis/selector.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

// A word such as "device" is in every memcpy's description, and in many a span's name.
bool PicksTransfer(std::string_view text, const Trace& trace, const DeviceOp& op) {
  if (Lowered(text) == (op.kind == OpKind::kCopy ? "memcpy" : "memset")) return true;
  return (text.starts_with("copy") || text == "fill" || Holds(text, "_to_")) && Holds(OpName(trace, op), text);
}

}  // namespace

void Declare(FieldList<Scaling>& f) {
  f.Add("text", &Scaling::text, "The text that picks spans, kernels and memcpys, or `class:` and a class.");
  f.Add("factor", &Scaling::factor, "What their times are multiplied by.");
}

AppliedScaling ApplyScaling(const Analysis& analysis, const Scaling& scaling) {
  const std::optional<schema::KernelClass> kernel_class =
      scaling.text.starts_with(kClassPrefix)
          ? schema::ParseEnum<schema::KernelClass>(scaling.text.substr(kClassPrefix.size()))
          : std::nullopt;
  const auto picks = [&analysis, kernel_class, text = scaling.text,
                      selector = Selector(analysis.paths(), scaling.text)](const StepGraph& step, const Edge& edge) {
    if (edge.OnHost()) return !kernel_class && selector.PicksWithin(edge.path);
    if (edge.cause != Cause::kWork) return false;
    const DeviceOp& op = step.trace().ops[edge.op];
    if (kernel_class)
      return op.kind != OpKind::kGraph && analysis.WorkOf(*step.scope).Of(edge.op).kernel_class == kernel_class;
    if (op.kind == OpKind::kKernel) return selector.PicksName(step.trace().names[op.name]);
    return op.kind != OpKind::kGraph && PicksTransfer(text, step.trace(), op);
  };
  AppliedScaling applied;
  bool any = false;
  for (const std::vector<StepGraph>& steps : analysis.model()->ranks()) {
    for (const StepGraph& step : steps) {
      for (const Edge& edge : step.graph.edges) {
        if (!picks(step, edge)) continue;
        any = true;
        applied.picks_work |= !edge.OnHost();
        applied.picks_launching_spans |= edge.cause == Cause::kCall && edge.call &&
                                         step.trace().calls[edge.call].role == schema::ApiRole::kKernelLaunch;
      }
    }
  }
  const PathId producer = analysis.forecaster().Floor(/*more_workers=*/true).path;
  applied.picks_producer = producer && !kernel_class && Selector(analysis.paths(), scaling.text).PicksWithin(producer);
  if (!any && !applied.picks_producer) return applied;
  applied.edit = [picks, factor = scaling.factor](const StepGraph& step, Lags& lags) {
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      if (picks(step, edge)) Scale(lag, factor);
    });
  };
  return applied;
}

}  // namespace tracegraph
