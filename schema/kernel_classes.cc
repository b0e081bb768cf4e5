#include "schema/kernel_classes.h"

#include <algorithm>
#include <array>
#include <string>

#include "schema/kernel_names.h"

namespace tracegraph::schema {
namespace {

// A row applies if the lowered name holds one of its words, which have spaces between them. The first row wins.
template <typename Value>
struct WordRow {
  Value value;
  std::string_view words;
};

// From the kernels of PyTorch, cuBLAS, cuDNN, CUTLASS, Triton, XLA, TensorRT, vLLM, SGLang, FlashInfer, AITER and
// MIOpen. Order matters: "flashinfer::sampling::" and "reshape_and_cache_flash" are no attention, and
// "add_rmsnorm_quant" is a norm.
constexpr auto kClassRows = std::to_array<WordRow<KernelClass>>({
    {KernelClass::kOptimizer, "adam adagrad sgd multi_tensor_apply multi_tensor_l2 lamb_"},
    {KernelClass::kMoe, "moe expert matmul_ogs finalize_matmul routing topk_forward bitmatrix topkgating"},
    {KernelClass::kKvCache, "reshape_and_cache store_kv concat_and_cache kv_indices kvcache_update"},
    {KernelClass::kSampling, "sampling _sample_kernel topk min_p penalties temperature multinomial"},
    {KernelClass::kAttention,
     "flash_fwd flash_bwd fmha attn attention batchprefill batchdecode mergestates paged_decode reduce_segments sdpa"},
    {KernelClass::kConvolution,
     "conv fprop dgrad wgrad winograd igemm implicit_gemm scudnn hcudnn 4cudnn 8cudnn 6cudnn im2col col2im 2d2col "
     "3d2col "
     "fft2d"},
    {KernelClass::kNorm, "norm bn_fw bn_bw rowwisemoments gammabeta computefusedparams computeinternalgradients"},
    {KernelClass::kGemm, "gemm gemv cijk_ nvjet splitkreduce wvsplitk marlin triton_tem_ matmul bmm_ dot_kernel"},
    {KernelClass::kQuantization, "quant cast_to_fp8"},
    {KernelClass::kCopy, "copy catarray transpose nchwtonhwc nhwctonchw cupad"},
    {KernelClass::kReduction, "reduce softmax scan sort pool nll_loss cross_entropy"},
    {KernelClass::kElementwise,
     "elementwise pointwise eltwise act_and_mul rotary rope swiglu gelu silu relu dropout subtensorop optensor "
     "op_generic_tensor loop_ upsample scal_kernel axpy"},
    // Weaker words, and the libraries whose remaining kernels are small passes over memory.
    {KernelClass::kCopy, "addpadding permut concat gather scatter index embedding memset memcpy reformat slice"},
    {KernelClass::kElementwise, "at::native:: triton_ __myl_"},
});

// "s1688" alone is TF32, and with a 16-bit type in the name it is that type. "_BBS_" and "_HHS_" are rocBLAS's.
constexpr auto kPrecisionRows = std::to_array<WordRow<Precision>>({
    {Precision::kFp8, "e4m3 e5m2 fp8 _f8 nvjet_q"},
    {Precision::k16Bit,
     "f16 fp16 bfloat16 half h884 h1688 h16816 s884 s16816 hgemm hcudnn _bbs_ _hhs_ _hss_ _hb_ nvjet_h nvjet_t"},
    {Precision::kTf32, "tf32 s1688 xf32 _s_mx_ nvjet_s"},
    {Precision::kFp64, "dgemm d884 _f64 <double"},
    {Precision::kFp32, "sgemm scudnn ffma float f32 fp32 _sb_ _s_b_"},
});

// Words that only look like one of the tables' are taken out.
std::string PlainLowered(std::string_view name) {
  std::string text(name);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  for (const std::string_view word : Names("convert", "normal_", "normal<", "fbgemm", "upsampling")) {
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at))
      text.replace(at, word.size(), word.size(), '.');
  }
  return text;
}

template <typename Value, size_t kRows>
Value FirstRowFor(const std::array<WordRow<Value>, kRows>& rows, std::string_view text) {
  for (auto [value, words] : rows) {
    while (!words.empty()) {
      const std::string_view word = words.substr(0, words.find(' '));
      if (text.find(word) != std::string_view::npos) return value;
      words.remove_prefix(std::min(word.size() + 1, words.size()));
    }
  }
  return {};
}

}  // namespace

KernelClass ClassOfKernel(std::string_view name) {
  using enum KernelClass;
  if (IsCommunicationKernel(name)) return kCommunication;
  const std::string text = PlainLowered(name);
  const auto says = [&text](std::string_view word) { return text.find(word) != std::string::npos; };
  // Inductor names a kernel after every operator that it fused, and ATen's generic kernels after their functors.
  if (text.starts_with("triton_poi_")) return kElementwise;
  if (text.starts_with("triton_red_") || text.starts_with("triton_per_")) return says("norm") ? kNorm : kReduction;
  if (says("at::native::") && says("elementwise_kernel"))
    return says("copy_kernel") || says("fillfunctor") ? kCopy : kElementwise;
  if (says("at::native::reduce_kernel")) return says("argmax") ? kSampling : kReduction;
  return FirstRowFor(kClassRows, text);
}

Precision PrecisionOfKernel(std::string_view name) { return FirstRowFor(kPrecisionRows, PlainLowered(name)); }

}  // namespace tracegraph::schema
