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
  int64_t untimed = 0;  // Further runs, which are not in `time`.
  std::string mangled;
};

struct CallTotal {
  void Add(const CallTotal& other);
  bool operator==(const CallTotal&) const = default;

  Stats time;
  schema::Api api{};
  int64_t failed = 0;
};

// What tells copies apart. All memsets are of one sort.
struct CopySort {
  // "copy host_to_device (pageable to device)"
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
  std::optional<int64_t> bytes;  // Unknown if that of any copy is.
  int64_t untimed = 0;
};

struct RangeTotal {
  void Add(const RangeTotal& other);
  bool operator==(const RangeTotal&) const = default;

  Stats time;
  std::optional<Nanos> projected_ns;  // Its time on the GPU, by Nsight Systems.
};

template <typename Total>
using TotalsByName = std::map<std::string, Total, std::less<>>;

// The first total of a name gives what does not add, such as the sort of a copy.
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
  TotalsByName<RangeTotal> ranges;  // Only from reports. Spans that were recorded go by path.
};

}  // namespace tracegraph
