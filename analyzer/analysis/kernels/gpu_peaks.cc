#include "analyzer/analysis/kernels/gpu_peaks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>
#include <vector>

namespace tracegraph {
namespace {

struct GpuRow {
  std::string_view words;        // All must be whole words of the name.
  std::array<double, 4> tflops;  // fp32, TF32, 16-bit and fp8.
  double gbps = 0;
  int64_t multiprocessors = 0;
  bool is_graphics_chip = false;
  int64_t least_gibibytes = 0;
};

// Dense rates, which are half of NVIDIA's figures "with sparsity". A GeForce's are those with fp32 sums, PyTorch's
// default. The first row that fits wins. All are the makers' published figures, taken at second hand. Sources:
// [P] PyTorch's _inductor/analysis/device_info.py; [M] Stas Bekman's "Machine Learning Engineering"; [L] Lightning's
// throughput.py; [N] nanochat's common.py; [A] nsys-ai's hardware.py; [D] derived: SMs x rate per SM x boost clock.
constexpr auto kGpus = std::to_array<GpuRow>({
    {"V100 PCIE", {14, 0, 112, 0}, 900, 80},                    // L, A
    {"V100", {15.7, 0, 125, 0}, 900, 80},                       // L, A
    {"T4", {8.1, 0, 65, 0}, 320, 40},                           // L, A
    {"A10", {31.2, 62.5, 125, 0}, 600, 72, true},               // L, A
    {"A40", {37.4, 74.8, 149.7, 0}, 696, 84, true},             // D
    {"RTX A6000", {38.7, 77.4, 154.8, 0}, 768, 84, true},       // D
    {"A100 80GB PCIE", {19.5, 156, 312, 0}, 1935, 108},         // M, A
    {"A100 80GB", {19.5, 156, 312, 0}, 2039, 108},              // P, M
    {"A100", {19.5, 156, 312, 0}, 2039, 108, false, 60},        // P, M
    {"A100", {19.5, 156, 312, 0}, 1555, 108},                   // M, A
    {"L4", {30.3, 60, 121, 242}, 300, 58, true},                // P, L, A
    {"L40S", {91.6, 183, 362, 733}, 864, 142, true},            // M, A
    {"H100 PCIE", {51, 378, 756, 1513}, 2000, 114},             // M, L
    {"H100 NVL", {60, 418, 835, 1670}, 3900, 132},              // N, A; all but 16-bit D
    {"H100 HBM3", {67, 495, 989, 1979}, 3350, 132},             // P, M
    {"H100 SXM5", {67, 495, 989, 1979}, 3350, 132},             // P, M
    {"H200 NVL", {60, 418, 836, 1671}, 4800, 132},              // N; all but 16-bit D
    {"H200", {67, 495, 989, 1979}, 4800, 132},                  // M
    {"GH200", {67, 495, 989, 1979}, 4800, 132, false, 120},     // M
    {"GH200", {67, 495, 989, 1979}, 4000, 132},                 // M
    {"B200", {75, 1125, 2250, 4500}, 7700, 148},                // P
    {"GB200", {80, 1250, 2500, 5000}, 8000, 152},               // M
    {"RTX 2080 TI", {13.4, 0, 53.8, 0}, 616, 68},               // D
    {"RTX 3090", {35.6, 35.6, 71, 0}, 936, 82, true},           // L, N, A
    {"RTX 4090", {82.6, 82.6, 165.2, 330}, 1008, 128, true},    // L, N, A; fp8 D
    {"RTX 5080", {56.3, 56.3, 112.6, 225}, 960, 84, true},      // D
    {"RTX 5090", {104.8, 104.8, 209.5, 419}, 1792, 170, true},  // N, A; all but 16-bit D
    {"MI250X", {47.9, 0, 191.5, 0}, 1600, 110},                 // P; one die of two, which is what a process sees
    {"MI300X", {163.4, 653.7, 1307.4, 2614.9}, 5300, 304},      // P, M
    {"MI355X", {157.3, 0, 2516.6, 5033.2}, 8000, 256},          // P, M
    {"MI355", {157.3, 0, 2516.6, 5033.2}, 8000, 256},           // P, M
});

// Operations an SM does in a clock, by compute capability: the rows above, divided by SMs and clock. A GeForce has half
// of these tensor rates.
constexpr auto kArchitectures = std::to_array<GpuRow>({
    {"7.0", {128, 0, 1024, 0}},
    {"7.5", {128, 0, 1024, 0}},
    {"8.0", {128, 1024, 2048, 0}},
    {"8.6", {256, 512, 1024, 0}, 0, 0, true},
    {"8.9", {256, 512, 1024, 2048}, 0, 0, true},
    {"9.0", {256, 2048, 4096, 8192}},
    {"10.0", {256, 4096, 8192, 16384}},
    {"12.0", {256, 512, 1024, 2048}, 0, 0, true},
});

std::vector<std::string> WordsOfGpu(std::string_view name) {
  return absl::StrSplit(absl::AsciiStrToUpper(std::string(name)), absl::ByAnyChar(" -_/()"), absl::SkipEmpty());
}

const GpuRow* RowOfGpu(const Device& device) {
  const int64_t gibibytes = device.memory_bytes.value_or(0) >> 30;
  // Some ROCm builds record no name.
  const bool is_mi300x = device.name.empty() && device.compute_capability == "9.4" && device.multiprocessors == 304 &&
                         gibibytes > 180 && gibibytes < 200;
  const std::vector<std::string> own = WordsOfGpu(is_mi300x ? "MI300X" : device.name);
  for (const GpuRow& row : kGpus) {
    const std::vector<std::string> wanted = WordsOfGpu(row.words);
    const auto has = [&own](std::string_view word) { return std::ranges::count(own, word) > 0; };
    const auto is_another = [&](std::string_view word) { return has(word) && std::ranges::count(wanted, word) == 0; };
    // A slice of a GPU may have the whole one's name, and has far fewer SMs.
    const bool is_slice = 4 * std::min(device.multiprocessors.value_or(row.multiprocessors), row.multiprocessors) <
                          3 * row.multiprocessors;
    if (std::ranges::all_of(wanted, has) && gibibytes >= row.least_gibibytes && !is_slice &&
        std::ranges::none_of(schema::Names("MIG", "LAPTOP", "TI", "SUPER", "D"), is_another))
      return &row;
  }
  return nullptr;
}

}  // namespace

GpuPeaks PeaksOf(const Trace& trace, int64_t device, const StatedPeaks& stated) {
  GpuPeaks peaks;
  // ROCm numbers a kernel's device in another way than its list of them.
  const auto listed = trace.devices.contains(device) ? trace.devices.find(device) : trace.devices.begin();
  if (listed != trace.devices.end()) {
    const Device& own = listed->second;
    const GpuRow* row = RowOfGpu(own);
    const auto* architecture = std::ranges::find(kArchitectures, own.compute_capability, &GpuRow::words);
    const bool by_architecture =
        row == nullptr && architecture != kArchitectures.end() && own.name.find("AMD") == std::string::npos;
    if (const GpuRow* rates = by_architecture ? architecture : row) {
      // Turing cards that are not called RTX have no tensor cores.
      const bool lacks_them =
          by_architecture && own.compute_capability == "7.5" && own.name.find("RTX") == std::string::npos;
      const double tensor_share =
          lacks_them ? 0 : (by_architecture && own.name.find("GeForce") != std::string::npos ? 0.5 : 1);
      for (size_t i = 0; i < rates->tflops.size(); ++i) {
        const size_t precision = static_cast<size_t>(schema::Precision::kFp32) + i;
        peaks.ratios[precision] = rates->tflops[i] / rates->tflops[0] * (i > 0 ? tensor_share : 1);
        if (row != nullptr) peaks.flops[precision] = 1e12 * row->tflops[i];
      }
      peaks.is_graphics_chip = rates->is_graphics_chip;
    }
    peaks.bytes_per_second = own.bytes_per_second > 0 ? static_cast<double>(own.bytes_per_second.value_or(0))
                                                      : (row != nullptr ? 1e9 * row->gbps : 0);
    peaks.multiprocessors = own.multiprocessors.value_or(row != nullptr ? row->multiprocessors : 0);
  }
  if (stated.tflops) peaks.flops.fill(1e12 * *stated.tflops);
  if (stated.gbps) peaks.bytes_per_second = 1e9 * *stated.gbps;
  return peaks;
}

}  // namespace tracegraph
