// One step's graph as the models of fixes see it, and the change that such a model makes to it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/forecast/factors.h"
#include "analyzer/analysis/host_waits.h"

namespace tracegraph {

// A kernel, memcpy or memset of the step.
struct WorkPart {
  bool is_kernel() const { return op->kind == OpKind::kKernel; }

  size_t edge = 0;
  Nanos time = 0;
  const DeviceOp* op = nullptr;
  std::string_view name;
  const KernelWork* work = nullptr;
  const OperatorWork* owner = nullptr;  // Null unless its operator has a formula.
  const GpuPeaks* peaks = nullptr;
  PathId path;
  Phase phase{};
};

enum class HostRole : uint8_t {
  kNone,       // The edge is no host time.
  kLaunching,  // On the way to a launch.
  kLoading,
  kStalling,  // A long stretch of other work.
  kOther,
};

struct HostPart {
  HostRole role{};
  CallId launch;  // For kLaunching.
};

struct StepParts {
  StepParts(const Analysis& owner, const StepGraph& graph);

  const Analysis& analysis;
  const StepGraph& step;
  std::vector<HostWait> waits;
  std::vector<WorkPart> work;
  // The kernels that follow each other on one stream, with no sync of the host between them.
  std::vector<std::vector<const WorkPart*>> runs;
  std::vector<HostPart> host;  // One for each edge.
  bool has_loader = false;     // A span says that it loads data. Without one, a stall before an upload is taken to.
  bool trains = false;
};

struct StepChange {
  // Scales a kernel's or a copy's time, and counts it as changed.
  void ScaleWork(const WorkPart& part, Factor factor);
  // Scales the host's time on the way to each of these launches.
  void ScaleLaunches(const StepParts& parts, const absl::flat_hash_map<CallId, Factor>& by_launch);
  void Apply(const StepGraph& step, Case which, Lags& lags) const;
  bool empty() const { return factors.empty() && unblocked.empty(); }

  std::vector<std::pair<size_t, Factor>> factors;  // By edge.
  std::vector<CallId> unblocked;                   // Sorted. In the worst case, the host still waits in them.
  std::vector<const WorkPart*> changed;
  int64_t groups = 0;  // How many chains or blocks those form.
  int64_t largest_group = 0;
  bool lacks_peaks = false;  // It would change some kernels, by a factor that is not known.
};

using FixModel = StepChange (*)(const StepParts&);

}  // namespace tracegraph
