#include "schema/kernel_names.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "schema/enum_names.h"

namespace tracegraph::schema {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)";
constexpr std::string_view kUnnamed = "<unnamed>";  // Nsight's spelling.

// The identifier before the first template or parameter list, and where that list starts.
std::pair<std::string_view, size_t> LeadingName(std::string_view name) {
  size_t start = 0;
  size_t at = 0;
  while (at < name.size()) {
    const std::string_view rest = name.substr(at);
    if (rest.starts_with(kAnonymous) || rest.starts_with(kUnnamed)) {
      at += rest[0] == '(' ? kAnonymous.size() : kUnnamed.size();
    } else if (rest.starts_with("::")) {
      start = at += 2;
    } else if (rest[0] == '<' || rest[0] == '(' || rest[0] == '>' || rest[0] == ',') {
      break;
    } else {
      ++at;
    }
  }
  return {name.substr(start, at - start), at};
}

// Where the bracket that opens at `at` closes.
size_t ClosingAngle(std::string_view name, size_t at) {
  for (size_t depth = 0; at < name.size(); ++at) {
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && --depth == 0) break;
  }
  return at;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  return lower;
}

}  // namespace

std::string_view ShortKernelName(std::string_view name) {
  std::string_view rest = name.starts_with("void ") ? name.substr(5) : name;
  auto [own, end] = LeadingName(rest);
  // Template arguments followed by "::" belong to a class or to the return type, not to the function.
  while (end < rest.size() && rest[end] == '<') {
    const std::string_view after = rest.substr(std::min(ClosingAngle(rest, end) + 1, rest.size()));
    if (!after.starts_with("::")) break;
    rest = after.substr(after.starts_with("::type ") ? 7 : 2);
    std::tie(own, end) = LeadingName(rest);
  }
  const bool wrapper = own == "Kernel" || own == "Kernel2" || own == "device_kernel" || own == "kernel";
  if (wrapper && end < rest.size() && rest[end] == '<') {
    const std::string_view inner = LeadingName(rest.substr(end + 1)).first;
    if (inner.size() > own.size() && !inner.ends_with("traits")) own = inner;
    // cuDNN's are all `kernel<Kernel_traits<...>>`, and only their namespace tells them apart.
    const size_t space = rest.substr(0, end).rfind("::");
    if (inner.ends_with("traits") && space != std::string_view::npos && space > 0) {
      const size_t outer = rest.substr(0, space).rfind("::");
      own = rest.substr(0, end).substr(outer == std::string_view::npos ? 0 : outer + 2);
    }
  }
  while (own.ends_with(' ')) own.remove_suffix(1);
  return own.empty() ? name : own;
}

std::string_view KernelFunctor(std::string_view name) {
  constexpr std::string_view kIdentifier = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  const std::string_view own = ShortKernelName(name);
  std::string_view rest(own.end(), name.end());
  for (size_t start = 0; (start = rest.find_first_of(kIdentifier)) != std::string_view::npos;) {
    const std::string_view word = rest.substr(start, rest.find_first_not_of(kIdentifier, start) - start);
    rest.remove_prefix(start + word.size());
    const auto holds = [word](std::string_view part) { return word.find(part) != std::string_view::npos; };
    const bool adapter = std::ranges::any_of(Names("UnaryFunctor", "BinaryFunctor", "gpu_kernel", "opmath_"), holds);
    if (!adapter && std::ranges::any_of(Names("Functor", "_functor", "_kernel", "KernelImpl", "Ops"), holds))
      return word;
  }
  return {};
}

bool IsElementwiseKernel(std::string_view name) {
  const std::string lower = Lower(ShortKernelName(name));
  return std::ranges::any_of(
      Names("elementwise", "pointwise", "eltwise", "triton_poi_", "loop_"), [&lower](std::string_view word) {
        return word.ends_with('_') ? lower.starts_with(word) : lower.find(word) != std::string::npos;
      });
}

bool IsCommunicationKernel(std::string_view name) {
  const std::string lower = Lower(name.substr(0, name.find('<')));
  return std::ranges::any_of(Names("nccl", "rccl", "hccl", "msccl", "nvshmem", "deep_ep::", "cross_device_reduce"),
                             [&lower](std::string_view word) { return lower.find(word) != std::string::npos; });
}

}  // namespace tracegraph::schema
