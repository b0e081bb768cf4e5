// The files of schema/json, built into the binary by cmake/Embed.cmake.
#pragma once

#include <span>
#include <string_view>

namespace tracegraph::cli {

struct EmbeddedFile {
  std::string_view name;  // Without folder and extension.
  std::string_view text;
};

std::span<const EmbeddedFile> EmbeddedSchemas();

}  // namespace tracegraph::cli
