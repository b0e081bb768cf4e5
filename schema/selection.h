// Which steps are wanted. Capture and analysis read it the same way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "schema/enum_names.h"

namespace tracegraph::schema {

// `auto` looks for a range with a conventional name, and uses it as `between` does.
enum class Mode : uint8_t { kAuto, kRange, kBetween, kBetweenKernel, kProfilerApi, kWhole };
constexpr auto EnumNames(Mode /*tag*/) {
  return Names("auto", "range", "between", "between_kernel", "profiler_api", "whole");
}

// Whether a step lasts until the next one begins, so that the last one has no end.
constexpr bool IsChained(Mode mode) {
  return mode == Mode::kAuto || mode == Mode::kBetween || mode == Mode::kBetweenKernel;
}

constexpr bool UsesRanges(Mode mode) { return mode == Mode::kAuto || mode == Mode::kRange || mode == Mode::kBetween; }

struct StepChoice {
  Mode mode = Mode::kAuto;
  std::string marker;           // The range's name, or the text to find in a kernel's.
  std::optional<int64_t> step;  // Counted from 1.
  int64_t steps = 1;
  int64_t after_ns = 0;
  std::optional<int64_t> duration_ns;
};

}  // namespace tracegraph::schema
