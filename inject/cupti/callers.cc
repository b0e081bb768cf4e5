#include "inject/cupti/callers.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <utility>

#include "inject/capture/thread_ranges.h"

namespace tracegraph::inject::cupti {
namespace {

constexpr auto kCallers = [] {
  using enum schema::CallerOf;
  constexpr CUpti_CallbackDomain kRuntime = CUPTI_CB_DOMAIN_RUNTIME_API;
  constexpr CUpti_CallbackDomain kDriver = CUPTI_CB_DOMAIN_DRIVER_API;
  // Every launch passes through the driver.
  return std::to_array<std::pair<Callback, schema::CallerOf>>({
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch}, kLaunch},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz}, kLaunch},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_ptds_v7000}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_ptsz_v7000}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy2D_v3020}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy2DAsync_v3020}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyToSymbol_v3020}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyFromSymbol_v3020}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoDAsync_v2}, kCopy},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync}, kCopy},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020}, kSync},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020}, kSync},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_ptsz_v7000}, kSync},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaEventSynchronize_v3020}, kSync},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize}, kSync},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize}, kSync},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize}, kSync},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020}, kAllocation},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020}, kAllocation},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMallocHost_v3020}, kAllocation},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaHostAlloc_v3020}, kAllocation},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaFreeHost_v3020}, kAllocation},
      {{kRuntime, CUPTI_RUNTIME_TRACE_CBID_cudaMallocManaged_v6000}, kAllocation},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2}, kAllocation},
      {{kDriver, CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2}, kAllocation},
  });
}();

constexpr auto kCallerCallbacks = [] {
  std::array<Callback, kCallers.size()> all{};
  std::ranges::transform(kCallers, all.begin(), [](const auto& each) { return each.first; });
  return all;
}();

}  // namespace

std::span<const Callback> CallerCallbacks() { return kCallerCallbacks; }

void NoteCallerOf(Session& session, Callback callback, const CUpti_CallbackData& call) {
  // The driver's calls beneath one of the runtime's have its correlation id.
  static thread_local uint32_t last_correlation = 0;
  const auto* found = std::ranges::find(kCallers, callback, [](const auto& each) { return each.first; });
  if (found == kCallers.end() || call.callbackSite != CUPTI_API_ENTER ||
      std::exchange(last_correlation, call.correlationId) == call.correlationId)
    return;
  const ThreadRanges* ranges = ThreadRanges::Existing();
  session.NoteCaller(found->second, ranges != nullptr ? ranges->InnermostName() : "");
}

}  // namespace tracegraph::inject::cupti
