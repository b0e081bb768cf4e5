#include "schema/kernel_names.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "schema/enum_names.h"

namespace tracegraph::schema {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)";
constexpr std::string_view kUnnamed = "<unnamed>";  // Nsight's spelling.

// A name such as `at::native::softmax`, and the text that follows it.
struct QualifiedName {
  std::string_view whole;
  std::string_view last;
  std::string_view rest;
};

// Reads up to the first template or parameter list.
QualifiedName LeadingName(std::string_view text) {
  size_t start = 0;
  size_t at = 0;
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with(kAnonymous) || rest.starts_with(kUnnamed)) {
      at += rest[0] == '(' ? kAnonymous.size() : kUnnamed.size();
    } else if (rest.starts_with("::")) {
      start = at += 2;
    } else if (rest[0] == '<' || rest[0] == '(' || rest[0] == '>' || rest[0] == ',') {
      break;
    } else {
      ++at;
    }
  }
  size_t end = at;
  while (end > start && text[end - 1] == ' ') --end;
  return {text.substr(0, end), text.substr(start, end - start), text.substr(at)};
}

// Where the bracket that opens at `at` closes. A `>` within parentheses is a comparison, as in `enable_if<(N>0)>`.
size_t ClosingAngle(std::string_view name, size_t at) {
  for (size_t depth = 0, parentheses = 0; at < name.size(); ++at) {
    if (name[at] == '(') ++parentheses;
    if (name[at] == ')' && parentheses > 0) --parentheses;
    if (parentheses > 0) continue;
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && --depth == 0) break;
  }
  return at;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  return lower;
}

bool IsSmallLetter(char c) { return c >= 'a' && c <= 'z'; }

bool HoldsAny(std::string_view text, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return text.find(word) != std::string::npos; });
}

// The function's name, after any return type.
QualifiedName FunctionName(std::string_view name) {
  QualifiedName function = LeadingName(name.starts_with("void ") ? name.substr(5) : name);
  // Template arguments that are followed by more of a name belong to a class or to the return type.
  while (function.rest.starts_with('<')) {
    std::string_view after = function.rest.substr(std::min(ClosingAngle(function.rest, 0) + 1, function.rest.size()));
    if (after.starts_with("::type ")) after.remove_prefix(6);
    const bool returned = after.starts_with(' ') && function.last.starts_with("enable_if");
    if (!returned && !after.starts_with("::")) break;
    function = LeadingName(after.substr(returned ? 1 : 2));
  }
  return function;
}

// Entry points of CUTLASS, Composable Kernel, Kokkos and AMReX, and vLLM's guards on the architecture. The type that
// they are given is the kernel.
bool IsWrapper(std::string_view name) {
  constexpr auto kWrappers =
      Names("Kernel", "Kernel2", "device_kernel", "kernel", "kentry", "ParallelFor", "launch_global");
  return std::ranges::find(kWrappers, name) != kWrappers.end() || name.starts_with("enable_sm") ||
         name.starts_with("cuda_parallel_launch_");
}

// The first template argument that is a class, skipping leading numbers. It is empty if that is a built-in type.
QualifiedName WrappedName(std::string_view arguments) {
  if (!arguments.starts_with('<')) return {};
  const QualifiedName inner =
      LeadingName(arguments.substr(std::min(arguments.find_first_not_of("<0123456789ul, "), arguments.size())));
  const size_t skipped = static_cast<size_t>(inner.whole.data() - arguments.data());
  // The letters of a number's suffix can also begin a name.
  const size_t start = arguments.substr(0, skipped).find_last_of("< ") + 1;
  const QualifiedName whole = LeadingName(arguments.substr(start));
  constexpr auto kPlainTypes =
      Names("int", "long", "short", "char", "bool", "float", "double", "half", "true", "false", "Half", "BFloat16");
  const bool plain = std::ranges::find(kPlainTypes, whole.last) != kPlainTypes.end() || whole.last.starts_with("__") ||
                     whole.last.starts_with("unsigned ");
  return plain || whole.last.ends_with("traits") ? QualifiedName() : whole;
}

// Whether every library has something of this name, as with `GemmKernel`.
bool IsCommonplace(std::string_view name) {
  std::string rest = Lower(name);
  for (const std::string_view word : Names("kernel", "universal", "default", "device", "gemm", "impl", "main", "update",
                                           "integrate", "compute", "apply", "run", "step", "init")) {
    if (const size_t at = rest.find(word); at != std::string::npos) rest.erase(at, word.size());
  }
  return rest.find_first_not_of("_0123456789") == std::string::npos;
}

// The last part of a name, with as many namespaces as it takes to reach one that is not commonplace.
std::string_view TellingPart(const QualifiedName& name) {
  size_t start = name.whole.size() - name.last.size();
  for (std::string_view part = name.last; start > 2 && IsCommonplace(part);) {
    const std::string_view outer = name.whole.substr(0, start - 2);
    const size_t colons = outer.rfind("::");
    part = outer.substr(colons == std::string_view::npos ? 0 : colons + 2);
    if (part == kAnonymous || part == kUnnamed) break;
    start = outer.size() - part.size();
  }
  return name.whole.substr(start);
}

