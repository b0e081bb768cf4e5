#include "schema/range_names.h"

#include <algorithm>

#include "schema/enum_names.h"

namespace tracegraph::schema {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr auto kConventionalNames =
    Names("profilerstep", "step", "train_step", "training_step", "update", "iteration", "iter", "batch");
constexpr auto kLibraryDomains = Names("NCCL", "RCCL", "TensorRT", "myelin-exec", "TSL", "CCCL", "cuBLAS", "cuBLASLt",
                                       "cuDNN", "cuSPARSE", "cuFFT", "cuSOLVER", "NVSHMEM", "DALI", "libcudf");
constexpr auto kLibraryPrefixes =
    Names("aten::", "autograd::", "torch::", "c10d::", "prims::", "nccl", "gloo:", "hccl:", "Optimizer.", "enumerate(",
          "DistributedDataParallel.", "FullyShardedDataParallel.", "FSDP::", "Torch-Compiled Region",
          "## Call CompiledFxGraph", "MPI_", "Kokkos::fence", "XlaModule:", "Thunk:", "myelin");

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

char Fold(char c) {
  if (c == ' ' || c == '-') return '_';
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// Moves a trailing `label` + value out of `text`, if the value has only `allowed` characters.
std::string_view TakeSuffix(std::string_view& text, std::string_view label, std::string_view allowed) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || equals + 2 >= text.size()) return {};
  const std::string_view head = text.substr(0, equals + 2);
  const std::string_view value = text.substr(equals + 2);
  if (!head.ends_with(label) || value.find_first_not_of(allowed) != std::string_view::npos) return {};
  text = head.substr(0, head.size() - label.size());
  return value;
}

std::string_view StripDigits(std::string_view text) {
  while (!text.empty() && IsDigit(text.back())) text.remove_suffix(1);
  return text;
}

// A '#' in the pattern stands for a number, or for itself.
bool FitsPattern(std::string_view pattern, std::string_view text) {
  for (const char wanted : pattern) {
    if (text.empty()) return false;
    if (wanted == '#' && IsDigit(text.front())) {
      text.remove_prefix(std::min(text.find_first_not_of(kDigits), text.size()));
    } else if (wanted == text.front()) {
      text.remove_prefix(1);
    } else {
      return false;
    }
  }
  return text.empty() || text.starts_with(", seq = ") || text.starts_with(", op_id = ");
}

bool TextMatches(std::string_view wanted, std::string_view text) {
  if (!text.starts_with(wanted)) return FitsPattern(wanted, text);
  if (text.size() == wanted.size()) return true;
  const std::string_view name = SplitOperatorText(text).name;
  return name == wanted || StripCounter(name) == wanted;
}

}  // namespace

OperatorText SplitOperatorText(std::string_view text) {
  OperatorText parts;
  if (text.find('=') != std::string_view::npos) {
    parts.input_op_ids = TakeSuffix(text, ", input_op_ids = ", "0123456789[](), -");
    parts.sizes = TakeSuffix(text, ", sizes = ", "0123456789[], -");
    parts.op_id = TakeSuffix(text, ", op_id = ", kDigits);
    parts.seq = TakeSuffix(text, ", seq = ", kDigits);
  }
  parts.name = text;
  return parts;
}

std::string_view StripCounter(std::string_view name) {
  const bool bracketed = name.ends_with(']') || name.ends_with(')');
  const std::string_view body = bracketed ? name.substr(0, name.size() - 1) : name;
  std::string_view stem = StripDigits(body);
  if (stem.size() == body.size()) return name;
  if (stem.size() > 1 && stem.back() == '/' && IsDigit(stem[stem.size() - 2])) {
    stem = StripDigits(stem.substr(0, stem.size() - 1));
  }
  if (bracketed) {
    if (!stem.ends_with(name.back() == ']' ? '[' : '(')) return name;
    stem.remove_suffix(1);
  }
  const size_t last = stem.find_last_not_of(" _-#:=./");
  return last == std::string_view::npos ? name : stem.substr(0, last + 1);
}

std::string_view RangeStem(std::string_view text) { return StripCounter(SplitOperatorText(text).name); }

std::optional<int> ConventionalName(std::string_view text) {
  const std::string_view stem = RangeStem(text);
  for (size_t i = 0; i < kConventionalNames.size(); ++i) {
    const std::string_view word = kConventionalNames[i];
    if (stem.size() < word.size()) continue;
    const size_t start = stem.size() - word.size();
    if (start > 0 && stem[start - 1] != '/') continue;
    if (std::ranges::equal(stem.substr(start), word, {}, Fold)) return static_cast<int>(i);
  }
  return std::nullopt;
}

std::string PatternOf(std::string_view name) {
  std::string pattern;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!IsDigit(name[at])) pattern += name[at];
    if (IsDigit(name[at]) && (at == 0 || !IsDigit(name[at - 1]))) pattern += '#';
  }
  return pattern;
}

bool SuitsLoader(std::string_view text) {
  const std::optional<int> name = ConventionalName(text);
  return name == ConventionalName("batch") || name == ConventionalName("iter");
}

bool RangeMatches(std::string_view wanted, std::string_view domain, std::string_view text) {
  if (TextMatches(wanted, text)) return true;
  return !domain.empty() && wanted.size() > domain.size() + 1 && wanted.starts_with(domain) &&
         wanted[domain.size()] == ':' && TextMatches(wanted.substr(domain.size() + 1), text);
}

std::string WithDomain(std::string_view domain, std::string_view name) {
  return domain.empty() ? std::string(name) : std::string(domain) + ":" + std::string(name);
}

bool IsLibraryRange(std::string_view domain, std::string_view text) {
  return std::ranges::find(kLibraryDomains, domain) != kLibraryDomains.end() ||
         std::ranges::any_of(kLibraryPrefixes, [text](std::string_view prefix) { return text.starts_with(prefix); }) ||
         !SplitOperatorText(text).seq.empty();
}

}  // namespace tracegraph::schema
