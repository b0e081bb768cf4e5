// What a kernel's demangled name says about it.
#pragma once

#include <string_view>

namespace tracegraph::schema {

// The function's own name, without return type, template arguments or parameters. A wrapper such as `Kernel` takes the
// name of the class that it wraps. Namespaces are kept only before a commonplace name, as in `dense_fp8::GemmKernel`.
// Always a part of `name`.
std::string_view ShortKernelName(std::string_view name);

// The same with all its namespaces.
std::string_view QualifiedKernelName(std::string_view name);

// What a generic kernel applies, where its template arguments say: "CUDAFunctor_add" for one of PyTorch's many
// `vectorized_elementwise_kernel`s. Empty if they do not.
std::string_view KernelFunctor(std::string_view name);

// Whether the kernel moves data between devices: it is from a communication library, or is named after a collective.
bool IsCommunicationKernel(std::string_view name);

// Whether it is a GEMM, a convolution or attention, as the layers of a neural network have.
bool IsMatmulKernel(std::string_view name);

bool IsAttentionKernel(std::string_view name);

// Whether it looks rows up in a table, as a language model does before its first layer.
bool IsLookupKernel(std::string_view name);

// Whether it steps parameters, which happens once in a training step.
bool IsOptimizerKernel(std::string_view name);

// Whether it is no kernel at all, but a stream's wait or event, which some profilers draw among the kernels.
bool IsStreamOrdering(std::string_view name);

}  // namespace tracegraph::schema
