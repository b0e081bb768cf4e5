// The part of cudart that nvcc's own code calls, to register kernels and to launch them.
#include <map>
#include <mutex>
#include <string>

#include "tests/standin/runtime/gpu.h"

namespace {

struct Names {
  std::mutex mutex;
  std::map<const void*, const char*> by_function;
};

// Libraries register their kernels before our own statics are made.
Names& KernelNames() {
  static auto* const kNames = new Names;
  return *kNames;
}

// A kernel named `spin` lasts for its first argument, in nanoseconds, as the one of the GPU check really does.
cudaError_t Launch(const char* call, const void* function, void** arguments, cudaStream_t stream) {
  std::string name = "unregistered";
  {
    const std::scoped_lock lock(KernelNames().mutex);
    if (const auto found = KernelNames().by_function.find(function); found != KernelNames().by_function.end())
      name = found->second;
  }
  standin::Work work;
  if (name == "spin") work.duration = *static_cast<const int64_t*>(arguments[0]);
  return standin::LaunchKernel(call, name, stream, work);
}

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};
thread_local Configuration pushed;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
void __cudaRegisterVar() {}

void __cudaRegisterFunction(void** /*handle*/, const char* function, char* /*on_device*/, const char* name) {
  const std::scoped_lock lock(KernelNames().mutex);
  KernelNames().by_function[function] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3, dim3, void** arguments, size_t, cudaStream_t stream) {
  return Launch("cudaLaunchKernel_v7000", kernel, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  return Launch("cudaLaunchKernelExC_v11060", func, args, config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* /*func*/) {
  *attr = {};
  attr->ptxVersion = attr->binaryVersion = 90;
  attr->maxThreadsPerBlock = 1024;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void*, int, size_t, unsigned) {
  *numBlocks = 2;
  return cudaSuccess;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
