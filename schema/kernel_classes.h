// What kind of work a kernel does, and in which number format, as far as its name says.
#pragma once

#include <cstdint>
#include <string_view>

#include "schema/enum_names.h"

namespace tracegraph::schema {

enum class KernelClass : uint8_t {
  kOther,
  kGemm,
  kAttention,
  kConvolution,
  kNorm,
  kElementwise,
  kReduction,
  kMoe,
  kKvCache,
  kQuantization,
  kSampling,
  kOptimizer,
  kCommunication,
  kCopy
};
constexpr auto EnumNames(KernelClass /*tag*/) {
  return Names("other", "gemm", "attention", "convolution", "norm", "elementwise", "reduction", "moe", "kv_cache",
               "quantization", "sampling", "optimizer", "communication", "copy");
}

// The classes that run on tensor cores where they can. The others' time goes by the bytes that they move.
constexpr bool MultipliesMatrices(KernelClass of) {
  return of == KernelClass::kGemm || of == KernelClass::kAttention || of == KernelClass::kConvolution;
}

constexpr bool IsMemoryPass(KernelClass of) {
  return of == KernelClass::kElementwise || of == KernelClass::kReduction || of == KernelClass::kCopy ||
         of == KernelClass::kNorm;
}

// The format that products are taken in. A float32 tensor may be multiplied in TF32. fp16 and bf16 have one peak.
enum class Precision : uint8_t { kUnknown, kFp64, kFp32, kTf32, k16Bit, kFp8 };
constexpr auto EnumNames(Precision /*tag*/) { return Names("unknown", "fp64", "fp32", "tf32", "16-bit", "fp8"); }

// Both take the full, demangled name.
KernelClass ClassOfKernel(std::string_view name);
Precision PrecisionOfKernel(std::string_view name);

}  // namespace tracegraph::schema
