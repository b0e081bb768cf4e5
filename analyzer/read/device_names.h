// Parses the device names that frameworks use.
#pragma once

#include <absl/strings/ascii.h>

#include <string>

#include "analyzer/trace/trace.h"
#include "schema/options.h"

namespace tracegraph {

// "cuda:1" gives 1, and "cpu" gives kUnknown.
inline int64_t DeviceNumber(const std::string& device) {
  if (device.empty() || absl::AsciiStrToLower(device).starts_with("cpu")) return kUnknown;
  const size_t last = device.find_last_of("0123456789");
  const size_t first = device.find_last_not_of("0123456789", last) + 1;
  return last == std::string::npos ? 0 : schema::ParseInteger(device.substr(first, last + 1 - first)).value_or(0);
}

}  // namespace tracegraph
