#include "analyzer/analysis/run_series.h"

#include <algorithm>
#include <array>
#include <map>

#include "analyzer/analysis/step_times.h"
#include "analyzer/base/stats.h"

namespace tracegraph {
namespace {

using schema::StepState;

constexpr size_t kFewestPeers = 3;
// Recording costs a few microseconds for an event, and some tens under PyTorch's hooks.
constexpr Nanos kDearestEvent = 200'000;
constexpr Nanos kWorstSlowdown = 2;
constexpr double kBacklogGrows = 1.05;  // The recorded steps' windows over their host times.
// A step of the warm-up is this much slower than the settled ones, and so are those that follow it by the second
// figure.
constexpr double kClearlySlower = 1.2;
constexpr double kStillSlower = 1.05;
// In a short run, noise can make one step that slow.
constexpr size_t kShortRun = 10;
constexpr double kSlowInShortRun = 1.5;

// A warm-up is short, or ends quickly. Steps that glide down over a long stretch have less and less work to do, and
// most of a long run is no warm-up.
constexpr size_t kLongestGlide = 50;
constexpr size_t kGlideOneIn = 10;

using Rows = std::vector<size_t>;

double SizeOf(const RunStep& step) {
  return static_cast<double>(step.work.tokens.value_or(step.work.samples.value_or(step.work.requests.value_or(0))));
}

template <typename Get>
double MedianOver(std::span<const size_t> rows, const Get& get) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const size_t row : rows) values.push_back(get(row));
  return LowerMedian(std::move(values));
}

// Fits a line through the smallest and the largest third, which a few slow steps do not move.
void FitBySize(std::span<const RunStep> steps, Rows rows, std::vector<double>& typical) {
  const auto size = [steps](size_t row) { return SizeOf(steps[row]); };
  const auto time = [steps](size_t row) { return static_cast<double>(steps[row].time); };
  std::ranges::stable_sort(rows, {}, size);
  const std::span<const size_t> small = std::span(rows).first(rows.size() / 3);
  const std::span<const size_t> large = std::span(rows).last(rows.size() / 3);
  const double spread = MedianOver(large, size) - MedianOver(small, size);
  const double slope = spread > 0 ? std::max((MedianOver(large, time) - MedianOver(small, time)) / spread, 0.0) : 0;
  const double base = MedianOver(rows, [&](size_t row) { return time(row) - (slope * size(row)); });
  const double usual_size = MedianOver(rows, size);
  for (const size_t row : rows) {
    // A rare larger batch may take longer in proportion.
    const double rare = spread == 0 && usual_size > 0 ? std::max(size(row) / usual_size, 1.0) : 1;
    const double fitted = (base + (slope * size(row))) * rare;
    typical[row] = fitted > 0 ? std::min(fitted, rare > 1 ? time(row) : fitted) : time(row);
  }
  if (spread == 0 || !steps[rows.front()].work.serves()) return;
  // Attention and padding bend a serving step's line, so its nearest in size correct it.
  constexpr size_t kNearest = 7;
  std::vector<double> corrections;
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t count = std::min(kNearest, rows.size());
    const size_t first = std::min(i - std::min(i, kNearest / 2), rows.size() - count);
    corrections.push_back(MedianOver(std::span(rows).subspan(first, count),
                                     [&](size_t row) { return time(row) / std::max(typical[row], 1.0); }));
  }
  for (size_t i = 0; i < rows.size(); ++i) typical[rows[i]] *= corrections[i];
}

// Whether no quarter of the first `count` values holds half of their fall to `settled`.
bool Glides(const std::vector<double>& values, size_t count, double settled) {
  const auto level = [&values](size_t at) {
    constexpr ptrdiff_t kSmoothed = 9;
    const auto first = values.begin() + std::min(static_cast<ptrdiff_t>(at), std::ssize(values) - kSmoothed);
    return LowerMedian(std::vector<double>(first, first + kSmoothed));
  };
  double steepest = 0;
  for (size_t at = 0; at < count; at += count / 16) steepest = std::max(steepest, level(at) - level(at + (count / 4)));
  return 2 * steepest < level(0) - settled;
}

// How many steps at the start are slower than the last quarter.
// NOLINTNEXTLINE(misc-no-recursion): once.
size_t WarmUpOf(std::span<const RunStep> steps) {
  if (steps.size() < 2) return 0;
  const std::vector<double> typical = TypicalTimes(steps);
  std::vector<double> ratios;
  ratios.reserve(steps.size());
  for (size_t i = 0; i < steps.size(); ++i)
    ratios.push_back(static_cast<double>(steps[i].time) /
                     (steps.size() > kFewestPeers ? std::max(typical[i], 1.0) : 1));
  const size_t settled_count = std::min(std::max(steps.size() / 4, kFewestPeers), steps.size() - 1);
  std::vector<double> settled(ratios.end() - static_cast<ptrdiff_t>(settled_count), ratios.end());
  std::ranges::sort(settled);
  const double median = settled[(settled.size() - 1) / 2];
  const double upper = settled[settled.size() * 9 / 10];
  if (ratios.front() <=
      std::max(median * (steps.size() < kShortRun ? kSlowInShortRun : kClearlySlower), upper * kStillSlower))
    return 0;
  size_t count = 1;
  const double limit = std::max(median * (steps.size() < kShortRun ? kSlowInShortRun : kStillSlower), upper);
  while (count + settled_count < steps.size() && ratios[count] > limit) ++count;
  const bool is_the_work = count > std::max(kLongestGlide, steps.size() / kGlideOneIn) &&
                           (2 * count > steps.size() || Glides(ratios, count, median));
  return is_the_work ? WarmUpOf(steps.first(kLongestGlide)) : count;
}

