// Tells the user's own code from that of frameworks and of the standard library, by its path and its function's name.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracegraph {

// A stack's source is its innermost frame of the highest owner on it. So a server that has no code of the user's on
// its stacks gives its own lines.
enum class CodeOwner : uint8_t {
  // Never a source: the standard library, generated code, the wrappers of decorators, tracegraph, and what runs the
  // kernels, such as PyTorch, Triton and NumPy.
  kFramework,
  kPackage,  // Any other installed package.
  kUser,
};

// `file` is absolute, or relative to an entry of sys.path, as PyTorch's profiler writes it. For `native` code it is a
// source file or a binary.
CodeOwner OwnerOfCode(std::string_view file, std::string_view function, bool native);

}  // namespace tracegraph
