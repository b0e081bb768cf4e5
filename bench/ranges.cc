// The cost of a push and a pop under whichever tool is injected. report.py runs it under each.
#include <benchmark/benchmark.h>
#include <nvtx3/nvToolsExt.h>

namespace {

void PushPop(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    nvtxRangePushA("layer_forward");
    nvtxRangePop();
  }
}

// A fixed count, since a recording tool's cost depends on how much it holds.
BENCHMARK(PushPop)->Iterations(100'000)->Repetitions(9);

}  // namespace
