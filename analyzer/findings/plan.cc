#include "analyzer/findings/plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "analyzer/analysis/launch_stats.h"
#include "analyzer/findings/gap_list.h"

namespace tracegraph {
namespace {

constexpr size_t kMostPlanned = 4;
constexpr double kLeastPlannedGain = 0.03;  // Of the step as it is by then.

// `streams` rests on kernels being independent, which no trace shows, and `bf16` stands for `tf32` too.
bool IsWorthPlanning(Fix fix, const Analysis& pilot) {
  if (fix == Fix::kStreams || fix == Fix::kTf32 || !pilot.forecaster().Applies(KindOf(fix).model)) return false;
  const StepGraph& step = pilot.model()->slowest().front();
  if (fix == Fix::kPrefetch) return pilot.forecaster().PartsOf(step).has_loader;
  if (fix != Fix::kCudaGraphs) return true;
  const SequenceRepeats repeats = CompareLaunchSequences(step.scope->index(), *step.step);
  return 2 * repeats.same >= repeats.compared;
}

class Planner {
 public:
  explicit Planner(std::span<const Analysis* const> pilots) {
    for (const Analysis* pilot : pilots) {
      if (pilot->model() == nullptr || pilot->model()->slowest().front().scope->ops().empty() ||
          OnlyCapturesGraphs(*pilot))
        continue;
      const auto same = std::ranges::find(pilots_, pilot, &Pilot::first);
      same != pilots_.end() ? void(++same->second) : pilots_.push_back({pilot, 1});
    }
    for (size_t i = 0; i < schema::kNamesOf<Fix>.size(); ++i) {
      const auto fix = static_cast<Fix>(i);
      if (std::ranges::any_of(pilots_, [fix](const Pilot& pilot) { return IsWorthPlanning(fix, *pilot.first); }))
        left_.push_back(fix);
    }
  }

  Plan Choose() && {
    Plan plan;
    while (plan.size() < kMostPlanned && !left_.empty()) {
      const double now = TimeWith({});
      const double needed = (1 - kLeastPlannedGain) * now;
      std::vector<std::pair<double, Fix>> alone;
      alone.reserve(left_.size());
      for (const Fix fix : left_) {
        if (MostGainOf(fix) >= now - needed) alone.emplace_back(TimeWith({fix}), fix);
      }
      if (alone.empty()) break;
      std::ranges::sort(alone);
      std::vector<Fix> next = {alone.front().second};
      if (alone.front().first > needed)
        next = plan.size() + 2 <= kMostPlanned ? BestPair(alone, needed) : std::vector<Fix>();
      if (next.empty()) break;
      for (const Fix fix : next) {
        chosen_.push_back(fix);
        std::erase(left_, fix);
        plan.push_back({fix, Limit()});
      }
    }
    return plan;
  }

 private:
  using Pilot = std::pair<const Analysis*, double>;

  // No fix gains more than all the time that it takes away, which needs no replay to know. Unblocking has no such
  // bound.
  double MostGainOf(Fix fix) const {
    double sum = 0;
    for (const auto& [pilot, weight] : pilots_) {
      for (const StepGraph& step : pilot->model()->ranks() | std::views::join) {
        const StepChange& change = pilot->forecaster().ChangeOf(step, KindOf(fix).model);
        if (!change.unblocked.empty()) return HUGE_VAL;
        for (const auto& [edge, factor] : change.factors)
          sum += weight * std::max(1 - factor.expected, 0.0) * static_cast<double>(step.graph.lags[edge]);
      }
    }
    return sum;
  }

  double TimeWith(std::initializer_list<Fix> more) const {
    std::vector<Fix> fixes = chosen_;
    fixes.insert(fixes.end(), more);
    double sum = 0;
    for (const auto& [pilot, weight] : pilots_)
      sum += weight * static_cast<double>(pilot->forecaster().TimeWith(fixes, Case::kExpected));
    return sum;
  }

  // Where the host and the GPU take equally long, neither gains alone. So a fix of each is tried together.
  std::vector<Fix> BestPair(const std::vector<std::pair<double, Fix>>& alone, double needed) const {
    std::vector<Fix> best;
    for (const Fix host : {Fix::kCudaGraphs, Fix::kPrefetch, Fix::kNoSyncs}) {
      for (const auto& [ignored, other] : alone) {
        if (other == host || std::ranges::count(left_, host) == 0) continue;
        const double time = TimeWith({host, other});
        if (time >= needed) continue;
        needed = time;
        best = {host, other};
      }
    }
    return best;
  }

  std::string Limit() const {
    StepLimits limits;
    for (const auto& [pilot, weight] : pilots_) {
      const Forecaster& forecaster = pilot->forecaster();
      forecaster.AddLimits(pilot->model()->After(forecaster.EditsOf(chosen_, Case::kExpected), NewOverlap::kNone),
                           forecaster.Floor(std::ranges::count(chosen_, Fix::kPrefetch) > 0), weight, limits);
    }
    return LargestLimit(limits);
  }

  std::vector<Pilot> pilots_;
  std::vector<Fix> left_;
  std::vector<Fix> chosen_;
};

}  // namespace

Plan ChoosePlan(std::span<const Analysis* const> pilots) { return Planner(pilots).Choose(); }

PlanTimes TimesOfPlan(const Analysis& step, const Plan& plan, double weight) {
  if (plan.empty() || step.model() == nullptr) return {};
  PlanTimes times{weight};
  std::vector<Fix> fixes;
  for (const PlanStep& each : plan) {
    fixes.push_back(each.fix);
    times.times.push_back(step.forecaster().TimeWith(fixes, Case::kExpected));
  }
  for (const Case which : {Case::kBest, Case::kWorst}) times.times.push_back(step.forecaster().TimeWith(fixes, which));
  return times;
}

void SetPlanTimes(std::span<const PlanTimes> steps, Plan& plan) {
  const auto mean = [steps](size_t row) -> Nanos {
    double sum = 0;
    double weight = 0;
    for (const PlanTimes& step : steps) {
      sum += step.weight > 0 ? step.weight * static_cast<double>(step.times[row]) : 0;
      weight += step.weight;
    }
    return weight > 0 ? std::llround(sum / weight) : 0;
  };
  if (plan.empty()) return;
  for (size_t row = 0; row < plan.size(); ++row) plan[row].predicted_ns = mean(row);
  plan.back().predicted_low_ns = std::min(mean(plan.size()), plan.back().predicted_ns);
  plan.back().predicted_high_ns = std::max(mean(plan.size() + 1), plan.back().predicted_ns);
}

}  // namespace tracegraph
