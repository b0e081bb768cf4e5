// Which tags may differ between the sides of a comparison.
#pragma once

#include <string>

namespace tracegraph {

// Reserved keys say which code ran, or how large a batch is, which the verdict allows for. Any other describes the
// workload.
bool IsReservedTag(const std::string& key);

// Released scripts may rely on these keys, such as "code_version", being let through.
bool WasTakenForARevision(const std::string& key);

}  // namespace tracegraph
