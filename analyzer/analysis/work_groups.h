// Kernels, calls and copies of the chosen steps, grouped by name over all ranks and sorted by it.
//
// A selector picks groups by their name. If it picks none that way, it picks the work under the spans that it names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/base/stats.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

struct KernelGroup {
  std::string_view name;
  std::string_view mangled;
  bool communication = false;
  Stats time;
  int64_t untimed = 0;
};

struct CallGroup {
  std::string_view name;
  schema::Api api{};
  Stats time;
  int64_t failed = 0;
};

// Copies of one direction and pair of memory kinds, or fills.
struct CopyGroup {
  std::string name;
  OpKind kind{};
  schema::CopyDirection direction{};
  schema::MemoryKind source{};
  schema::MemoryKind destination{};
  Stats time;
  std::optional<int64_t> bytes = 0;  // Unknown if that of any copy is.
  int64_t untimed = 0;
};

std::vector<KernelGroup> GroupKernels(const Selection& selection, const Selector& selector);
std::vector<CallGroup> GroupCalls(const Selection& selection, const Selector& selector);
std::vector<CopyGroup> GroupCopies(const Selection& selection, const Selector& selector);

// A kernel's full name, or what a copy, fill or graph is: "copy host_to_device (pageable to device)".
std::string OpName(const Trace& trace, const DeviceOp& op);

}  // namespace tracegraph
