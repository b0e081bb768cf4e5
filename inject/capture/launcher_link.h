// What the library tells `tracegraph run`. It goes through small files, which work across containers and hosts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tracegraph::inject {

// Adds to the file, making it if need be.
bool AppendToSmallFile(const std::filesystem::path& path, std::string_view text);

// Leaves a note for `tracegraph run`, or returns false if the process is not under it. `kind` is one of the prefixes in
// schema/job.h. A later note of the same kind replaces this one, except that messages accumulate.
bool LeaveNote(std::string_view kind, std::string_view text = {});
void WithdrawNote(std::string_view kind);

// Reports that nothing was captured. `message` ends in a suggested command without the program. If several processes
// report this, `run` shows the one with the highest `weight`.
void ReportMiss(const std::string& message, int64_t weight);

}  // namespace tracegraph::inject
