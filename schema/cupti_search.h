// Where to look for libcupti. The library loads the first that works, and `tracegraph doctor` reports on the same list.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tracegraph::schema {

struct CuptiClues {
  std::vector<std::string> loaded;            // Paths of the shared objects in the process.
  std::vector<std::string> python_folders;    // Where it would import packages from, if it is Python.
  std::optional<std::string> driver_version;  // "580.65.06"
};

// Paths and sonames for dlopen, best first.
std::vector<std::string> CuptiCandidates(const CuptiClues& clues);

}  // namespace tracegraph::schema
