#include "analyzer/evidence/document.h"

#include <algorithm>

namespace tracegraph {
namespace {

constexpr size_t kIndentedLevels = 2;

std::string Compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void Append(std::string& out, const Json& value, size_t level) {  // NOLINT(misc-no-recursion): two levels.
  if (level == kIndentedLevels || !value.is_structured() || value.empty()) {
    out += Compact(value);
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (const auto& [key, item] : value.items()) {
    out += '\n' + std::string(2 * (level + 1), ' ');
    if (value.is_object()) out += Compact(key) + ": ";
    Append(out, item, level + 1);
    out += ',';
  }
  out.back() = '\n';
  out += std::string(2 * level, ' ') + (value.is_array() ? ']' : '}');
}

}  // namespace

bool IsSimulated(const Focus& focus) {
  return std::ranges::any_of(focus.scopes, [](const Scope& scope) { return scope.trace().provenance.simulated; });
}

bool HasDeviceData(const Focus& focus) {
  return std::ranges::any_of(focus.scopes, [](const Scope& scope) { return scope.trace().device_tracing; });
}

std::string ToJsonText(const Json& document) {
  std::string out;
  Append(out, document, 0);
  return out + '\n';
}

}  // namespace tracegraph
