// Limits on an input. An input that exceeds one is refused at once, using bounded memory.
#pragma once

#include <cstdint>

namespace tracegraph {

struct Limits {
  int64_t depth = 10'000;
  int64_t record_bytes = int64_t{64} << 20;
  int64_t input_bytes = int64_t{64} << 30;  // For one file, after decompression.
};

}  // namespace tracegraph
