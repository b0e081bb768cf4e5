#include "schema/cupti_search.h"

#include <filesystem>
#include <optional>

#include "schema/enum_names.h"
#include "schema/options.h"

namespace tracegraph::schema {
namespace {

namespace fs = std::filesystem;

// "12" for libcudart.so.12, libcudart.so.12.4.127 and a wheel's libcudart-d0da41ae.so.12.
std::optional<std::string> CudaMajorOf(const std::string& file) {
  if (!file.starts_with("libcudart") && !file.starts_with("libcublas")) return std::nullopt;
  for (const char* major : {"12", "13"}) {
    if (file.find(std::string(".so.") + major) != std::string::npos) return major;
  }
  return std::nullopt;
}

void AddInstalled(const std::string& soname, std::vector<std::string>& candidates) {
  candidates.push_back(soname);
  for (const std::string& root : {GetVariable("CUDA_HOME").value_or(""), GetVariable("CUDA_PATH").value_or(""),
                                  GetVariable("CONDA_PREFIX").value_or(""), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    for (const std::string_view folder : Names("extras/CUPTI/lib64", "lib64", "lib")) {
      candidates.push_back(fs::path(root) / folder / soname);
    }
  }
}

}  // namespace

std::vector<std::string> CuptiCandidates(std::span<const std::string> loaded) {
  std::vector<std::string> candidates;
  // By its own path: any other path with the same soname would load a second copy.
  for (const std::string& path : loaded) {
    const std::string file = fs::path(path).filename();
    if (file.starts_with("libcupti.so") || file.starts_with("libcupti-")) candidates.push_back(path);
  }
  std::optional<std::string> process_major;
  for (const std::string& path : loaded) {
    const std::optional<std::string> major = CudaMajorOf(fs::path(path).filename());
    if (!major) continue;
    process_major = major;
    // Beside it, in CUDA 12's wheels, and in a toolkit seen from lib64 or from targets/ARCH/lib.
    for (const std::string_view folder :
         Names(".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64")) {
      candidates.push_back(fs::path(path).parent_path() / folder / ("libcupti.so." + *major));
    }
  }
  const bool cuda12 = process_major == "12";
  AddInstalled(cuda12 ? "libcupti.so.12" : "libcupti.so.13", candidates);
  AddInstalled(cuda12 ? "libcupti.so.13" : "libcupti.so.12", candidates);
  return candidates;
}

}  // namespace tracegraph::schema
