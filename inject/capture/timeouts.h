// How long the library waits for what may never finish, so that it cannot hang the program.
#pragma once

#include <chrono>

namespace tracegraph::inject {

// How long past its deadline a CUPTI call may take before we go on without it.
inline constexpr std::chrono::seconds kVendorPatience{2};
inline constexpr std::chrono::seconds kWritePatience{120};
// For the other processes of a job, under `--stop-after`.
inline constexpr std::chrono::seconds kPeerPatience{20};
// How long the program is held up for a dump that is about to be replaced: for its device work, and then for its write.
inline constexpr std::chrono::seconds kRetakeDrainPatience{1};
inline constexpr std::chrono::seconds kRetakeWritePatience{5};

}  // namespace tracegraph::inject
