#include "analyzer/analysis/overruns.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analyzer/analysis/sources.h"

namespace tracegraph {
namespace {

// One call of a function: its caller's stack, its file and its name.
using CallOfFunction = std::tuple<SourceId, std::string_view, std::string_view>;

struct TimeInFunction {
  Nanos total = 0;
  std::map<SourceId, Nanos> by_line;
  std::map<schema::ThreadState, Nanos> by_state;
};

template <typename Map>
auto KeyWithMostTime(const Map& times) {
  return std::ranges::max_element(times, {}, &Map::value_type::second)->first;
}

SourceId SourceOfCaller(const SourceIndex& index, SourceId frame) {
  return index[frame].caller ? index[index[frame].caller].source : SourceId();
}

std::optional<Overrun> OverrunOfRank(const Scope& scope, const SourceIndex& index, std::span<const int64_t> steps,
                                     Nanos typical_ns) {
  std::map<CallOfFunction, TimeInFunction> functions;
  std::set<int64_t> sampled;
  Nanos total = 0;
  for (const SlowStepSample& sample : scope.trace().incidents.slow_steps) {
    if (!sample.stack || !std::ranges::binary_search(steps, sample.step)) continue;
    sampled.insert(sample.step);
    total = SaturatingSum(total, sample.duration_ns);
    for (SourceId frame = index[index.Of(sample.stack)].source; frame; frame = SourceOfCaller(index, frame)) {
      TimeInFunction& time = functions[{index[frame].caller, index.LineOf(frame).file, index.LineOf(frame).function}];
      for (Nanos* sum : {&time.total, &time.by_line[frame], &time.by_state[sample.state]})
        *sum = SaturatingSum(*sum, sample.duration_ns);
    }
  }
  // The innermost function that has most of the time.
  SourceId line;
  schema::ThreadState state{};
  for (const auto& [function, time] : functions) {
    const SourceId own = KeyWithMostTime(time.by_line);
    if (time.total <= total / 2 || time.by_line.at(own) / std::ssize(sampled) <= typical_ns) continue;
    if (line && index[line].depth > index[own].depth) continue;
    line = own;
    state = KeyWithMostTime(time.by_state);
  }
  if (!line) return std::nullopt;
  Overrun overrun{index.Describe(line), {}, state, scope.trace().rank};
  for (SourceId frame = SourceOfCaller(index, line); frame && index.LineOf(frame).owner == index.LineOf(line).owner;
       frame = SourceOfCaller(index, frame))
    overrun.callers.push_back(index.Describe(frame));
  return overrun;
}

}  // namespace

std::optional<Overrun> FindOverrun(const Analysis& analysis, std::span<const int64_t> steps, Nanos typical_ns) {
  std::vector<Overrun> found;
  std::map<SourceLine, int> ranks_at;
  for (const Scope& scope : analysis.selection().scopes) {
    if (scope.trace().incidents.slow_steps.empty()) continue;
    if (std::optional<Overrun> own = OverrunOfRank(scope, analysis.SourcesOf(scope).index(), steps, typical_ns))
      ++ranks_at[found.emplace_back(*std::move(own)).source];
  }
  if (found.empty()) return std::nullopt;
  // When one rank stalls, the others all wait for it at one line.
  return std::ranges::min(found, {}, [&ranks_at](const Overrun& each) {
    return std::pair(ranks_at[each.source], each.state == schema::ThreadState::kWaiting);
  });
}

}  // namespace tracegraph
