// What a runtime or driver call does, told from its name. CUDA's, HIP's and MUSA's spellings are read alike. Of other
// vendors' calls, only the waits are known.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracegraph::schema {

enum class ApiRole : uint8_t {
  kOther,
  kKernelLaunch,
  kGraphLaunch,
  kCopy,
  kBlockingCopy,
  kFill,
  kDeviceSync,
  kStreamSync,
  kEventSync,
  kEventRecord,
  kStreamWaitEvent,
  kAllocate,  // Not the stream-ordered allocator, which does not block.
  kFree,
  kModuleLoad,
  kBeginCapture,
  kEndCapture,
  kProfilerStart,
  kProfilerStop,
  kQuery,  // Asks whether a stream or an event is done, without waiting.
};

// "cudaLaunchKernel_v7000", "cuMemAlloc_v2" and "cuLaunchKernel_ptsz" lose their suffixes.
std::string_view BaseApiName(std::string_view name);

ApiRole RoleOfApi(std::string_view name);

// Whether a successful call always leaves a device record, unless its stream is being captured into a graph.
// Copies and fills are not among them: an empty one does nothing.
constexpr bool AlwaysRunsWork(ApiRole role) { return role == ApiRole::kKernelLaunch || role == ApiRole::kGraphLaunch; }

constexpr bool WaitsForDevice(ApiRole role) {
  return role == ApiRole::kDeviceSync || role == ApiRole::kStreamSync || role == ApiRole::kEventSync;
}

}  // namespace tracegraph::schema
