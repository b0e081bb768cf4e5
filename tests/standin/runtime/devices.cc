// cudart's devices and memory, and the few calls that PyTorch makes to the driver itself.
#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "tests/standin/runtime/gpu.h"

namespace {

using standin::ApiCall;
using standin::CurrentDevice;
using standin::Gpu;

constexpr size_t kDeviceBytes = size_t{80} << 30;
constexpr int64_t kBytesPerNs = 20;

// The numbers are CUPTI's, for kinds of memory and of copies.
void Copy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  const auto kind_of = [](const void* address) { return Gpu::Get().Describe(address).type + 1; };
  const bool from_device = Gpu::Get().Describe(from).type == cudaMemoryTypeDevice;
  const bool to_device = Gpu::Get().Describe(to).type == cudaMemoryTypeDevice;
  const int direction = from_device ? (to_device ? 8 : 2) : 1;
  std::memmove(to, from, bytes);
  Gpu::Get().Queue(stream,
                   {"copy\tbytes=" + std::to_string(bytes) + "\tsource=" + std::to_string(kind_of(from)) +
                        "\tdestination=" + std::to_string(kind_of(to)) + "\tdirection=" + std::to_string(direction),
                    2000 + (static_cast<int64_t>(bytes) / kBytesPerNs)});
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(standin::LastError(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return standin::LastError(); }

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return static_cast<cudaError_t>(cuDriverGetVersion(driverVersion));
}

cudaError_t cudaGetDeviceCount(int* count) {
  const ApiCall call("cudaGetDeviceCount_v3020");
  *count = Gpu::devices();
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  const ApiCall call("cudaGetDevice_v3020");
  *device = CurrentDevice();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const ApiCall call("cudaSetDevice_v3020");
  Gpu::Get().MakeContext(CurrentDevice() = device);
  return cudaSuccess;
}

// Those of an H100.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  *prop = {};
  std::ranges::copy(std::string_view("Stand-in GPU"), prop->name);
  prop->major = 9;
  prop->totalGlobalMem = kDeviceBytes;
  prop->multiProcessorCount = 132;
  prop->warpSize = 32;
  prop->maxThreadsPerBlock = prop->maxThreadsDim[0] = prop->maxThreadsDim[1] = 1024;
  prop->maxThreadsDim[2] = 64;
  prop->maxGridSize[0] = INT32_MAX;
  prop->maxGridSize[1] = prop->maxGridSize[2] = 65535;
  prop->maxThreadsPerMultiProcessor = 2048;
  prop->maxBlocksPerMultiProcessor = 32;
  prop->regsPerBlock = prop->regsPerMultiprocessor = 65536;
  prop->sharedMemPerBlock = size_t{48} << 10;
  prop->sharedMemPerBlockOptin = size_t{227} << 10;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attr*/, int /*device*/) {
  *value = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  std::strncpy(pciBusId, ("0000:0" + std::to_string(device) + ":00.0").c_str(), static_cast<size_t>(len));
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int /*device*/, int /*peerDevice*/) {
  *canAccessPeer = 0;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kDeviceBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  const ApiCall call("cudaMalloc_v3020");
  *devPtr = Gpu::Get().Allocate(size, cudaMemoryTypeDevice);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned /*flags*/) {
  const ApiCall call("cudaHostAlloc_v3020");
  *pHost = Gpu::Get().Allocate(size, cudaMemoryTypeHost);
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  const ApiCall call("cudaFree_v3020");
  Gpu::Get().Free(devPtr);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* ptr) {
  const ApiCall call("cudaFreeHost_v3020");
  Gpu::Get().Free(ptr);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  *attributes = Gpu::Get().Describe(ptr);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  const ApiCall call("cudaMemcpyAsync_v3020");
  Copy(dst, src, count, stream);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind /*kind*/) {
  ApiCall call("cudaMemcpy_v3020");
  Copy(dst, src, count, nullptr);
  return call.Returns(Gpu::Get().AwaitStream(nullptr, /*blocks=*/true));
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  const ApiCall call("cudaMemsetAsync_v3020");
  std::memset(devPtr, value, count);
  Gpu::Get().Queue(stream, {"fill\tbytes=" + std::to_string(count), 1000});
  return cudaSuccess;
}

cudaError_t cudaProfilerStart() { return ApiCall("cudaProfilerStart_v4000").Returns(cudaSuccess); }
cudaError_t cudaProfilerStop() { return ApiCall("cudaProfilerStop_v4000").Returns(cudaSuccess); }

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  *flags = 0;
  *active = Gpu::Get().HasContext(dev) ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  *pctx = std::bit_cast<CUcontext>(int64_t{Gpu::Get().HasContext(CurrentDevice()) ? CurrentDevice() + 1 : 0});
  return CUDA_SUCCESS;
}

}  // extern "C"
