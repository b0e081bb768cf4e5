// How long the library waits for what may never finish, so that it cannot hang the program.
#pragma once

#include <chrono>

namespace tracegraph::inject {

// How long past its deadline a CUPTI call may take before we go on without it.
inline constexpr std::chrono::seconds kVendorPatience{2};
inline constexpr std::chrono::seconds kWritePatience{120};
// How long to wait for the other processes of a job under `--stop-after`.
inline constexpr std::chrono::seconds kPeerPatience{20};
// How long a retake blocks the program for the earlier dump: first for its GPU work, and then for its write.
inline constexpr std::chrono::seconds kRetakeDrainPatience{1};
inline constexpr std::chrono::seconds kRetakeWritePatience{5};

}  // namespace tracegraph::inject