// A host that runs ever further ahead of the GPU has times that say nothing of throughput.
bool HasUsefulHostTimes(const StepList& list) {
  double host = 0;
  double wall = 0;
  for (const Step& step : FullyRecorded(list)) {
    host += static_cast<double>(step.host.length());
    wall += static_cast<double>(step.window.value_or(step.host).length());
  }
  return wall <= kBacklogGrows * host;
}

Nanos SlowdownOf(const std::vector<RunStep>& steps) {
  std::array<std::vector<Nanos>, 2> times;
  for (const RunStep& step : steps) times[step.recorded ? 1 : 0].push_back(step.time);
  if (std::min(times[0].size(), times[1].size()) < kFewestPeers) return 0;
  return std::max<Nanos>(LowerMedian(times[1]) - LowerMedian(times[0]), 0);
}

}  // namespace

int64_t RunSeries::Count() const {
  int64_t count = std::ssize(steps);
  for (const schema::StepBlock& block : blocks) count = SaturatingSum(count, std::min(block.count, kLargestTime));
  return count;
}

double RunSeries::TotalTime() const {
  double total = 0;
  for (const RunStep& step : steps) total += static_cast<double>(step.time);
  for (const schema::StepBlock& block : blocks) total += static_cast<double>(block.total_ns);
  return total;
}

Nanos HighestRecordingCost(const RankProfile& rank) {
  const int64_t events = 1 + ((rank.spans + rank.calls) / std::max<int64_t>(rank.count, 1));  // The marker is one too.
  return std::min(events, kLargestTime / kDearestEvent) * kDearestEvent;
}

bool IsSlowByItself(const RankProfile& rank) {
  const std::optional<StepSample> sample = SampleSteps(rank.list);
  if (!sample || !sample->host_only || rank.count != 1) return false;
  const Nanos time = rank.chosen().front().host.length();
  return time > kWorstSlowdown * sample->median && time - sample->median > HighestRecordingCost(rank);
}

Nanos TimeAround(const RunSeries& series, int64_t number) {
  std::vector<std::pair<int64_t, Nanos>> by_distance;
  for (const RunStep& step : series.steps) {
    if (!step.recorded) by_distance.emplace_back(std::abs(step.number - number), step.time);
  }
  std::ranges::sort(by_distance);
  std::vector<Nanos> times;
  for (size_t i = 0; i < std::min(by_distance.size(), kFewestPeers); ++i) times.push_back(by_distance[i].second);
  return times.empty() ? 0 : LowerMedian(std::move(times));
}

std::vector<double> TypicalTimes(std::span<const RunStep> steps) {
  std::vector<double> typical;
  std::map<std::optional<schema::StepKind>, Rows> kinds;
  for (const RunStep& step : steps) {
    // A prompt of unknown length may take any time.
    const bool sized = !step.work.serves() || step.work.tokens || step.work.kind == schema::StepKind::kDecode;
    if (sized) kinds[step.work.kind].push_back(typical.size());
    typical.push_back(static_cast<double>(step.time));
  }
  for (auto& [kind, rows] : kinds) {
    if (rows.size() > kFewestPeers) FitBySize(steps, std::move(rows), typical);
  }
  return typical;
}

RunSeries SeriesOf(std::span<const RankProfile* const> ranks) {
  const RankProfile& lead = *ranks.front();
  const StepList& list = lead.list;
  if (!lead.has_timeline || list.mode == schema::Mode::kWhole) return {};
  RunSeries series{.host_only = list.basis == StepBasis::kCapture && HasUsefulHostTimes(list)};
  const auto time_of = [&series](const Step& step) {
    return (series.host_only ? step.host : step.window.value_or(step.host)).length();
  };
  // One captured step among undisturbed ones would only add our own cost.
  const bool counts_captured =
      !series.host_only || FullyRecorded(list).size() > 1 || !SampleSteps(list) || IsSlowByItself(lead);
  for (const Step& step : list.steps) {
    const bool counts =
        step.state == StepState::kCaptured ? counts_captured : series.host_only && step.state == StepState::kClean;
    series.warmup += step.state == StepState::kWarmup ? 1 : 0;
    if (!counts) continue;
    const bool is_idle = step.work.requests == 0;
    series.idle_ns = SaturatingSum(series.idle_ns, step.idle_ns + (is_idle ? time_of(step) : 0));
    if (!is_idle)
      series.steps.push_back({step.number, time_of(step), step.work, step.window.has_value(), step.scheduler_wait_ns});
  }
  for (const RankProfile* rank : ranks.subspan(1)) {
    auto own = series.steps.begin();
    for (const Step& step : rank->list.steps) {
      while (own != series.steps.end() && own->number < step.number) ++own;
      const bool whole = step.state == StepState::kCaptured || step.state == StepState::kClean;
      if (own != series.steps.end() && own->number == step.number && whole)
        own->time = std::max(own->time, time_of(step));
    }
  }
  if (series.host_only) {
    series.blocks = list.blocks;
    series.slowdown_ns = SlowdownOf(series.steps);
  }
  std::vector<RunStep> undisturbed = series.steps;
  for (RunStep& step : undisturbed) step.time -= step.recorded ? series.slowdown_ns : 0;
  const auto warmup = static_cast<ptrdiff_t>(WarmUpOf(undisturbed));
  series.steps.erase(series.steps.begin(), series.steps.begin() + warmup);
  series.warmup += warmup;
  return series;
}

}  // namespace tracegraph
