// Explains why the selected step never came, and gives the command that would work.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inject/capture/census.h"
#include "inject/capture/device_records.h"
#include "schema/options.h"

namespace tracegraph::inject {

struct Miss {
  int64_t elapsed_ns = 0;
  int64_t steps_seen = 0;
  bool markers_before_after = false;  // Some step markers came, but before `--after`.
  bool marker_open = false;
  std::string marker;
  std::vector<Census::Row> seen;  // Kernels in `between_kernel` mode, else ranges.
  std::vector<Problem> problems;
};

// Ends in "try: tracegraph run FLAGS", to which the caller adds the program.
std::string MissMessage(const schema::CaptureOptions& options, const Miss& miss);

}  // namespace tracegraph::inject
