#include "analyzer/analysis/selector.h"

#include <utility>

namespace tracegraph {

Selector::Selector(const Paths& paths, std::string text)
    : text_(std::move(text)), picked_(paths.nodes().size(), false), within_(paths.nodes().size(), false) {
  if (picks_all()) return;
  const PathId exact = paths.Find(text_);
  for (const PathId id : paths.nodes().ids()) {
    if (id == Paths::kRoot) continue;
    picked_[id] = id == exact || PicksName(paths.Name(id));
    within_[id] = picked_[id] || within_[paths.nodes()[id].parent];
  }
}

}  // namespace tracegraph
