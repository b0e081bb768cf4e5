// What our CUPTI buffer callbacks cost for each record, beside a memcpy of the same buffers. capture.py runs it under
// the library, with the tests' stand-in for CUPTI, which has NVIDIA's own library walk the buffers.
#include <benchmark/benchmark.h>
#include <cupti_activity.h>
#include <cupti_runtime_cbid.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "tests/standin/driver.h"

namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr int kBuffers = 16;  // At a time, so that they do not all lie in the cache.

std::atomic<int64_t> allocations = 0;

// Launches and their kernels, with names as long as PyTorch's.
struct Sample {
  Sample() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same input every time.
    for (int i = 0; i < 100; ++i)
      names.push_back("_ZN2at6native" + std::string(40 + (random() % 200), 'x') + std::to_string(i));
    for (uint32_t id = 1; bytes.size() + sizeof(CUpti_ActivityAPI) + sizeof(CUpti_ActivityKernel10) <= kBufferBytes;
         ++id) {
      CUpti_ActivityAPI call{};
      call.kind = CUPTI_ACTIVITY_KIND_RUNTIME;
      call.cbid = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
      CUpti_ActivityKernel10 kernel{};
      kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
      kernel.name = names[random() % names.size()].c_str();
      call.correlationId = kernel.correlationId = id;
      Add(call);
      Add(kernel);
    }
  }

  template <typename Record>
  void Add(Record record) {
    record.start = record.end = 1000 + bytes.size();
    bytes.resize(bytes.size() + sizeof(record));
    std::memcpy(&bytes[bytes.size() - sizeof(record)], &record, sizeof(record));
    ++records;
  }

  std::vector<std::string> names;
  std::vector<uint8_t> bytes;
  int64_t records = 0;
};

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Filling the buffers is CUPTI's work, and is not timed. The copy goes to memory that is already in use.
void Callbacks(benchmark::State& state) {
  static const Sample kSample;
  static std::vector<uint8_t> copy(kBuffers * kBufferBytes, 1);
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  using Get = void (*)(decltype(request)*, decltype(complete)*);
  reinterpret_cast<Get>(dlsym(standin::OpenCupti(), "standin_callbacks"))(&request, &complete);
  const size_t used = kSample.bytes.size();
  double copying = 0;
  const int64_t before = allocations;
  for ([[maybe_unused]] auto iteration : state) {
    std::array<uint8_t*, kBuffers> buffers{};
    size_t size = 0;
    size_t most = 0;
    double ours = Seconds([&] {
      for (uint8_t*& buffer : buffers) request(&buffer, &size, &most);
    });
    if (size < used) std::abort();
    for (uint8_t* buffer : buffers) std::memcpy(buffer, kSample.bytes.data(), used);
    copying += Seconds([&] {
      for (size_t i = 0; i < kBuffers; ++i) std::memcpy(&copy[i * kBufferBytes], buffers[i], used);
      benchmark::DoNotOptimize(copy.data());
    });
    ours += Seconds([&] {
      for (uint8_t* buffer : buffers) complete(nullptr, 0, buffer, size, used);
    });
    state.SetIterationTime(ours);
  }
  const auto records = static_cast<double>(state.iterations() * kBuffers * kSample.records);
  state.SetItemsProcessed(static_cast<int64_t>(records));
  state.counters["memcpy_ns"] = copying * 1e9 / records;
  state.counters["allocations"] = static_cast<double>(allocations - before) / records;
}

BENCHMARK(Callbacks)->Iterations(2)->Repetitions(9)->UseManualTime();

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's own, which the one below counts the calls to.
extern "C" void* __libc_malloc(size_t size);

extern "C" void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

int main(int argc, char** argv) {
  standin::Submit("set\tname=loaded\tvalue=1");
  standin::Inject();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  std::_Exit(0);  // The dump is not wanted.
}
