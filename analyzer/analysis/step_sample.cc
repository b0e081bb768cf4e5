#include "analyzer/analysis/step_sample.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tracegraph {
namespace {

// Analysing this many events, or this part of a larger trace's, takes less than a third as long as reading it.
constexpr size_t kEventsToAnalyse = 120'000;
constexpr size_t kEventsOneIn = 12;
constexpr size_t kFewestSampled = 4;
constexpr size_t kMostSampled = 128;
constexpr size_t kMostSampledOfRanks = 16;  // Each step places all the ranks' clocks again.
constexpr size_t kSlowestOneIn = 4;

size_t HowManyToAnalyse(const Selection& selection, size_t steps) {
  size_t events = 1;
  for (const Scope& scope : selection.scopes)
    events += scope.trace().spans.size() + scope.trace().calls.size() + scope.trace().ops.size();
  const size_t affordable = std::max(kEventsToAnalyse, events / kEventsOneIn) * steps / events;
  return std::clamp(affordable, kFewestSampled, selection.scopes.size() > 1 ? kMostSampledOfRanks : kMostSampled);
}

int64_t NearestTheMean(std::span<const RunStep* const> group) {
  double mean = 0;
  for (const RunStep* step : group) mean += static_cast<double>(step->time) / static_cast<double>(group.size());
  const auto distance = [mean](const RunStep* step) { return std::abs(static_cast<double>(step->time) - mean); };
  return std::ranges::min(group, {}, distance)->number;
}

}  // namespace

bool IsAboutTheRun(const Selection& selection) { return !selection.choice.step && selection.choice.steps == 1; }

std::vector<WeightedStep> StepsToAnalyse(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  if (!IsAboutTheRun(selection) || selection.scopes.size() < selection.ranks.size()) return {};
  std::vector<const RunStep*> steps;
  for (const RunStep& step : analysis.series().steps) {
    if (step.recorded) steps.push_back(&step);
  }
  if (steps.size() < 2) return {};
  std::ranges::stable_sort(steps, {}, [](const RunStep* step) { return -step->time; });
  const size_t count = HowManyToAnalyse(selection, steps.size());
  const size_t alone = count >= steps.size() ? steps.size() : count / kSlowestOneIn;
  const double each = 1 / static_cast<double>(steps.size());
  std::vector<WeightedStep> sample;
  std::map<std::optional<schema::StepKind>, std::vector<const RunStep*>> kinds;
  for (size_t i = 0; i < steps.size(); ++i)
    i < alone ? sample.push_back({steps[i]->number, each}) : kinds[steps[i]->work.kind].push_back(steps[i]);
  for (const auto& [kind, of_kind] : kinds) {
    const size_t groups = std::max<size_t>((count - alone) * of_kind.size() / (steps.size() - alone), 1);
    for (size_t i = 0; i < groups; ++i) {
      const size_t first = of_kind.size() * i / groups;
      const auto group = std::span(of_kind).subspan(first, (of_kind.size() * (i + 1) / groups) - first);
      sample.push_back({NearestTheMean(group), each * static_cast<double>(group.size())});
    }
  }
  std::ranges::sort(sample, {}, &WeightedStep::number);
  return sample;
}

}  // namespace tracegraph
