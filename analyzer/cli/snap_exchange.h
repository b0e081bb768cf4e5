// The command's side of a snap: asks a running job through its folder, and waits until every process has written.
#pragma once

#include <chrono>
#include <string>

#include "analyzer/base/error.h"
#include "schema/snap.h"

namespace tracegraph::cli {

// Only `steps` and `duration_ns` of `wanted` are read. `patience` is how long the job may be silent, beyond the time
// that its steps should take. Returns the snap's folder.
absl::StatusOr<std::string> TakeSnap(const std::string& run_folder, schema::SnapRequest wanted,
                                     std::chrono::nanoseconds patience);

}  // namespace tracegraph::cli
