// One function for each reader and name parser, which must survive any bytes. scripts/fuzz drives them with libFuzzer.
#pragma once

#include <span>
#include <string_view>

namespace tracegraph::fuzz {

struct Target {
  std::string_view name;  // Also that of its folder under seeds/.
  void (*run)(std::string_view bytes);
};

// What a reader accepts goes on through linking, the summary, and one more output.
std::span<const Target> ReaderTargets();

std::span<const Target> NameTargets();

}  // namespace tracegraph::fuzz
