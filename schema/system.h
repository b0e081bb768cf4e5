// What the library and the command both read from the system's small files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tracegraph::schema {

// These two are empty if it cannot be read.
std::string ReadTextFile(const std::filesystem::path& path);
std::string FirstLineOf(const std::filesystem::path& path);

// A separator at the end starts no further part.
std::vector<std::string> Split(std::string_view text, char separator);

// The smaller of the affinity mask and the container's quota, which may be a fraction.
double UsableCores();

}  // namespace tracegraph::schema
