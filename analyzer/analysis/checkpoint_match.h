// Matches a model's parameters against a checkpoint's entries, by name, shape and type.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/trace/model.h"
#include "analyzer/trace/operands.h"

namespace tracegraph {

// kMissing is in the model but not the checkpoint, and kExtra is the reverse.
enum class Match : uint8_t { kMismatched, kMissing, kExtra, kMatched };
constexpr auto EnumNames(Match /*tag*/) { return schema::Names("mismatched", "missing", "extra", "matched"); }

struct ParameterMatch {
  const Parameter& either() const { return model != nullptr ? *model : *stored; }

  const Parameter* model = nullptr;
  const Parameter* stored = nullptr;
  Match match{};
  std::string likely_key;  // For a missing or extra parameter, its probable name on the other side.
};

// With several models, only those that share a key with the checkpoint are matched. If none does, all are.
std::vector<ParameterMatch> MatchCheckpoint(const std::vector<Parameter>& model, const std::vector<Parameter>& stored);

}  // namespace tracegraph
