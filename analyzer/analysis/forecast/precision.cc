// Fixes that move matrix products onto tensor cores, or let those run at their full rate.
#include <algorithm>

#include "analyzer/analysis/forecast/models.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

using schema::KernelClass;
using schema::Precision;

Factor TensorShare(const GpuPeaks& peaks) {
  return peaks.is_graphics_chip ? factor::kOfGraphicsTensorPeak : factor::kOfTensorPeak;
}

// The time left of a product that is bound by compute.
Factor ByPeaks(const WorkPart& part, Precision to) {
  const GpuPeaks& peaks = *part.peaks;
  const KernelClass kernel_class = part.work->kernel_class;
  // PyTorch's memory-efficient kernel, which flash attention replaces at 16 bits. Its namespace came with version 2.1.
  if (Holds(part.name, "fmha_cutlass") && to == Precision::k16Bit && peaks.TimesFp32(Precision::kTf32) > 0) {
    const Factor flash =
        Holds(part.name, "PyTorchMemEffAttention") ? factor::kLaterFlashAttention : factor::kFirstFlashAttention;
    return Factor::Of(
        [&](Case which) { return flash[which] * peaks.TimesFp32(Precision::kTf32) / 3 / peaks.TimesFp32(to); });
  }
  const bool from_fp32 = part.work->precision == Precision::kFp32;
  const double ratio = std::max(peaks.TimesFp32(part.work->precision), 1.0) / peaks.TimesFp32(to);
  return Factor::Of([&](Case which) {
    if (!from_fp32) return ratio * factor::kTensorCoresAgain[which];
    const double left = ratio * (peaks.is_graphics_chip ? factor::kOfGraphicsFp32Peak : factor::kOfFp32Peak) /
                        TensorShare(peaks)[which];
    return kernel_class == KernelClass::kConvolution ? std::max(left, factor::kLeastConvolution[which]) : left;
  });
}

Factor ProductFactor(const WorkPart& part, Precision to) {
  const Factor by_peaks = ByPeaks(part, to);
  const double bytes_left = to == Precision::k16Bit ? 0.5 : 1;
  const double fixed = std::min(factor::kFixedKernelNs / static_cast<double>(std::max<Nanos>(part.time, 1)), 1.0);
  return Factor::Of([&](Case which) {
    // A matrix by a vector is bound by memory at any size.
    double left = Holds(part.name, "gemv") ? bytes_left : by_peaks[which];
    const OperatorWork* op = part.owner;
    if (op != nullptr && op->cost && op->cost->bytes && op->kernel_ns > 0 && part.peaks->bytes_per_second > 0) {
      const double traffic_ns = 1e9 * *op->cost->bytes / (part.peaks->bytes_per_second * factor::kOfBandwidth[which]);
      left = std::max(left, bytes_left * std::min(traffic_ns / static_cast<double>(op->kernel_ns), 1.0));
    }
    return fixed + ((1 - fixed) * std::min(left, 1.0));
  });
}

StepChange ScaleProducts(const StepParts& parts, Precision to) {
  StepChange change;
  for (const WorkPart& part : parts.work) {
    const Precision from = part.work->precision;
    const bool multiplies =
        schema::MultipliesMatrices(part.work->kernel_class) && !schema::IsMemoryPass(part.op->class_by_name);
    if (!multiplies || (from != Precision::kFp32 && from != Precision::kTf32) || from == to) continue;
    if (to == Precision::kTf32 && part.op->class_by_name == KernelClass::kAttention) continue;
    change.lacks_peaks |= part.peaks->TimesFp32(Precision::kFp32) == 0;
    if (part.peaks->TimesFp32(to) > 0) change.ScaleWork(part, ProductFactor(part, to));
  }
  return change;
}

}  // namespace

StepChange ToBf16(const StepParts& parts) {
  StepChange change = ScaleProducts(parts, Precision::k16Bit);
  // Where most products are 16-bit already, the other kernels have had their change.
  Nanos products = 0;
  Nanos changed = 0;
  for (const WorkPart& part : parts.work)
    products += schema::MultipliesMatrices(part.work->kernel_class) && part.work->precision == Precision::k16Bit
                    ? part.time
                    : 0;
  for (const WorkPart* part : change.changed) changed += part->time;
  if (changed <= products) return change;
  absl::flat_hash_map<CallId, Factor> launches;
  for (const WorkPart& part : parts.work) {
    if (!part.is_kernel() || part.work->kernel_class == KernelClass::kOptimizer || part.op->communication) continue;
    launches[part.op->call] = factor::kHostUnderAutocast;
    if (!schema::IsMemoryPass(part.op->class_by_name) || part.op->precision == Precision::k16Bit) continue;
    const bool is_batch_norm = Holds(part.name, "bn_fw") || Holds(part.name, "bn_bw") || Holds(part.name, "batch_norm");
    const bool follows_products = schema::MultipliesMatrices(part.work->kernel_class) || is_batch_norm;
    change.factors.emplace_back(part.edge, follows_products ? factor::kHalfTheBytes : factor::kOthersUnderAutocast);
  }
  change.ScaleLaunches(parts, launches);
  return change;
}

StepChange ToTf32(const StepParts& parts) { return ScaleProducts(parts, Precision::kTf32); }

StepChange AlignGemms(const StepParts& parts) {
  constexpr double kSlowedBelow = 0.5;
  StepChange change;
  for (const WorkPart& part : parts.work) {
    const Precision precision = part.work->precision;
    if (part.op->class_by_name != KernelClass::kGemm ||
        (precision != Precision::k16Bit && precision != Precision::kTf32))
      continue;
    // CUTLASS names a kernel after the number of elements in a load.
    const size_t at = part.name.find("_align");
    const std::string_view elements = at != std::string_view::npos ? part.name.substr(at + 6, 2) : "";
    const bool narrow = (elements.starts_with('1') && elements != "16") || elements.starts_with('2');
    const OperatorWork* op = part.owner;
    const std::optional<double> efficiency = op != nullptr ? op->Efficiency() : std::nullopt;
    if (narrow && !efficiency) change.ScaleWork(part, factor::kAlignedGemm);
    if (!efficiency || *efficiency >= kSlowedBelow || !op->cost || !op->roof || (!narrow && !op->cost->odd_sizes))
      continue;
    const Factor reached = op->roof->bound == Bound::kCompute ? TensorShare(*part.peaks) : factor::kOfBandwidth;
    change.ScaleWork(part, Factor::Of([&](Case which) {
                       return std::clamp(*efficiency / reached[which], factor::kAlignedGemm[which], 1.0);
                     }));
  }
  return change;
}

}  // namespace tracegraph
