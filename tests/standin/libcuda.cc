// As much of a driver as scripts/programs/check.c uses, over the stand-in CUPTI. Its one kernel adds one to each value.
#include <cuda.h>

#include <cstring>
#include <string>
#include <vector>

#include "tests/standin/driver.h"

namespace {

std::vector<int> memory;

CUresult Call(const std::string& name, const std::string& work) {
  standin::Submit("enter\tname=" + name);
  standin::Submit(work + "\tfor=1000");
  standin::Submit("leave");
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  standin::OpenCupti();
  if (const char* setting = std::getenv("STANDIN_SETTING")) standin::Submit(setting);
  standin::Inject();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::strncpy(name, "Stand-in GPU", static_cast<size_t>(length));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* /*device*/, int /*ordinal*/) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* /*context*/, CUdevice /*device*/) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule* /*module*/, const void* /*image*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/, const char* /*name*/) {
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* /*pointer*/, size_t bytes) {
  memory.resize(bytes / sizeof(int));
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr /*to*/, const void* from, size_t bytes) {
  std::memcpy(memory.data(), from, bytes);
  return Call("cuMemcpyHtoD_v2", "copy\tdirection=1");
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr /*from*/, size_t bytes) {
  std::memcpy(to, memory.data(), bytes);
  return Call("cuMemcpyDtoH_v2", "copy\tdirection=2");
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                        void**, void**) {
  for (int& value : memory) ++value;
  return Call("cuLaunchKernel", "kernel\tname=tracegraph_check");
}

}  // extern "C"
