#include "analyzer/results/view/run_view.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/results/document.h"

namespace tracegraph {

void Declare(FieldList<ViewStep>& f) {
  f.Add("number", &ViewStep::number, "The step's number.");
  f.Add("state", &ViewStep::state, "What was recorded of it, and whether it is whole.");
  f.Add("kind", &ViewStep::kind, "What kind of work it does.");
  f.Add("time_ns", &ViewStep::time_ns, kNs, "Its time, as the run's figures measure it.");
  f.Add("typical_ns", &ViewStep::typical_ns, kNs,
        "What a step of its kind and size takes, if it counts in those figures.");
  f.Add("slow", &ViewStep::slow, "It is one of the run's slow steps.");
  f.Add("recorded", &ViewStep::recorded, "The trace has its events.");
}

std::vector<ViewStep> StepsForView(const Analysis& analysis, std::span<const int64_t> kept) {
  constexpr size_t kMostBars = 5000;
  const RunSeries& series = analysis.series();
  std::vector<ViewStep> steps;
  for (const Step& step : analysis.lead().list.steps) {
    const Interval time = series.host_only ? step.host : step.window.value_or(step.host);
    steps.push_back({step.number, step.state, step.work.kind, time.length(), {}, false, step.window.has_value()});
  }
  const auto shown = [&](size_t row) -> ViewStep& {
    return *std::ranges::lower_bound(steps, series.steps[row].number, {}, &ViewStep::number);
  };
  const std::vector<double> typical = TypicalTimes(series.steps);
  for (size_t row = 0; row < series.steps.size(); ++row) {
    shown(row).time_ns = series.steps[row].time;
    shown(row).typical_ns = std::llround(typical[row]);
  }
  std::vector<SlowSteps> patterns = analysis.patterns().periodic;
  if (const std::optional<SlowSteps>& occasional = analysis.patterns().occasional) patterns.push_back(*occasional);
  for (const SlowSteps& slow : patterns) {
    for (const size_t row : slow.rows) shown(row).slow = true;
  }
  const size_t stride = (steps.size() + kMostBars - 1) / kMostBars;
  std::vector<ViewStep> bars;
  for (size_t first = 0; first < steps.size(); first += stride) {
    const auto group = std::span(steps).subspan(first, std::min(stride, steps.size() - first));
    const int64_t slowest = std::ranges::max_element(group, {}, &ViewStep::time_ns)->number;
    std::ranges::copy_if(group, std::back_inserter(bars), [&](const ViewStep& step) {
      return step.number == slowest || std::ranges::count(kept, step.number) > 0;
    });
  }
  return bars;
}

std::vector<NotableStep> NotableSteps(const Analysis& analysis) {
  constexpr size_t kSlowestOfAKind = 2;
  std::map<std::optional<schema::StepKind>, std::vector<const RunStep*>> kinds;
  for (const RunStep& step : analysis.series().steps) {
    if (step.recorded) kinds[step.work.kind].push_back(&step);
  }
  std::vector<std::vector<NotableStep>> rounds(kSlowestOfAKind + 1);
  for (auto& [kind, steps] : kinds) {
    std::ranges::stable_sort(steps, {}, [](const RunStep* step) { return -step->time; });
    const size_t middle = steps.size() / 2;
    // The step that the viewer opens on serves as its kind's typical one, unless it is among the slowest.
    const auto own = std::ranges::find(steps, analysis.lead().first, &RunStep::number);
    const bool is_typical =
        own != steps.end() && static_cast<size_t>(own - steps.begin()) >= std::min(middle, kSlowestOfAKind);
    const int64_t typical = is_typical ? (*own)->number : steps[middle]->number;
    rounds[0].push_back({typical, typical});
    for (size_t i = 0; i < std::min(middle, kSlowestOfAKind); ++i) rounds[i + 1].push_back({steps[i]->number, typical});
  }
  std::vector<NotableStep> notable;
  for (const std::vector<NotableStep>& round : rounds) notable.insert(notable.end(), round.begin(), round.end());
  return notable;
}

}  // namespace tracegraph
