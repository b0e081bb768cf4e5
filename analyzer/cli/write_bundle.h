#pragma once

#include <map>
#include <string>

#include "analyzer/cli/load.h"

namespace tracegraph::cli {

// Writes the loaded trace, `files` (by name) and a manifest into a new or empty folder: all of it, or nothing.
absl::Status WriteBundle(const std::string& folder, const Loaded& loaded, std::map<std::string, std::string> files);

}  // namespace tracegraph::cli
