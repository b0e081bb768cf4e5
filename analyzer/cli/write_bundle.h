#pragma once

#include <map>
#include <string>

#include "analyzer/cli/input.h"

namespace tracegraph::cli {

// Writes the loaded trace, `files` (by name) and a manifest into a new or empty folder: all of it, or nothing.
absl::Status WriteBundle(const std::string& folder, const InputRequest& request, const Run& run,
                         std::map<std::string, std::string> files);

}  // namespace tracegraph::cli
