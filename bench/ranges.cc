// The cost of a push and a pop under whichever tool is injected. capture.py runs it under each.
#include <benchmark/benchmark.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <string>
#include <vector>

namespace {

constexpr int kPairs = 100'000;  // Fixed, since a recording tool's cost depends on how much it holds.

// Each runs inside a range that marks a step, as a program's would.
void Constant(benchmark::State& state) {
  nvtxRangePushA("step");
  for ([[maybe_unused]] auto iteration : state) {
    nvtxRangePushA("layer_forward");
    nvtxRangePop();
  }
  nvtxRangePop();
}

// As `emit_nvtx` writes them: no two are the same.
void Changing(benchmark::State& state) {
  static int next = 0;
  std::vector<std::string> names;
  for (; names.size() < kPairs; ++next)
    names.push_back("aten::addmm, seq = " + std::to_string(next / 3) + ", op_id = " + std::to_string(next));
  auto name = names.begin();
  nvtxRangePushA("step");
  for ([[maybe_unused]] auto iteration : state) {
    nvtxRangePushA((name++)->c_str());
    nvtxRangePop();
  }
  nvtxRangePop();
}

// The least that any tool must do to record a range.
void TwoClockReads(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(std::chrono::system_clock::now());
    benchmark::DoNotOptimize(std::chrono::system_clock::now());
  }
}

BENCHMARK(TwoClockReads)->Iterations(kPairs)->Repetitions(9);
BENCHMARK(Constant)->Iterations(kPairs)->Repetitions(9);
BENCHMARK(Constant)->Name("TwoThreads")->Iterations(kPairs / 2)->Repetitions(9)->Threads(2);
BENCHMARK(Changing)->Iterations(kPairs)->Repetitions(9);

}  // namespace
