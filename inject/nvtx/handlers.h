// Our NVTX handlers. Every executable and shared object has a private NVTX instance, so these are installed again and
// again, from any thread, before or after CUDA starts. The handlers make no CUDA or CUPTI call, except to arm tracing
// and to look up a stream that is being named.
#pragma once

namespace tracegraph::inject::nvtx {

// `get_export_table` and `module_info` are what NVTX passes to the two entry points.
void InstallHandlers(const void* (*get_export_table)(unsigned));
void InstallExtensionHandlers(void* module_info);

}  // namespace tracegraph::inject::nvtx
