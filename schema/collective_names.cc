#include "schema/collective_names.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace tracegraph::schema {
namespace {

std::string Letters(std::string_view text) {
  std::string letters;
  for (const char c : text) {
    if (c != '_') letters += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return letters;
}

}  // namespace

CollectiveKind CollectiveKindOf(std::string_view name) {
  const std::string letters = Letters(name);
  const auto& names = kNamesOf<CollectiveKind>;
  const auto* found = std::find_if(names.begin(), names.end() - 1, [&letters](std::string_view each) {
    return letters.find(Letters(each)) != std::string::npos;
  });
  return static_cast<CollectiveKind>(found - names.begin());
}

}  // namespace tracegraph::schema
