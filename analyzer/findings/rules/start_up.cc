// CUDA and its libraries start up within the analysed time, which happens once in a process.

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"

namespace tracegraph {
namespace {

// Making a context takes from a few tens of milliseconds to seconds. No allocation after that is as slow.
constexpr Nanos kShortestStartUp = 20'000'000;

bool MakesAContext(std::string_view name) {
  return name.starts_with("cuInit") || name.starts_with("cuCtxCreate") ||
         name.starts_with("cuDevicePrimaryCtxRetain") || name.starts_with("cudaInitDevice") ||
         name.starts_with("hipInit");
}

// Tells the edges of one step that are start-up.
class StartUp {
 public:
  StartUp(const StepGraph& step, const Paths& paths) : step_(step), trace_(step.trace()), paths_(paths) {
    const StepList& list = step.scope->list();
    at_the_start_ = list.mode == schema::Mode::kWhole ||
                    (step.step == list.steps.data() && step.step->number == 1 && !trace_.capture);
    if (!at_the_start_) return;
    first_launch_ = trace_.ops.empty() ? kLargestTime : trace_.ops.front().launched_at;
    // The runtime makes the context in whichever call first needs it.
    for (const CallId id : trace_.calls.ids()) {
      const Call& call = trace_.calls[id];
      if (call.time.start >= first_launch_) break;
      if (call.time.length() < kShortestStartUp || schema::WaitsForDevice(call.role) ||
          call.role == schema::ApiRole::kModuleLoad)
        continue;
      first_slow_call_ = id;
      break;
    }
  }

  bool Includes(const Edge& edge) const {
    // PyTorch starts CUDA inside the first operator that needs it, before the profiler sees any call.
    if (edge.cause == Cause::kHost) {
      return at_the_start_ && edge.lag >= kSlowOperator && !trace_.ops.empty() &&
             step_.graph.TimeOf(edge).end <= first_launch_ && edge.path &&
             paths_.Name(edge.path).starts_with("aten::empty");
    }
    if (edge.cause != Cause::kCall) return false;
    const std::string_view name = trace_.names[trace_.calls[edge.call].name];
    // cuBLAS and cuDNN start with cudaFree(0).
    return edge.call == first_slow_call_ || MakesAContext(name) ||
           (at_the_start_ && name == "cudaFree" && edge.lag >= kSlowOperator);
  }

 private:
  static constexpr Nanos kSlowOperator = 100'000'000;

  const StepGraph& step_;
  const Trace& trace_;
  const Paths& paths_;
  bool at_the_start_ = false;
  Nanos first_launch_ = 0;
  CallId first_slow_call_;
};

Findings FindStartUp(const RuleInput& c) {
  Nanos total = 0;
  const Edge* longest = nullptr;
  for (const StepGraph& step : c.model().slowest()) {
    const StartUp start_up(step, c.paths());
    for (const auto& [edge, length] : step.measured.critical_path) {
      if (!start_up.Includes(*edge)) continue;
      total += length;
      if (longest == nullptr || edge->lag > longest->lag) longest = edge;
    }
  }
  if (longest == nullptr) return {};
  const Trace& trace = c.slowest().trace();
  return {{.code = "start_up",
           .path = longest->path,
           .message = fmt::format("CUDA's start-up takes {}, mostly in the first {}", ShareOfStep(c, total),
                                  longest->call ? Shorten(trace.names[trace.calls[longest->call].name], 40)
                                                : NameOf(c.paths(), longest->path)),
           .advice =
               "It happens once in a process, so leave it out of the measurement: warm up first, or choose later work "
               "with --after. For short jobs, keep one process alive, and switch on the driver's persistence mode",
           .query = {.kind = "critical-path"},
           .evidence = {{"critical_ns", total}},
           .assumes = "CUDA has started already",
           .fix =
               [&paths = c.paths()](const StepGraph& step, Lags& lags) {
                 const StartUp start_up(step, paths);
                 ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) { lag = start_up.Includes(edge) ? 0 : lag; });
               },
           .owned_ns = total}};
}

}  // namespace

Rule StartUpRule() {
  return {.find = FindStartUp,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches},
          .claims = true};
}

}  // namespace tracegraph
