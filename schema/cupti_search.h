// Where to look for libcupti. The library loads the first that opens, and `tracegraph doctor` reports on the same list.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tracegraph::schema {

// Paths and sonames for dlopen, best first, given the paths of the shared objects that a process has loaded.
std::vector<std::string> CuptiCandidates(std::span<const std::string> loaded);

}  // namespace tracegraph::schema
