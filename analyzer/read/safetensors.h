// The names, shapes and types in a safetensors checkpoint. Only its header is read.
#pragma once

#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// `path` is a file, or a folder of shards. Sets the run's checkpoint, and adds to its files.
absl::Status ReadCheckpoint(const std::string& path, Run& run);

}  // namespace tracegraph
