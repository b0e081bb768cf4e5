// What a forecast assumes where neither physics nor the trace says. Each figure has its source. "Pairs" are real
// recordings from before and after a change, and "experience" is our own judgement, which the range allows for.
#pragma once

#include <cstdint>

#include "analyzer/base/interval.h"

namespace tracegraph {

// The two ends of a forecast, and what we expect.
enum class Case : uint8_t { kBest, kExpected, kWorst };

struct Factor {
  constexpr double operator[](Case which) const {
    return which == Case::kBest ? best : (which == Case::kWorst ? worst : expected);
  }

  template <typename Make>
  static Factor Of(const Make& make) {
    return {make(Case::kBest), make(Case::kExpected), make(Case::kWorst)};
  }

  double best = 1;
  double expected = 1;
  double worst = 1;
};

namespace factor {

// ---- Shares of a peak that real kernels reach.
// The best bf16 GEMMs reach 78 to 87% on NVIDIA's data-centre GPUs (Stas Bekman, "Machine Learning Engineering"). A
// model's GEMMs reach less: 59 to 62% in TraceLens's report of Qwen on an H100.
inline constexpr Factor kOfTensorPeak{0.87, 0.6, 0.35};
inline constexpr Factor kOfGraphicsTensorPeak{0.95, 0.8, 0.55};  // Experience.
inline constexpr double kOfFp32Peak = 0.85;            // cuBLAS's SGEMM reaches 83% in a recording of GPT on an A100.
inline constexpr double kOfGraphicsFp32Peak = 0.6;     // Experience: half of these lanes also do the addressing.
inline constexpr Factor kOfBandwidth{0.9, 0.75, 0.5};  // Experience.
// 25 to 40% for FlashAttention and 50 to 73% for its second version (Dao, 2023).
inline constexpr Factor kOfPeakInFusedAttention{0.7, 0.45, 0.25};
inline constexpr double kFixedKernelNs = 3000;  // No format shortens a kernel's start and end. Experience.

// ---- Times left after a change of precision.
inline constexpr Factor kTensorCoresAgain{0.85, 1,
                                          1.35};  // Times the ratio of the peaks, from TF32. Pairs: 0.91 and 1.02.
inline constexpr Factor kLeastConvolution{0.2, 0.33,
                                          0.55};  // fp32 has Winograd, and tensor cores need other layouts. Experience.
// fp32 attention takes three TF32 products for one. These are times the ratio of the peaks that follows from that.
inline constexpr Factor kFirstFlashAttention{0.7, 1.3,
                                             1.8};  // FlashAttention-2 is twice as fast as the first (Dao, 2023).
inline constexpr Factor kLaterFlashAttention{0.5, 0.75, 1.4};
inline constexpr Factor kHalfTheBytes{0.5, 0.6, 0.9};  // Physics, and the kernel's fixed time.
// Autocast keeps norms, softmax and sums in fp32, and adds casts. Pairs: 0.67 to 1.06.
inline constexpr Factor kOthersUnderAutocast{0.6, 0.95, 1.1};
inline constexpr Factor kHostUnderAutocast{1, 1.1, 1.35};  // A cast is one more launch. Experience.
inline constexpr Factor kAlignedGemm{0.25, 0.5, 0.9};      // Without shapes. Experience.

// ---- Fusion. A fused kernel moves about as many bytes as the largest of its parts.
inline constexpr Factor kLargestOfChain{0.5, 0.85,
                                        1};  // It may pass over memory three times, and the fused one once or twice.
inline constexpr Factor kRestOfChain{0, 0.05, 0.45};             // Further inputs are still read. Experience.
inline constexpr Factor kRestOfChainInTraining{0, 0.2, 0.6};     // And activations are still saved.
inline constexpr Factor kHostOfFusedLaunch{0, 0.1, 0.5};         // Experience.
inline constexpr Factor kHostOfCompiledLaunch{0.4, 0.7, 1.1};    // No dispatcher or autograd, but guards. Experience.
inline constexpr Factor kScoresInFusedAttention{0, 0.05, 0.2};   // The scores never reach memory.
inline constexpr Factor kGemmsInFusedAttention{0.5, 0.9, 1.3};   // Without shapes. Experience.
inline constexpr double kPassesOfOptimizerKernel = 2.5;          // Each reads one or two tensors and writes one.
inline constexpr Factor kOptimizerTraffic{0.8, 1, 1.5};          // Around the count of passes. Experience.
inline constexpr Factor kHostOfFusedOptimizer{0.05, 0.25, 0.6};  // Experience.

// ---- The host. In five pairs, taking all of a stall or of the launches away was too hopeful, by 1 to 29% of the step.
inline constexpr double kLeftOfACeiling = 0.3;               // At the worst end of any other finding's fix.
inline constexpr Factor kHostOfGraphedLaunch{0, 0.05, 0.2};  // A launch takes longer the more nodes it has. Experience.
// The host's time in ns for a replay and the copies of its inputs. In training there are two, and autograd between
// them. One pair, recorded under PyTorch's profiler.
inline constexpr Factor kReplayNs{0, 20'000, 80'000};
inline constexpr Factor kReplayNsInTraining{0, 250'000, 420'000};
inline constexpr Factor kGapInGraph{0.3, 1, 1};  // Times the typical gap. One pair: 0.5 us a node.
inline constexpr Factor kHostThatMayStayEager{0, 0.7,
                                              1};       // make_graphed_callables leaves the loss and the optimizer out.
inline constexpr Factor kLoadingLeft{0, 0.25, 0.6};     // At most this share of the loader's time stays,
inline constexpr Factor kLoadingOfStep{0, 0.12, 0.25};  // and at most this share of the rest of the step.
inline constexpr Factor kHostBesideWorkers{1, 1.08,
                                           1.25};     // They take cores and the interpreter's lock. One pair: 1.2.
inline constexpr Factor kPinnedCopy{0.35, 0.5, 0.9};  // No staging buffer. Experience.
inline constexpr Factor kUploadOnItsOwnStream{0, 0.1, 0.6};  // Experience.
inline constexpr Factor kKernelsAtOnce{8, 2.5, 1};  // They may depend on each other. One pair: 2.3 on four streams.

}  // namespace factor

}  // namespace tracegraph
