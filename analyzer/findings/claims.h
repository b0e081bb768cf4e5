// The time that earlier findings' fixes remove. Time belongs to the first finding that claims it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// A copy is cheap, and does not see what is added to the original later. Copies share a cache by the address of a step,
// so use them on one thread at a time, and with one model.
class Claims {
 public:
  bool empty() const { return state_->fixes.empty(); }

  void Add(Edit fix) {
    auto next = std::make_shared<State>(State{state_->fixes});
    next->fixes.push_back(std::move(fix));
    state_ = std::move(next);
  }

  // For each of the step's edges, whether a fix changes it.
  const std::vector<bool>& EdgesOf(const StepGraph& step) const {
    const auto [entry, added] = state_->edges.try_emplace(&step, step.graph.edges.size());
    if (!added || empty()) return entry->second;
    Lags lags = MeasuredLags(step.graph);
    for (const Edit& fix : state_->fixes) fix(step, lags);
    for (size_t i = 0; i < lags.size(); ++i) entry->second[i] = lags[i] != step.graph.lags[i];
    return entry->second;
  }

 private:
  struct State {
    std::vector<Edit> fixes;
    std::map<const StepGraph*, std::vector<bool>> edges;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace tracegraph
