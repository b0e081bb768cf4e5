#include "schema/step_work.h"

#include <algorithm>
#include <charconv>

namespace tracegraph::schema {
namespace {

constexpr int64_t kLargestBatch = int64_t{1} << 40;  // So that the sum over a run does not overflow.

std::optional<int64_t> LeadingCount(std::string_view text) {
  int64_t count = 0;
  const bool parsed = std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc();
  return parsed && count >= 0 ? std::optional(std::min(count, kLargestBatch)) : std::nullopt;
}

std::string_view TextAfter(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + label.size());
}

std::optional<int64_t> CountBefore(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos || at == 0) return std::nullopt;
  return LeadingCount(text.substr(text.find_last_not_of("0123456789", at - 1) + 1));
}

StepWork OfRequests(int64_t in_prefill, int64_t in_decode) {
  StepWork work{.requests = in_prefill + in_decode};
  if (in_prefill > 0) work.kind = in_decode > 0 ? StepKind::kMixed : StepKind::kPrefill;
  if (in_prefill == 0 && in_decode > 0) work.kind = StepKind::kDecode;
  return work;
}

// "execute_context_2(512)_generation_30(30)". The detailed form has "(sq512sk...)", and all tokens after "execute_".
// The first versions wrote "execute_new_2_cached_30".
std::optional<StepWork> OfVllm(std::string_view text) {
  const bool early = text.starts_with("execute_new_");
  const std::string_view prefill = TextAfter(text, early ? "_new_" : "_context_");
  const std::string_view decode = TextAfter(text, early ? "_cached_" : "_generation_");
  const std::optional<int64_t> prefilled = LeadingCount(prefill);
  const std::optional<int64_t> decoded = LeadingCount(decode);
  if (!prefilled || !decoded) return std::nullopt;
  const auto tokens_of = [](std::string_view phase) {
    const std::string_view inside = TextAfter(phase, "(");
    return LeadingCount(inside.starts_with("sq") ? inside.substr(2) : inside);
  };
  StepWork work = OfRequests(*prefilled, *decoded);
  work.tokens = LeadingCount(TextAfter(text, "execute_"));
  const std::optional<int64_t> of_prefill = tokens_of(prefill);
  const std::optional<int64_t> of_decode = tokens_of(decode);
  if (!work.tokens && of_prefill && of_decode) work.tokens = *of_prefill + *of_decode;
  return work;
}

// "step[DECODE bs=32]" or "step[EXTEND bs=15 toks=15360]"
std::optional<StepWork> OfSglang(std::string_view text) {
  const std::string_view mode = TextAfter(text.substr(0, text.find(' ')), "[");
  StepWork work{.requests = LeadingCount(TextAfter(text, " bs=")), .tokens = LeadingCount(TextAfter(text, " toks="))};
  if (!work.requests || mode.starts_with("DRAFT")) return std::nullopt;
  if (mode == "IDLE") work.requests = 0;
  if (mode == "MIXED") work.kind = StepKind::kMixed;
  if (mode == "EXTEND" || mode.ends_with("PREFILL")) work.kind = StepKind::kPrefill;
  if (mode == "DECODE" || mode.ends_with("VERIFY")) work.kind = StepKind::kDecode;
  if (mode == "DECODE" && !work.tokens) work.tokens = work.requests;
  return work;
}

// "[Executor] _forward_step 7: 2 ctx reqs, 512 ctx tokens, 30 gen reqs". The number and the tokens may be absent.
std::optional<StepWork> OfTensorRtLlm(std::string_view text) {
  const std::optional<int64_t> prefilled = CountBefore(text, " ctx reqs");
  const std::optional<int64_t> decoded = CountBefore(text, " gen reqs");
  if (!prefilled || !decoded) return std::nullopt;
  StepWork work = OfRequests(*prefilled, *decoded);
  const std::optional<int64_t> of_prefill = CountBefore(text, " ctx tokens");
  if (of_prefill || prefilled == 0) work.tokens = of_prefill.value_or(0) + *decoded;
  return work;
}

}  // namespace

void StepWork::AddWords(std::string_view words) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    const auto count = [word](std::string_view label, std::optional<int64_t>& total) {
      const std::optional<int64_t> more =
          word.starts_with(label) ? LeadingCount(word.substr(label.size())) : std::nullopt;
      if (more) total = std::min(total.value_or(0) + *more, kLargestBatch);
    };
    count("requests=", requests);
    count("tokens=", tokens);
    count("samples=", samples);
    if (word.starts_with("kind=")) kind = ParseEnum<StepKind>(TextAfter(word, "="));
    if (const std::optional<Chore> chore = ParseEnum<Chore>(word)) Add(*chore);
  }
}

std::string StepWork::ChoresText() const {
  std::string text;
  for (size_t i = 0; i < kNamesOf<Chore>.size(); ++i) {
    if (Has(static_cast<Chore>(i))) text.append(text.empty() ? "" : " ").append(kNamesOf<Chore>[i]);
  }
  return text;
}

std::optional<StepWork> ParseServingStep(std::string_view text) {
  if (text.starts_with("execute_")) return OfVllm(text);
  if (text.starts_with("step[")) return OfSglang(text);
  return text.starts_with("[Executor] _forward_step") ? OfTensorRtLlm(text) : std::nullopt;
}

}  // namespace tracegraph::schema
