#include "analyzer/trace/user_code.h"

#include <algorithm>
#include <string>

#include "analyzer/base/format.h"
#include "schema/enum_names.h"

namespace tracegraph {
namespace {

using enum CodeOwner;
using schema::Names;

constexpr auto kFrameworks =
    Names("torch", "functorch", "torchvision", "torchaudio", "torchao", "torch_npu", "torch_musa", "torch_xla",
          "triton", "triton_kernels", "numpy", "scipy", "jax", "jaxlib", "cupy", "numba", "tensorflow", "cuda", "nvtx",
          "einops", "aiter", "flashinfer", "flash_attn", "xformers", "sgl_kernel", "deep_gemm", "apex",
          "transformer_engine", "bitsandbytes", "tvm_ffi", "tqdm", "typing_extensions.py", "wrapt");

// A relative path does not show that a package is installed, so those that often run the loop are known by name.
constexpr auto kPackages = Names(
    "transformers", "diffusers", "accelerate", "peft", "trl", "datasets", "tokenizers", "timm", "lightning",
    "pytorch_lightning", "lightning_fabric", "lightning_utilities", "torchmetrics", "deepspeed", "megatron", "nemo",
    "vllm", "sglang", "tensorrt_llm", "ray", "hydra", "click", "absl", "fire", "wandb", "keras", "flax", "optax",
    "pandas", "sklearn", "PIL", "zmq", "uvloop", "IPython", "ipykernel", "traitlets", "tornado", "_pytest", "pluggy");

// The same for the parts of the standard library that are found on stacks.
constexpr auto kStandardModules = Names(
    "threading.py", "multiprocessing", "concurrent", "asyncio", "contextlib.py", "functools.py", "runpy.py", "queue.py",
    "selectors.py", "socket.py", "ssl.py", "subprocess.py", "typing.py", "enum.py", "copy.py", "abc.py", "collections",
    "_collections_abc.py", "_weakrefset.py", "weakref.py", "dataclasses.py", "inspect.py", "logging", "json", "re",
    "re.py", "os.py", "posixpath.py", "genericpath.py", "pathlib", "pathlib.py", "pickle.py", "random.py",
    "warnings.py", "traceback.py", "linecache.py", "importlib", "ctypes", "unittest", "shutil.py", "tempfile.py",
    "types.py", "codecs.py", "encodings", "copyreg.py", "gzip.py", "zipfile", "zipfile.py", "uuid.py");

bool IsOneOf(std::string_view word, const auto& words) { return std::ranges::count(words, word) > 0; }
bool HoldsAny(std::string_view text, const auto& parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return Holds(text, part); });
}
bool StartsWithAny(std::string_view text, const auto& parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return text.starts_with(part); });
}

std::string_view FirstFolder(std::string_view path) { return path.substr(0, path.find('/')); }

// A framework that is built from its repository lies in "aiter/aiter", "triton/python/triton" or "pytorch/torch".
bool IsInCheckout(std::string_view file) {
  return Holds(file, "/pytorch/torch/") || std::ranges::any_of(kFrameworks, [file](std::string_view name) {
           return Holds(file, name) &&
                  (Holds(file, fmt::format("/{0}/{0}/", name)) || Holds(file, fmt::format("/{0}/python/{0}/", name)));
         });
}

CodeOwner OwnerOfPythonFile(std::string_view file) {
  if (file.starts_with('<'))
    return StartsWithAny(file, Names("<ipython", "<stdin>", "<string>")) ? kPackage : kFramework;
  const std::string rooted = "/" + std::string(file);
  if (file.empty() || HoldsAny(rooted, Names("/torchinductor_", "/inductor_cache/", "/torch_compile_cache/",
                                             "/tracegraph/torch/_", "/tracegraph/_nvtx.py", "/tracegraph/__init__.py")))
    return kFramework;
  if (const size_t at = file.rfind("-packages/"); at != std::string_view::npos)
    return IsOneOf(FirstFolder(file.substr(file.find('/', at) + 1)), kFrameworks) ? kFramework : kPackage;
  const bool is_command = Holds(file, "bin/") && !file.ends_with(".py");  // Such as pip writes for an entry point.
  if (is_command || HoldsAny(file, Names("/lib/python3", "/lib64/python3"))) return kFramework;
  if (file.starts_with('/')) return IsInCheckout(file) ? kFramework : kUser;
  const std::string_view package = FirstFolder(file);
  if (IsOneOf(package, kStandardModules) || IsOneOf(package, kFrameworks)) return kFramework;
  return IsOneOf(package, kPackages) ? kPackage : kUser;
}

// What a decorator puts around a function says nothing of which function that is.
bool IsDecorators(std::string_view function) {
  return function.starts_with("wrapper") || function.ends_with("_wrapper") ||
         IsOneOf(function, Names("wrapped", "wrapped_fn", "wrap", "inner", "decorated", "decorate_context",
                                 "__torch_function__", "__torch_dispatch__"));
}

CodeOwner OwnerOfNativeCode(std::string_view file, std::string_view function) {
  const std::string_view name = file.substr(file.rfind('/') + 1);
  // In a conda environment, the compiler's own libraries are not under /usr.
  const bool of_compiler = StartsWithAny(name, Names("libstdc++.so", "libc++.so", "libgcc_s", "libgomp", "libomp.so",
                                                     "libiomp5", "libasan.so", "libtsan.so", "libubsan.so"));
  const bool of_system =
      file.empty() || of_compiler || StartsWithAny(file, Names("/usr/lib", "/lib", "/usr/include/", "/rustc/")) ||
      StartsWithAny(name, Names("libc.so", "libpthread", "ld-linux", "libtracegraph_inject", "tmpxft_")) ||
      HoldsAny(file,
               Names("/include/c++/", "/nvtx3/", "/include/crt/", "/tracegraph/probe.h", "/sysdeps/", "/.rustup/"));
  // These names are also those of code that is linked in, and has no file.
  if (of_system || StartsWithAny(function, Names("_start", "__libc_", "__device_stub", "__wrapper__device_stub",
                                                 "__cuda", "libcudart_", "nvtx", "std::", "core::")))
    return kFramework;
  const bool is_api = function.size() > 4 && function.starts_with("cuda") && function[4] >= 'A' && function[4] <= 'Z';
  const bool is_nvidias =
      Holds(name, ".so") && StartsWithAny(name, Names("libcuda", "libcublas", "libcudnn", "libcufft", "libcurand",
                                                      "libcusolver", "libcusparse", "libcupti", "libnccl", "libnv"));
  if (is_api || is_nvidias || StartsWithAny(name, Names("libtorch", "libc10", "cuda_runtime")) ||
      HoldsAny(file, Names("/usr/local/cuda", "/thrust/", "/cub/", "/cutlass/", "/include/ATen/", "/include/torch/")))
    return kFramework;
  return HoldsAny(file, Names("/.cargo/", "/usr/local/include/", "/_deps/", "-packages/")) ? kPackage : kUser;
}

}  // namespace

CodeOwner OwnerOfCode(std::string_view file, std::string_view function, bool native) {
  if (native) return OwnerOfNativeCode(file, function);
  const CodeOwner owner = OwnerOfPythonFile(file);
  // A relative path may be that of a package which is not known by name.
  const bool is_surely_users = owner == kUser && file.starts_with('/');
  return !is_surely_users && IsDecorators(function) ? kFramework : owner;
}

}  // namespace tracegraph
