// What a kernel's demangled name says about it.
#pragma once

#include <string_view>

namespace tracegraph::schema {

// The function's own name, without return type, namespaces, template arguments or parameters. A wrapper that is only
// called `Kernel` takes the name of its first template argument. Always a part of `name`.
std::string_view ShortKernelName(std::string_view name);

// What a generic kernel applies, where its template arguments say: "CUDAFunctor_add" for one of PyTorch's many
// `vectorized_elementwise_kernel`s. Empty if they do not.
std::string_view KernelFunctor(std::string_view name);

// Whether its name says that it maps each element on its own, as those of PyTorch, Inductor and XLA do.
bool IsElementwiseKernel(std::string_view name);

// Whether the kernel moves data between devices: NCCL, RCCL, HCCL, MSCCL, NVSHMEM, DeepEP or vLLM's all-reduce.
bool IsCommunicationKernel(std::string_view name);

}  // namespace tracegraph::schema
