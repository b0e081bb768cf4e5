// A value that is known only under a condition.
#pragma once

#include <optional>
#include <utility>

namespace tracegraph {

// Unknown is null, never zero.
template <typename T>
std::optional<T> If(bool known, T value) {
  return known ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace tracegraph
