// The GPUs behind the stand-ins for cudart, cuBLAS and NCCL, which are preloaded under a real CUDA program. Kernels
// compute nothing and take made-up times; copies, the order of streams and the rules of stream capture follow CUDA's
// documentation. Every call and all work is reported to the stand-in CUPTI. STANDIN_DEVICES is the number of GPUs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace standin {

inline constexpr int64_t kUsualKernelNs = 10'000;

int64_t Now();
int64_t Setting(const char* variable, int64_t otherwise);

// Reports one API call, from its construction to its destruction. The first one starts the driver.
class ApiCall {
 public:
  explicit ApiCall(const char* name);
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;
  ~ApiCall();

  cudaError_t Returns(cudaError_t result);

 private:
  cudaError_t result_ = cudaSuccess;
};

cudaError_t& LastError();  // These two are the calling thread's.
int& CurrentDevice();

struct Work {
  std::string record;  // A line for the stand-in CUPTI, without its place and times.
  int64_t duration = kUsualKernelNs;
  // For a collective. Given its start on this rank, returns the last rank's, from which its duration counts.
  std::function<int64_t(int64_t start)> meet = nullptr;
};

// Each step of a graph is work, or else the record of an event, or else a wait for one.
struct Graph {
  struct Step {
    int64_t stream;
    std::optional<Work> work;
    cudaEvent_t recorded = nullptr;
    cudaEvent_t awaited = nullptr;
  };
  uint32_t id = 0;
  int64_t origin = 0;  // The stream that the capture began on.
  std::vector<Step> steps;
};

class Gpu {
 public:
  static Gpu& Get();

  static int devices() { return static_cast<int>(Setting("STANDIN_DEVICES", 1)); }
  bool HasContext(int device);
  void MakeContext(int device);

  void* Allocate(size_t bytes, cudaMemoryType type);
  void Free(void* address);
  cudaPointerAttributes Describe(const void* address);

  cudaStream_t NewStream();
  cudaEvent_t NewEvent();
  void Queue(cudaStream_t stream, const Work& work);
  void Record(cudaEvent_t event, cudaStream_t stream);
  void WaitOnStream(cudaStream_t stream, cudaEvent_t event);
  int64_t TimeOf(cudaEvent_t event);

  // Without `blocks` these only ask. On what is being captured they fail, and spoil the capture.
  cudaError_t AwaitStream(cudaStream_t stream, bool blocks);
  cudaError_t AwaitEvent(cudaEvent_t event, bool blocks);
  cudaError_t AwaitDevice();

  void BeginCapture(cudaStream_t stream);
  cudaStreamCaptureStatus CaptureStatus(cudaStream_t stream);
  uint32_t capture_id() const { return graphs_; }
  Graph* EndCapture();  // Null if it was spoilt.
  void Launch(const Graph& graph, cudaStream_t stream);

 private:
  struct Stream {
    int device = 0;
    int64_t idle_at = 0;
  };
  struct Event {
    int64_t time = 0;
    int64_t record = 0;  // Which of all records was its last.
    bool captured = false;
  };
  struct Block {
    size_t bytes;
    cudaMemoryType type;
    int device;
  };

  int64_t IdOf(cudaStream_t stream);
  std::string PlaceOf(int64_t stream);
  std::string NameOf(cudaEvent_t event);
  void Run(int64_t stream, const Work& work, const std::string& more);
  cudaError_t Await(std::unique_lock<std::recursive_mutex>& lock, bool captured, int64_t time, bool blocks,
                    const std::string& record);

  std::recursive_mutex mutex_;
  std::set<int> contexts_;
  std::map<const char*, Block> memory_;
  std::map<int64_t, Stream> streams_;
  std::map<cudaEvent_t, Event> events_;
  int64_t last_handle_ = 100;
  int64_t records_ = 0;
  uint32_t graphs_ = 0;
  Graph capture_;
  std::set<int64_t> capturing_;
  bool spoilt_ = false;
};

// A launch through the runtime, or through the driver as a library makes it.
cudaError_t LaunchKernel(const char* call, const std::string& name, cudaStream_t stream, Work work = {});

}  // namespace standin
