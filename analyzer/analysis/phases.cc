#include "analyzer/analysis/phases.h"

#include <absl/strings/ascii.h>

namespace tracegraph {
namespace {

// PyTorch's own ranges, and the usual ways to write a phase: "forward", "## backward ##", "Forward pass".
Phase PhaseOfName(std::string_view name) {
  if (name.starts_with("autograd::engine::")) return Phase::kBackward;
  if (name.starts_with("Optimizer.")) return Phase::kOptimizer;
  if (name.starts_with("enumerate(DataLoader)") || name == "data_loader") return Phase::kDataLoader;
  if (name.size() > 32) return Phase::kUnknown;
  std::string word;
  for (const char c : name) {
    if (absl::ascii_isalnum(c)) word += absl::ascii_tolower(c);
  }
  if (word.ends_with("pass") || word.ends_with("step")) word.resize(word.size() - 4);
  return schema::ParseEnum<Phase>(word).value_or(Phase::kUnknown);
}

}  // namespace

Column<PathNode, Phase> PhasesOf(const Selection& selection) {
  const Paths& paths = selection.paths;
  Column<PathNode, Phase> phases(paths.nodes().size(), Phase::kUnknown);
  for (const Scope& scope : selection.scopes) {
    for (const auto& [origin, phase] : scope.trace().phases) {
      if (const PathId path = scope.PathOf(origin); path && path != Paths::kRoot) phases[path] = phase;
    }
  }
  for (const PathId id : phases.ids()) {
    if (id == Paths::kRoot) continue;
    if (phases[id] == Phase::kUnknown) phases[id] = PhaseOfName(paths.Name(id));
    if (phases[id] == Phase::kUnknown) phases[id] = phases[paths.nodes()[id].parent];
  }
  return phases;
}

}  // namespace tracegraph
