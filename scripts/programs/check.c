// The program that `tracegraph doctor` captures.
//
//   tracegraph-check describe   names the GPU on standard error, or says why there is none and fails
//   tracegraph-check host       runs steps that have ranges only
//   tracegraph-check gpu        runs steps of one upload, two kernels and one download, and checks their result
#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSteps = 8, kValues = 256 };

// Adds one to each value. The driver compiles it for any GPU.
static const char kProgram[] =
    ".version 7.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry tracegraph_check(.param .u64 values) {\n"
    "  .reg .b32 %r<3>;\n"
    "  .reg .b64 %rd<3>;\n"
    "  ld.param.u64 %rd0, [values];\n"
    "  mov.u32 %r0, %tid.x;\n"
    "  mul.wide.u32 %rd1, %r0, 4;\n"
    "  add.s64 %rd2, %rd0, %rd1;\n"
    "  ld.u32 %r1, [%rd2];\n"
    "  add.s32 %r2, %r1, 1;\n"
    "  st.u32 [%rd2], %r2;\n"
    "  ret;\n"
    "}\n";

static void* driver;

static void* Find(const char* name) {
  void* function = dlsym(driver, name);
  if (function != NULL) return function;
  fprintf(stderr, "the NVIDIA driver lacks %s\n", name);
  exit(1);
}

static void Check(const char* name, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  fprintf(stderr, "no usable GPU: %s gave error %d\n", name, result);
  exit(1);
}

#define CALL(name, ...) Check(#name, ((__typeof__(&(name)))Find(#name))(__VA_ARGS__))

static CUdevice OpenDevice(void) {
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == NULL) {
    fprintf(stderr, "no NVIDIA driver (libcuda.so.1) was found, so only ranges can be captured here\n");
    exit(1);
  }
  CUdevice device = 0;
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, 0);
  return device;
}

static int Describe(void) {
  const CUdevice device = OpenDevice();
  char name[256] = "";
  int version = 0;
  CALL(cuDeviceGetName, name, sizeof(name), device);
  CALL(cuDriverGetVersion, &version);
  fprintf(stderr, "%s, with a driver for CUDA %d.%d\n", name, version / 1000, version % 1000 / 10);
  return 0;
}

static int RunSteps(int on_gpu) {
  CUfunction kernel = NULL;
  CUdeviceptr on_device = 0;
  int values[kValues] = {0};
  if (on_gpu) {
    CUcontext context = NULL;
    CUmodule module = NULL;
    const CUdevice device = OpenDevice();
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, kProgram);
    CALL(cuModuleGetFunction, &kernel, module, "tracegraph_check");
    CALL(cuMemAlloc_v2, &on_device, sizeof(values));
  }
  for (int step = 0; step < kSteps; ++step) {
    void* arguments[] = {&on_device};
    nvtxRangePushA("step");
    nvtxRangePushA("upload");
    if (on_gpu) CALL(cuMemcpyHtoD_v2, on_device, values, sizeof(values));
    nvtxRangePop();
    nvtxRangePushA("compute");
    for (int i = 0; on_gpu && i < 2; ++i)
      CALL(cuLaunchKernel, kernel, 1, 1, 1, kValues, 1, 1, 0, NULL, arguments, NULL);
    nvtxRangePop();
    nvtxRangePushA("download");
    if (on_gpu) CALL(cuMemcpyDtoH_v2, values, on_device, sizeof(values));
    nvtxRangePop();
    nvtxRangePop();
  }
  if (!on_gpu || values[kValues - 1] == 2 * kSteps) return 0;
  fprintf(stderr, "the kernels computed %d, not %d\n", values[kValues - 1], 2 * kSteps);
  return 1;
}

int main(int argc, char** argv) {
  const char* mode = argc == 2 ? argv[1] : "";
  if (strcmp(mode, "describe") == 0) return Describe();
  if (strcmp(mode, "host") == 0 || strcmp(mode, "gpu") == 0) return RunSteps(mode[0] == 'g');
  fprintf(stderr, "usage: tracegraph-check describe|host|gpu\n");
  return 2;
}
