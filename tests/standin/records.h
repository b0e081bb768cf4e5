// Builds CUPTI's activity records from script lines. It is compiled against each CUPTI's own headers, and always
// makes that version's newest struct, as the real library does.
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/standin/line.h"

namespace standin {

struct Record {
  CUpti_ActivityKind kind{};
  std::vector<uint8_t> bytes;
  uint64_t complete_at = 0;  // Device work is incomplete until the clock passes this.
  size_t end_offset = 0;     // Where its end time lies, which a forced flush zeroes.
};

struct CallInProgress {
  bool driver = false;
  uint32_t id = 0;
  uint32_t correlation = 0;
  uint64_t start = 0;
};

// Times in a line are offsets from `now`: `after` to its start, and `for` its length.
std::optional<Record> MakeRecord(const Line& line, uint32_t correlation, uint32_t thread, uint64_t now);
Record MakeCallRecord(const CallInProgress& call, uint32_t thread, uint64_t now, uint32_t result);

}  // namespace standin
