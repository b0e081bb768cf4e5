// A process's place in a multi-process job, as torchrun, MPI or Slurm describe it, and the notes that the library
// leaves for `tracegraph run`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracegraph::schema {

struct Placement {
  std::string job;  // Empty if no launcher names it.
  std::optional<int64_t> rank;
  std::optional<int64_t> local_rank;
  std::optional<int64_t> world_size;
};

// Reads the launchers' variables. The innermost launcher wins: torchrun, then MPI, then Slurm.
Placement PlacementFromEnvironment();

// Keeps letters, digits and "._-", for use in a file name.
std::string FileNamePart(std::string_view text);

inline constexpr const char* kCudaInjectionVariable = "CUDA_INJECTION64_PATH";
inline constexpr const char* kNvtxInjectionVariable = "NVTX_INJECTION64_PATH";

// `run` sets these for the library. They are not for users.
inline constexpr const char* kRunIdVariable = "TRACEGRAPH_INTERNAL_RUN";
inline constexpr const char* kNotesVariable = "TRACEGRAPH_INTERNAL_NOTES";
// Set by `tracegraph.profile()`, which loads the library itself and says when to capture.
inline constexpr const char* kBlocksVariable = "TRACEGRAPH_INTERNAL_BLOCKS";
// DEVICE:INODE of the standard error that `run` gave the program, or "none". Any other file there is the program's own.
inline constexpr const char* kStderrVariable = "TRACEGRAPH_INTERNAL_STDERR";

// A note is a file in the notes folder, named by its prefix and the pid.
inline constexpr std::string_view kLoadedNote = "loaded.";    // The library started in a process.
inline constexpr std::string_view kSkippedNote = "skipped.";  // Its rank leaves the capture to another.
inline constexpr std::string_view kDumpNote = "dump.";        // Holds the path of a dump that is in place.
inline constexpr std::string_view kStopNote = "stop.";        // The dumps are safe; end the program.
// Holds how many steps the process has begun since it asked to stop.
inline constexpr std::string_view kGoesOnNote = "goes-on.";
inline constexpr std::string_view kFailedNote = "failed.";    // Holds the reason why a dump could not be written.
inline constexpr std::string_view kMessageNote = "message.";  // Holds messages that had nowhere to go, each NUL-ended.
inline constexpr std::string_view kNestedNote = "nested.";    // From another `run`. Holds the folder that it uses.
// The step never came. Holds the number of ranges seen, a line break, and a message that ends in a suggested
// command, which lacks only the program.
inline constexpr std::string_view kMissNote = "miss.";

}  // namespace tracegraph::schema
