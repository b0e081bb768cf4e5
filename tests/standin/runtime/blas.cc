// As much of cuBLAS and cuBLASLt as PyTorch needs for linear layers. Each product is one kernel. The functions leave
// out the arguments that they ignore, which the C calling convention allows.
#include "tests/standin/runtime/gpu.h"

namespace {

constexpr int kSuccess = 0;
thread_local cudaStream_t blas_stream = nullptr;  // PyTorch has a handle for each thread, and sets it before each use.

int Multiply() { return standin::LaunchKernel("cuLaunchKernel", "sm90_xmma_gemm", blas_stream); }

int MakeHandle(void** handle) {
  static int any = 0;
  *handle = &any;
  return kSuccess;
}

}  // namespace

extern "C" {

int cublasCreate_v2(void** handle) { return MakeHandle(handle); }
int cublasLtMatmulDescCreate(void** handle) { return MakeHandle(handle); }
int cublasLtMatmulPreferenceCreate(void** handle) { return MakeHandle(handle); }
int cublasLtMatrixLayoutCreate(void** handle) { return MakeHandle(handle); }

int cublasSetStream_v2(void* /*handle*/, cudaStream_t stream) {
  blas_stream = stream;
  return kSuccess;
}

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*, int* found) {
  *found = 1;
  return kSuccess;
}

int cublasSgemm_v2() { return Multiply(); }
int cublasSgemv_v2() { return Multiply(); }
int cublasGemmEx() { return Multiply(); }
int cublasSgemmStridedBatched() { return Multiply(); }
int cublasGemmStridedBatchedEx() { return Multiply(); }
int cublasLtMatmul() { return Multiply(); }

int cublasDestroy_v2() { return kSuccess; }
int cublasSetWorkspace_v2() { return kSuccess; }
int cublasGetMathMode() { return kSuccess; }
int cublasSetMathMode() { return kSuccess; }
int cublasGetPointerMode_v2() { return kSuccess; }
int cublasSetPointerMode_v2() { return kSuccess; }
int cublasLtMatmulDescSetAttribute() { return kSuccess; }
int cublasLtMatmulDescDestroy() { return kSuccess; }
int cublasLtMatmulPreferenceSetAttribute() { return kSuccess; }
int cublasLtMatmulPreferenceDestroy() { return kSuccess; }
int cublasLtMatrixLayoutSetAttribute() { return kSuccess; }
int cublasLtMatrixLayoutDestroy() { return kSuccess; }

}  // extern "C"
