// The CUDA programs of scripts/gpu-check: `tracegraph-scenarios NAME`. Each marks its steps with a range, and ends by
// printing a line of JSON with the host time of every step and a checksum of what it computed.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

// Its duration is known without any profiler.
extern "C" __global__ void spin(int64_t nanoseconds) {
  const auto now = [] {
    int64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const int64_t start = now(); now() - start < nanoseconds;) {
  }
}

extern "C" __global__ void scramble(unsigned* values) { values[threadIdx.x] = values[threadIdx.x] * 31 + threadIdx.x; }

namespace {

constexpr int kValues = 256;
constexpr size_t kBytes = kValues * sizeof(unsigned);
constexpr int64_t kMs = 1'000'000;
constexpr int kArmedStep = 4;
constexpr int kCapturedStep = 5;
constexpr int kTinyKernels = 1000;

void Check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0));
  return stream;
}

cudaEvent_t NewEvent() {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

class Scenarios {
 public:
  Scenarios() {
    Check(cudaHostAlloc(&on_host_, kBytes, 0));
    Check(cudaMalloc(&on_device_, kBytes));
    std::iota(on_host_, on_host_ + kValues, 1U);
    Upload();
    // Loading a kernel waits for the device, so both are loaded before any step.
    Spin(0, main_);
    Scramble(main_);
    Wait();
  }

  // A step is an upload, 2 ms on one stream beside 3 ms on another, a short kernel that needs both, and a download.
  void Streams() {
    Steps(20, [&](int) {
      Upload();
      TwoBranches();
      Download();
      Wait();
    });
  }

  // The same kernels as a graph, which is made long before the captured step and also records an event.
  void Graph() {
    const cudaEvent_t outside = NewEvent();
    const cudaGraphExec_t graph = Captured([&] {
      TwoBranches();
      Check(cudaEventRecordWithFlags(outside, main_, cudaEventRecordExternal));
    });
    Steps(100, [&](int) {
      Check(cudaGraphLaunch(graph, main_));
      Wait();
    });
  }

  void GraphAllocation() {
    const cudaGraphExec_t graph = Captured([&] {
      void* scratch = nullptr;
      Check(cudaMallocAsync(&scratch, size_t{1} << 20, main_));
      Scramble(main_);
      Check(cudaFreeAsync(scratch, main_));
    });
    Steps(8, [&](int) {
      Check(cudaGraphLaunch(graph, main_));
      Wait();
    });
  }

  // Tracing is switched on as a step begins. Here a 2 s kernel is running then, and that step does not wait for it.
  void ArmBehindKernel() {
    Steps(8, [&](int step) {
      if (step == kArmedStep - 1) Spin(2000 * kMs, side_);
      if (step == kCapturedStep) Check(cudaDeviceSynchronize());
      Scramble(main_);
    });
  }

  // And here a stream is being captured.
  void ArmInCapture() {
    Steps(8, [&](int step) {
      if (step == kArmedStep - 1) BeginCapture();
      Scramble(main_);
      if (step == kArmedStep) Check(cudaGraphLaunch(EndCapture(), main_));
    });
  }

  // Four more threads launch all the while, also as tracing is switched on, flushed and switched off.
  void Threads() {
    std::atomic<bool> done = false;
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&done] {
        for (const cudaStream_t stream = NewStream(); !done; Check(cudaStreamSynchronize(stream))) Spin(20'000, stream);
      });
    }
    Steps(60, [&](int) {
      Spin(2 * kMs, main_);
      Wait();
    });
    done = true;
    for (std::thread& thread : threads) thread.join();
  }

  // The host stays two 10 ms kernels ahead, so the GPU always has work queued.
  void NeverIdle() {
    const std::vector<cudaEvent_t> ended = {NewEvent(), NewEvent(), NewEvent()};
    Steps(300, [&](int step) {
      Spin(10 * kMs, main_);
      Check(cudaEventRecord(ended[step % ended.size()], main_));
      Check(cudaEventSynchronize(ended[(step + 1) % ended.size()]));
    });
  }

  // Exits just after the captured step, whose 1 s kernel is still running.
  void ExitEarly() {
    Steps(kCapturedStep + 1, [&](int step) { Spin(step == kCapturedStep ? 1000 * kMs : 0, main_); });
    Print();
    std::exit(0);
  }

  void TinyKernels(bool as_graph) {
    const auto launch = [&] {
      for (int i = 0; i < kTinyKernels; ++i) Scramble(main_);
    };
    const cudaGraphExec_t graph = as_graph ? Captured(launch) : nullptr;
    Steps(400, [&](int) {
      as_graph ? Check(cudaGraphLaunch(graph, main_)) : launch();
      Wait();
    });
  }

  void Finish() {
    Download();
    Check(cudaDeviceSynchronize());
    Print();
  }

 private:
  static void Spin(int64_t nanoseconds, cudaStream_t stream) {
    spin<<<1, 1, 0, stream>>>(nanoseconds);
    Check(cudaGetLastError());
  }

  void Scramble(cudaStream_t stream) {
    scramble<<<1, kValues, 0, stream>>>(on_device_);
    Check(cudaGetLastError());
  }

  void Upload() { Check(cudaMemcpyAsync(on_device_, on_host_, kBytes, cudaMemcpyHostToDevice, main_)); }
  void Download() { Check(cudaMemcpyAsync(on_host_, on_device_, kBytes, cudaMemcpyDeviceToHost, main_)); }
  void Wait() { Check(cudaStreamSynchronize(main_)); }

  void TwoBranches() {
    Check(cudaEventRecord(forked_, main_));
    Check(cudaStreamWaitEvent(side_, forked_, 0));
    Spin(2 * kMs, main_);
    Spin(3 * kMs, side_);
    Check(cudaEventRecord(joined_, side_));
    Check(cudaStreamWaitEvent(main_, joined_, 0));
    Scramble(main_);
  }

  void BeginCapture() { Check(cudaStreamBeginCapture(main_, cudaStreamCaptureModeGlobal)); }

  cudaGraphExec_t EndCapture() {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    Check(cudaStreamEndCapture(main_, &graph));
    Check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
  }

  cudaGraphExec_t Captured(const std::function<void()>& launch) {
    BeginCapture();
    launch();
    return EndCapture();
  }

  void Steps(int count, const std::function<void(int step)>& body) {
    for (int step = 1; step <= count; ++step) {
      const auto start = std::chrono::steady_clock::now();
      nvtxRangePushA("step");
      body(step);
      nvtxRangePop();
      step_ns_.push_back(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
    }
  }

  void Print() const {
    std::string times;
    for (const int64_t time : step_ns_) times += (times.empty() ? "" : ",") + std::to_string(time);
    const unsigned checksum = std::accumulate(on_host_, on_host_ + kValues, 0U,
                                              [](unsigned sum, unsigned value) { return sum * 33 + value; });
    std::printf("{\"step_ns\":[%s],\"checksum\":\"%08x\"}\n", times.c_str(), checksum);
  }

  cudaStream_t main_ = NewStream();
  cudaStream_t side_ = NewStream();
  cudaEvent_t forked_ = NewEvent();
  cudaEvent_t joined_ = NewEvent();
  unsigned* on_host_ = nullptr;
  unsigned* on_device_ = nullptr;
  std::vector<int64_t> step_ns_;
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(Scenarios&)>> by_name = {
      {"streams", &Scenarios::Streams},
      {"graph", &Scenarios::Graph},
      {"graph-allocation", &Scenarios::GraphAllocation},
      {"arm-behind-kernel", &Scenarios::ArmBehindKernel},
      {"arm-in-capture", &Scenarios::ArmInCapture},
      {"threads", &Scenarios::Threads},
      {"never-idle", &Scenarios::NeverIdle},
      {"exit-early", &Scenarios::ExitEarly},
      {"tiny-kernels", [](Scenarios& scenarios) { scenarios.TinyKernels(/*as_graph=*/false); }},
      {"tiny-kernels-graph", [](Scenarios& scenarios) { scenarios.TinyKernels(/*as_graph=*/true); }}};
  const auto chosen = by_name.find(argc == 2 ? argv[1] : "");
  if (chosen == by_name.end()) {
    std::fprintf(stderr, "usage: tracegraph-scenarios NAME, one of:");
    for (const auto& [name, run] : by_name) std::fprintf(stderr, " %s", name.c_str());
    std::fprintf(stderr, "\n");
    return 2;
  }
  Scenarios scenarios;
  chosen->second(scenarios);
  scenarios.Finish();
}
