#include "schema/demangle.h"

#include <cxxabi.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

namespace tracegraph::schema {
namespace {

// The demangler refuses longer names, to bound its use of the stack. CUTLASS and Composable Kernel have them.
constexpr size_t kLongestMangledName = 1024;
constexpr size_t kMostOpenLists = 24;

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

// Before GCC 13 the demangler lacks bfloat16 and _Float16, so it is given built-in types that no GPU has instead.
std::optional<std::string> Demangled(const std::string& name) {
  const std::string known = Replaced(Replaced(name, "DF16b", "De"), "DF16_", "Dd");
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(known.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (!text) return std::nullopt;
  if (known == name) return text.get();
  return Replaced(Replaced(text.get(), "decimal128", "__bf16"), "decimal64", "_Float16");
}

// For a name that is too long, or that has newer parts, such as Clang's constraints on template parameters.
// Cuts the name where a template's arguments begin, and closes the lists that are open there. A hash of the whole
// keeps different kernels apart.
std::optional<std::string> DemangledStart(const std::string& name) {
  uint32_t hash = 2166136261U;
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619U;
  for (size_t cut = kLongestMangledName - kMostOpenLists; (cut = name.rfind('I', cut - 1)) != std::string::npos;) {
    for (size_t open = 0; open < kMostOpenLists; ++open) {
      if (const std::optional<std::string> text = Demangled(name.substr(0, cut) + std::string(open, 'E')))
        return *text + "(... " + std::to_string(hash) + ")";
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Demangle(const std::string& name) {
  // The demangler also takes bare type codes: without this check a kernel called "f" would become "float".
  if (!name.starts_with("_Z")) return name;
  // ROCm names a kernel's descriptor, which ends in ".kd" or " [clone .kd]".
  const std::string symbol = name.substr(0, name.find_first_of(". "));
  if (std::optional<std::string> text = Demangled(symbol)) return *std::move(text);
  return DemangledStart(symbol).value_or(name);
}

}  // namespace tracegraph::schema
