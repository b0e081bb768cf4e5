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

// GCC and Clang spell a value that has no enumerator as a cast, such as "(Phase)5".
template <auto kValue>
constexpr bool IsEnumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return signature[signature.find_last_not_of("0123456789]")] != ')';
}

template <typename Enum, size_t kCount>
inline constexpr bool kHasSoManyValues =
    IsEnumerator<static_cast<Enum>(kCount - 1)>() && !IsEnumerator<static_cast<Enum>(kCount)>();

template <typename Enum>
inline constexpr auto kNamesOf = [] {
  static_assert(kHasSoManyValues<Enum, EnumNames(Enum{}).size()>, "EnumNames must have one name for each value");
  return EnumNames(Enum{});
}();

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
