#include "analyzer/results/efficiency.h"

#include <algorithm>
#include <cmath>

#include "analyzer/base/optional.h"

namespace tracegraph {

void Declare(FieldList<Efficiency>& f) {
  f.Add("flops", &Efficiency::flops,
        "FLOPs of the GEMMs, convolutions and attention whose shapes are known, in one step on one rank.");
  f.Add(
      "mfu", &Efficiency::mfu,
      "The share of the step that those would take at the GPU's peak for their precision. Recomputed work counts too.");
  f.Add("covered_share", &Efficiency::covered_share,
        "The share of kernel time that is in operators with a formula and shapes.");
  f.Add("over_peak", &Efficiency::over_peak, "`mfu` is over 1, so a shape or a peak is wrong.");
}

double RoundedShare(double share) { return std::round(1e4 * share) / 1e4; }

Efficiency EfficiencyOf(const Analysis& analysis) {
  const std::vector<Scope>& scopes = analysis.selection().scopes;
  double flops = 0;
  double seconds_at_peak = 0;
  double covered = 0;
  double all = 0;
  double gpus = 0;
  bool has_peaks = true;
  for (const Scope& scope : scopes) {
    const ScopeWork& work = analysis.WorkOf(scope);
    gpus += static_cast<double>(work.peaks.size());
    for (const OpId id : scope.ops()) {
      const DeviceOp& op = scope.trace().ops[id];
      if (op.timed && (op.kind == OpKind::kKernel || op.kind == OpKind::kGraph))
        all += static_cast<double>(op.time.length());
    }
    for (const OperatorWork& op : work.operators) {
      if (!op.cost) continue;
      covered += static_cast<double>(op.kernel_ns);
      if (!schema::MultipliesMatrices(op.kernel_class)) continue;
      flops += op.cost->flops;
      const auto peaks = op.kernels > 0 ? work.peaks.find(op.device) : work.peaks.begin();
      const double peak = peaks != work.peaks.end() ? peaks->second.FlopsPerSecond(op.precision) : 0;
      has_peaks &= peak > 0;
      seconds_at_peak += op.cost->flops / std::max(peak, 1.0);
    }
  }
  const double steps = static_cast<double>(std::max<int64_t>(analysis.lead().count * std::ssize(scopes), 1));
  const double mfu = 1e9 * seconds_at_peak / std::max(gpus * static_cast<double>(analysis.WallTime()), 1.0);
  return {If<int64_t>(flops > 0, std::llround(std::min(flops / steps, 9e18))),
          If(flops > 0 && has_peaks, RoundedShare(mfu)), If(all > 0, RoundedShare(covered / std::max(all, 1.0))),
          has_peaks && mfu > 1};
}

}  // namespace tracegraph
