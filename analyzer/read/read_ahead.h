#pragma once

#include <memory>

#include "analyzer/read/byte_source.h"

namespace tracegraph {

// The same bytes and errors, read on another thread, so that decompression overlaps parsing. The source must never
// block for good, as a pipe may.
std::unique_ptr<ByteSource> ReadAhead(std::unique_ptr<ByteSource> source);

}  // namespace tracegraph
