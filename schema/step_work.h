// What a step works on, as a serving engine's mark or the program itself says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schema/enum_names.h"

namespace tracegraph::schema {

enum class StepKind : uint8_t { kPrefill, kDecode, kMixed, kTrain, kEval };
constexpr auto EnumNames(StepKind /*tag*/) { return Names("prefill", "decode", "mixed", "train", "eval"); }

// What a training loop does now and then, beside its usual work.
enum class Chore : uint8_t { kEvaluation, kCheckpoint, kLoaderStart, kLogging };
constexpr auto EnumNames(Chore /*tag*/) { return Names("evaluation", "checkpoint", "loader_start", "logging"); }

struct StepWork {
  bool serves() const { return kind && *kind <= StepKind::kMixed; }
  bool Has(Chore chore) const { return (chores >> static_cast<unsigned>(chore) & 1U) != 0; }
  void Add(Chore chore) { chores = static_cast<uint8_t>(chores | 1U << static_cast<unsigned>(chore)); }

  // Adds words such as "samples=32 kind=decode checkpoint". Counts add up, and unknown words are ignored.
  void AddWords(std::string_view words);
  // The names of its chores, with spaces between.
  std::string ChoresText() const;

  std::optional<int64_t> requests;
  std::optional<int64_t> tokens;
  std::optional<int64_t> samples;
  std::optional<StepKind> kind;
  bool assumed = false;  // Its size was not seen, and is that of other steps.
  uint8_t chores = 0;    // A bit for each Chore.
};

// The batch that a step mark of vLLM, SGLang or TensorRT-LLM gives, if the text is one. A draft model's pass is none:
// it belongs to the step that verifies it.
std::optional<StepWork> ParseServingStep(std::string_view text);
inline bool IsServingStep(std::string_view text) { return ParseServingStep(text).has_value(); }

}  // namespace tracegraph::schema
