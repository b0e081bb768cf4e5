// The first line of a dump.
#pragma once

#include <cstdint>
#include <string_view>

#include "analyzer/base/error.h"
#include "analyzer/read/io/simd_json.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Fills the trace's provenance and capture log, and returns how many fields it did not know.
absl::StatusOr<int64_t> ReadDumpHeader(json::Parser& parser, std::string_view line, Trace& trace);

}  // namespace tracegraph
