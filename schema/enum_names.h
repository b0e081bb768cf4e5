// Spells an enum in files and outputs. An enum opts in with `constexpr auto EnumNames(TheEnum)`, found by
// argument-dependent lookup, which lists one name a value, in order.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace tracegraph::schema {

template <typename... Text>
constexpr auto Names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

template <typename Enum>
inline constexpr auto kNamesOf = EnumNames(Enum{});

template <typename Enum>
constexpr std::string_view NameOf(Enum value) {
  return kNamesOf<Enum>[static_cast<size_t>(value)];
}

template <typename Enum>
constexpr std::optional<Enum> ParseEnum(std::string_view text) {
  for (size_t i = 0; i < kNamesOf<Enum>.size(); ++i) {
    if (kNamesOf<Enum>[i] == text) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace tracegraph::schema
