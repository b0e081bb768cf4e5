#include "analyzer/trace/named_totals.h"

#include <spdlog/fmt/fmt.h>

namespace tracegraph {

void KernelTotal::Add(const KernelTotal& other) {
  time.Add(other.time);
  untimed = SaturatingSum(untimed, other.untimed);
  if (mangled.empty()) mangled = other.mangled;
}

void CallTotal::Add(const CallTotal& other) {
  time.Add(other.time);
  failed = SaturatingSum(failed, other.failed);
}

std::string CopySort::Name() const {
  using schema::MemoryKind;
  using schema::NameOf;
  std::string name(NameOf(kind));
  if (kind != OpKind::kCopy) return name;
  if (direction != schema::CopyDirection::kUnknown) name += fmt::format(" {}", NameOf(direction));
  if (source == MemoryKind::kUnknown && destination == MemoryKind::kUnknown) return name;
  return name + fmt::format(" ({} to {})", NameOf(source), NameOf(destination));
}

void CopyTotal::Add(const CopyTotal& other) {
  time.Add(other.time);
  bytes = bytes && other.bytes ? std::optional(SaturatingSum(*bytes, *other.bytes)) : std::nullopt;
  untimed = SaturatingSum(untimed, other.untimed);
}

void RangeTotal::Add(const RangeTotal& other) {
  time.Add(other.time);
  if (other.projected_ns) projected_ns = SaturatingSum(projected_ns.value_or(0), *other.projected_ns);
}

void NamedTotals::Add(const NamedTotals& other) {
  const auto add = [](auto& own, const auto& more) {
    for (const auto& [name, total] : more) AddTotal(own, name, total);
  };
  add(kernels, other.kernels);
  add(calls, other.calls);
  add(copies, other.copies);
  add(ranges, other.ranges);
}

}  // namespace tracegraph
