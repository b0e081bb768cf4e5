#include "schema/api_names.h"

#include <array>
#include <utility>

#include "schema/enum_names.h"

namespace tracegraph::schema {
namespace {

// By the start of the name after its vendor prefix. The first match wins.
constexpr auto kRoles = std::to_array<std::pair<std::string_view, ApiRole>>({
    {"LaunchKernel", ApiRole::kKernelLaunch},
    {"LaunchCooperativeKernel", ApiRole::kKernelLaunch},
    {"ExtLaunchKernel", ApiRole::kKernelLaunch},
    {"ModuleLaunchKernel", ApiRole::kKernelLaunch},
    {"ExtModuleLaunchKernel", ApiRole::kKernelLaunch},
    {"GraphLaunch", ApiRole::kGraphLaunch},
    {"Memcpy", ApiRole::kBlockingCopy},
    {"Memset", ApiRole::kFill},
    {"DeviceSynchronize", ApiRole::kDeviceSync},
    {"CtxSynchronize", ApiRole::kDeviceSync},
    {"ThreadSynchronize", ApiRole::kDeviceSync},
    {"StreamSynchronize", ApiRole::kStreamSync},
    {"EventSynchronize", ApiRole::kEventSync},
    {"EventQuery", ApiRole::kQuery},
    {"StreamQuery", ApiRole::kQuery},
    {"EventRecord", ApiRole::kEventRecord},
    {"CtxRecordEvent", ApiRole::kEventRecord},
    {"StreamWaitEvent", ApiRole::kStreamWaitEvent},
    {"CtxWaitEvent", ApiRole::kStreamWaitEvent},
    {"Malloc", ApiRole::kAllocate},
    {"MemAlloc", ApiRole::kAllocate},
    {"MemCreate", ApiRole::kAllocate},
    {"HostAlloc", ApiRole::kAllocate},
    {"HostMalloc", ApiRole::kAllocate},
    {"MemHostAlloc", ApiRole::kAllocate},
    {"HostRegister", ApiRole::kAllocate},
    {"MemHostRegister", ApiRole::kAllocate},
    {"MemMap", ApiRole::kAllocate},
    {"MemSetAccess", ApiRole::kAllocate},
    {"HostUnregister", ApiRole::kFree},
    {"MemHostUnregister", ApiRole::kFree},
    {"MemUnmap", ApiRole::kFree},
    {"Free", ApiRole::kFree},
    {"MemFree", ApiRole::kFree},
    {"HostFree", ApiRole::kFree},
    {"MemRelease", ApiRole::kFree},
    {"ModuleLoad", ApiRole::kModuleLoad},
    {"LibraryLoad", ApiRole::kModuleLoad},
    {"StreamBeginCapture", ApiRole::kBeginCapture},
    {"StreamEndCapture", ApiRole::kEndCapture},
    {"ProfilerStart", ApiRole::kProfilerStart},
    {"ProfilerStop", ApiRole::kProfilerStop},
});

// By the start of the name. They are from oneAPI's Unified Runtime, its older plugin interface and Level Zero, OpenCL,
// AscendCL, Cambricon's CNRT, HSA and MTIA's runtime, in that order.
constexpr auto kOtherVendorsRoles = std::to_array<std::pair<std::string_view, ApiRole>>({
    {"urEventWait", ApiRole::kEventSync},
    {"urQueueFinish", ApiRole::kStreamSync},
    {"piEventsWait", ApiRole::kEventSync},
    {"piQueueFinish", ApiRole::kStreamSync},
    {"zeEventHostSynchronize", ApiRole::kEventSync},
    {"zeFenceHostSynchronize", ApiRole::kEventSync},
    {"zeCommandQueueSynchronize", ApiRole::kStreamSync},
    {"zeCommandListHostSynchronize", ApiRole::kStreamSync},
    {"zeEventQueryStatus", ApiRole::kQuery},
    {"clWaitForEvents", ApiRole::kEventSync},
    {"clFinish", ApiRole::kStreamSync},
    {"aclrtSynchronizeEvent", ApiRole::kEventSync},
    {"aclrtSynchronizeStream", ApiRole::kStreamSync},
    {"aclrtSynchronizeDevice", ApiRole::kDeviceSync},
    {"aclrtQueryEvent", ApiRole::kQuery},
    {"cnrtWaitNotifier", ApiRole::kEventSync},
    {"cnrtQueueSync", ApiRole::kStreamSync},
    {"cnrtSyncDevice", ApiRole::kDeviceSync},
    {"hsa_signal_wait", ApiRole::kEventSync},
    {"synchronizeEvent", ApiRole::kEventSync},
    {"synchronizeStream", ApiRole::kStreamSync},
    {"synchronizeDevice", ApiRole::kDeviceSync},
});

bool IsSuffix(std::string_view part) {
  if (part == "ptsz" || part == "ptds") return true;
  return part.size() > 1 && part[0] == 'v' && part.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

std::string_view StripVendor(std::string_view name) {
  for (const std::string_view vendor : Names("__cuda", "cuda", "cu", "hip", "musa")) {
    if (name.starts_with(vendor)) return name.substr(vendor.size());
  }
  return {};
}

}  // namespace

std::string_view BaseApiName(std::string_view name) {
  for (size_t at = name.rfind('_'); at != std::string_view::npos && IsSuffix(name.substr(at + 1));
       at = name.rfind('_')) {
    name = name.substr(0, at);
  }
  return name;
}

ApiRole RoleOfApi(std::string_view name) {
  const std::string_view verb = StripVendor(BaseApiName(name));
  for (const auto& [start, role] : kRoles) {
    if (!verb.starts_with(start)) continue;
    if (!verb.ends_with("Async")) return role;
    if (role == ApiRole::kBlockingCopy) return ApiRole::kCopy;
    return role == ApiRole::kAllocate || role == ApiRole::kFree ? ApiRole::kOther : role;
  }
  // Ascend's profiler writes "AscendCL@aclrtSynchronizeStream".
  const std::string_view function = name.substr(name.find('@') + 1);
  for (const auto& [start, role] : kOtherVendorsRoles) {
    if (function.starts_with(start)) return role;
  }
  return ApiRole::kOther;
}

}  // namespace tracegraph::schema
