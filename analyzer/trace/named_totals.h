// Kernels, calls, copies and ranges, summed by name. They come from events, from a digest, or from another tool's
// report.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analyzer/base/stats.h"
#include "schema/vocabulary.h"

namespace tracegraph {

enum class OpKind : uint8_t { kKernel, kCopy, kFill, kGraph };
constexpr auto EnumNames(OpKind /*tag*/) { return schema::Names("kernel", "copy", "fill", "graph"); }

struct KernelTotal {
  void Add(const KernelTotal& other);
  bool operator==(const KernelTotal&) const = default;

  Stats time;
  int64_t untimed = 0;  // Launches without recorded times, which are not in `time`.
  std::string mangled;
};

struct CallTotal {
  void Add(const CallTotal& other);
  bool operator==(const CallTotal&) const = default;

  Stats time;
  schema::Api api{};
  int64_t failed = 0;
};

// The key that memcpys are grouped by. All memsets are one group.
struct CopySort {
  // For example "copy host_to_device (pageable to device)".
  std::string Name() const;
  bool operator==(const CopySort&) const = default;

  OpKind kind{};
  schema::CopyDirection direction{};
  schema::MemoryKind source{};
  schema::MemoryKind destination{};
};

struct CopyTotal {
  void Add(const CopyTotal& other);
  bool operator==(const CopyTotal&) const = default;

  CopySort sort;
  Stats time;
  std::optional<int64_t> bytes;  // Unknown if the size of any memcpy is unknown.
  int64_t untimed = 0;
};

struct RangeTotal {
  void Add(const RangeTotal& other);
  bool operator==(const RangeTotal&) const = default;

  Stats time;
  std::optional<Nanos> projected_ns;  // The range's time on the GPU, as Nsight Systems projects it.
};

template <typename Total>
using TotalsByName = std::map<std::string, Total, std::less<>>;

// Adds `total` under `name`. Fields that cannot be summed, such as a memcpy's sort, come from the first total with that
// name.
template <typename Total>
void AddTotal(TotalsByName<Total>& totals, const std::string& name, const Total& total) {
  if (const auto [entry, added] = totals.try_emplace(name, total); !added) entry->second.Add(total);
}

struct NamedTotals {
  void Add(const NamedTotals& other);
  bool operator==(const NamedTotals&) const = default;

  TotalsByName<KernelTotal> kernels;
  TotalsByName<CallTotal> calls;
  TotalsByName<CopyTotal> copies;
  TotalsByName<RangeTotal> ranges;  // Only from Nsight reports. Recorded spans are summed by path instead.
};

}  // namespace tracegraph