QualifiedName UnwrappedName(std::string_view name) {
  QualifiedName own = FunctionName(name);
  while (IsWrapper(own.last)) {
    const QualifiedName inner = WrappedName(own.rest);
    if (inner.last.empty()) break;
    own = inner;
  }
  return own;
}

}  // namespace

std::string_view ShortKernelName(std::string_view name) {
  const QualifiedName own = UnwrappedName(name);
  return own.last.empty() ? name : TellingPart(own);
}

std::string_view QualifiedKernelName(std::string_view name) {
  const QualifiedName own = UnwrappedName(name);
  return own.last.empty() ? name : own.whole;
}

std::string_view KernelFunctor(std::string_view name) {
  constexpr std::string_view kIdentifier = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  const std::string_view own = ShortKernelName(name);
  std::string_view rest(own.end(), name.end());
  // Thrust's loops end their template arguments with the user's functor.
  if (own.ends_with("static_kernel") && rest.starts_with('<')) {
    const std::string_view arguments = rest.substr(0, ClosingAngle(rest, 0));
    return LeadingName(arguments.substr(arguments.find_last_of("< ") + 1)).last;
  }
  for (size_t start = 0; (start = rest.find_first_of(kIdentifier)) != std::string_view::npos;) {
    const std::string_view word = rest.substr(start, rest.find_first_not_of(kIdentifier, start) - start);
    rest.remove_prefix(start + word.size());
    const auto holds = [word](std::string_view part) { return word.find(part) != std::string_view::npos; };
    const bool adapter = std::ranges::any_of(Names("UnaryFunctor", "BinaryFunctor", "gpu_kernel", "opmath_"), holds);
    if (!adapter && word != own &&
        std::ranges::any_of(Names("Functor", "_functor", "_kernel", "KernelImpl", "Ops"), holds))
      return word;
  }
  return {};
}

bool IsCommunicationKernel(std::string_view name) {
  constexpr auto kLibraries =
      Names("nccl", "rccl", "hccl", "msccl", "oneccl", "hcom_", "nvshmem", "rocshmem", "roc_shmem",
            "deep_ep::", "pplx::", "::ep::", "cross_device_reduce", "quickreduce", "userbuffers_", "multimem_");
  constexpr auto kCollectives =
      Names("allreduce", "allgather", "reducescatter", "alltoall", "all2all", "collectivepermute");
  constexpr size_t kLongestCollective = 20;
  // Inductor names a compute kernel after the operators next to it. A reduction within a block or a warp is local,
  // and a GEMM that gathers its own input is mostly compute.
  constexpr auto kCompute = Names("triton_", "block_all", "blockall", "warp_all", "warpall", "gemm", "matmul");
  const std::string_view function = FunctionName(name).whole;
  if (HoldsAny(Lower(function), kLibraries)) return true;
  if (HoldsAny(Lower(function), kCompute)) return false;
  // The name's words may be joined in any way, but "small_reduce" is no all-reduce.
  for (size_t at = 0; at < function.size(); ++at) {
    if (at > 0 && IsSmallLetter(function[at]) && IsSmallLetter(Lower(function.substr(at - 1, 1))[0])) continue;
    std::string rest = Lower(function.substr(at, kLongestCollective));
    std::erase_if(rest, [](char c) { return c == '_' || c == '-'; });
    if (std::ranges::any_of(kCollectives, [&rest](std::string_view word) { return rest.starts_with(word); }))
      return true;
  }
  return false;
}

bool IsMatmulKernel(std::string_view name) {
  return HoldsAny(Lower(name), Names("gemm", "gemv", "matmul", "nvjet", "cijk_", "xmma", "cudnn")) ||
         IsAttentionKernel(name);
}

bool IsAttentionKernel(std::string_view name) {
  return HoldsAny(Lower(name), Names("fmha", "attn", "attention", "flash_fwd"));
}

bool IsLookupKernel(std::string_view name) {
  return HoldsAny(Lower(name), Names("embedding", "indexselect", "index_select", "gather_kernel"));
}

bool IsOptimizerKernel(std::string_view name) {
  return HoldsAny(Lower(name), Names("multi_tensor_apply", "adam", "sgd"));
}

bool IsStreamOrdering(std::string_view name) {
  constexpr auto kNames = Names("event_wait", "event_record", "event_reset", "notify_wait", "notify_record",
                                "stream_wait", "stream wait event", "barrier", "marker", "place_holder_sqe",
                                "profiling_enable", "profiling_disable", "model_execute");
  return std::ranges::any_of(
      kNames, [name](std::string_view known) { return known.size() == name.size() && known == Lower(name); });
}

}  // namespace tracegraph::schema
