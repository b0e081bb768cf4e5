#include "analyzer/link/range_roles.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/link/span_tree.h"

namespace tracegraph {
namespace {

// In lower case. "BertLayer_#" has "bert", "layer" and "#".
std::vector<std::string> LowerCaseWords(std::string_view name) {
  std::vector<std::string> words;
  char before = ' ';
  for (const char c : name) {
    if (c == '#') words.emplace_back("#");
    if (absl::ascii_isalpha(c)) {
      if (!absl::ascii_isalpha(before) || (absl::ascii_islower(before) && absl::ascii_isupper(c))) words.emplace_back();
      words.back() += absl::ascii_tolower(c);
    }
    before = c;
  }
  return words;
}

bool HasWord(const std::vector<std::string>& words, std::span<const std::string_view> wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

}  // namespace

bool NamesALayer(std::string_view name) {
  const std::vector<std::string> words = LowerCaseWords(name);
  return HasWord(words,
                 schema::Names("layer", "layers", "sublayer", "attention", "attn", "mlp", "ffn", "transformer")) ||
         name == "block" || name == "blocks" || name == "stage" || name == "encoder" || name == "decoder" ||
         (words.size() > 1 && words.back() == "#" && HasWord(words, schema::Names("block", "blocks")));
}

std::optional<schema::Chore> ChoreNamed(std::string_view name) {
  using schema::Chore;
  const std::vector<std::string> words = LowerCaseWords(name);
  if (HasWord(words, schema::Names("checkpoint", "checkpointing", "ckpt", "save", "saving", "snapshot")))
    return Chore::kCheckpoint;
  if (HasWord(words, schema::Names("eval", "evaluate", "evaluation", "val", "valid", "validate", "validation")))
    return Chore::kEvaluation;
  return HasWord(words, schema::Names("log", "logging", "logger", "wandb", "tensorboard"))
             ? std::optional(Chore::kLogging)
             : std::nullopt;
}

bool IsWithinOnePass(const Trace& trace, ThreadId thread, Interval time) {
  for (SpanId id = thread ? InnermostSpan(trace, thread, time) : SpanId(); id; id = trace.spans[id].parent) {
    std::vector<std::string> words = LowerCaseWords(trace.names[trace.spans[id].name]);
    std::erase_if(words, [](const std::string& word) { return word == "pass" || word == "model" || word == "#"; });
    if (words.size() == 1 && HasWord(words, schema::Names("forward", "fwd", "backward", "bwd", "prefill"))) return true;
  }
  return false;
}

}  // namespace tracegraph
