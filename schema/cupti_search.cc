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

// That of the process's own CUDA libraries if it has any, or else the newest that the driver can run.
std::string PreferredMajor(const CuptiClues& clues) {
  constexpr int64_t kFirstDriverOfCuda13 = 580;
  for (const std::string& path : clues.loaded) {
    if (const std::optional<std::string> major = CudaMajorOf(fs::path(path).filename())) return *major;
  }
  const std::string driver = clues.driver_version.value_or("");
  const std::optional<int64_t> release = ParseInteger(driver.substr(0, driver.find('.')));
  return release && *release < kFirstDriverOfCuda13 ? "12" : "13";
}

void AddMajor(const std::string& major, const CuptiClues& clues, std::vector<std::string>& candidates) {
  const std::string soname = "libcupti.so." + major;
  // A later `import torch` gets whichever copy holds the soname, and fails if that is older than its wheel's.
  for (const fs::path folder : clues.python_folders)
    candidates.push_back(folder / "nvidia" / (major == "12" ? "cuda_cupti" : "cu" + major) / "lib" / soname);
  for (const fs::path path : clues.loaded) {
    if (CudaMajorOf(path.filename()) != major) continue;
    // Beside it, in CUDA 12's wheels, and in a toolkit seen from lib64 or from targets/ARCH/lib.
    for (const std::string_view folder :
         Names(".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64")) {
      candidates.push_back(path.parent_path() / folder / soname);
    }
  }
  AddInstalled(soname, candidates);
}

}  // namespace

std::vector<std::string> CuptiCandidates(const CuptiClues& clues) {
  std::vector<std::string> candidates;
  // By its own path: any other path with the same soname would load a second copy.
  for (const std::string& path : clues.loaded) {
    const std::string file = fs::path(path).filename();
    if (file.starts_with("libcupti.so") || file.starts_with("libcupti-")) candidates.push_back(path);
  }
  const std::string major = PreferredMajor(clues);
  AddMajor(major, clues, candidates);
  AddMajor(major == "12" ? "13" : "12", clues, candidates);
  return candidates;
}

}  // namespace tracegraph::schema
