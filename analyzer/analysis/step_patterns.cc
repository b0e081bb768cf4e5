#include "analyzer/analysis/step_patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "analyzer/base/stats.h"

namespace tracegraph {
namespace {

constexpr size_t kFewestSteps = 5;
// Noise is the median absolute deviation of the logarithms, scaled to a standard deviation. No clock is steadier.
constexpr double kDeviationsInMad = 1.4826;
constexpr double kLeastNoise = 0.005;

// A single step is slow at so many deviations, and so many times the typical time. A short run tells its noise less
// well, and a serving step's time also depends on the lengths of its requests.
constexpr double kOutlierDeviations = 5;
constexpr double kOutlierDeviationsInShortRun = 7;
constexpr size_t kShortRunOfSteps = 50;
constexpr double kOutlierRatio = 1.25;
constexpr double kOutlierRatioInServing = 1.5;

// Steps that share a period support each other, so each needs less.
constexpr double kRaisedDeviations = 2;
constexpr double kRaisedRatio = 1.1;
constexpr double kMostMembers = 0.8;        // This share of a period's steps must be raised.
constexpr double kPeriodDeviations = 7;     // Of their mean, with each counted as at most kOutlierDeviationsInShortRun.
constexpr double kChanceOfAPeriod = 0.005;  // That slow steps at random places would fit any period as well.
constexpr size_t kMostPeriods = 3;
constexpr size_t kMostSearched = 20'000;  // Steps in which a period is looked for.
constexpr size_t kMostRaised = 2000;      // Of those, the first so many that are raised.
constexpr double kTwoAlikeWithin = 0.25;

constexpr size_t kTrendParts = 5;
constexpr size_t kFewestForDrift = 15;
constexpr double kLeastDrift = 0.1;  // From the first part to the last.
constexpr double kDriftDeviations = 6;
constexpr double kErrorOfMedian = 1.2533;  // Relative to that of the mean.

double Real(auto number) { return static_cast<double>(number); }

// A line through the medians of equal parts of some values.
class Trend {
 public:
  explicit Trend(const std::vector<double>& values) : width_(Real(values.size()) / kTrendParts) {
    for (size_t part = 0; part < kTrendParts; ++part) {
      const auto edge = [&values](size_t at) {
        return values.begin() + static_cast<ptrdiff_t>(values.size() * at / kTrendParts);
      };
      levels_[part] = LowerMedian(std::vector<double>(edge(part), edge(part + 1)));
    }
    std::vector<double> distances;
    distances.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) distances.push_back(std::abs(values[i] - At(i)));
    // Of the difference between two levels.
    error_ = kErrorOfMedian * kDeviationsInMad * LowerMedian(std::move(distances)) * std::sqrt(2 / width_);
  }

  double At(size_t row) const {
    const double place = ((Real(row) + 0.5) / width_) - 0.5;
    const auto part = static_cast<size_t>(std::clamp(place, 0.0, kTrendParts - 2.0));
    return std::max(levels_[part] + ((levels_[part + 1] - levels_[part]) * (place - Real(part))), levels_[part] / 4);
  }

  bool Rises() const { return Climbs(levels_); }

  bool Falls() const {
    Levels backwards = levels_;
    std::ranges::reverse(backwards);
    return Climbs(backwards);
  }

  double error() const { return error_; }

 private:
  using Levels = std::array<double, kTrendParts>;

  bool Climbs(const Levels& levels) const {
    const double least = std::max(kLeastDrift * levels.front(), kDriftDeviations * error_);
    const auto falls = [this](double a, double b) { return b < a - (3 * error_) - (kLeastNoise * a); };
    return levels.back() - levels.front() > least && levels.end()[-2] - levels.front() > least / 4 &&
           std::ranges::adjacent_find(levels, falls) == levels.end();
  }

  double width_;
  Levels levels_{};
  double error_ = 0;
};

// The first level is that of the least-squares line, which is the most exact for a steady rise. For a rise that comes
// late, that line starts too low.
Drift DriftOf(const std::vector<double>& ratios, const Trend& trend, double unit) {
  const double middle = Real(ratios.size() - 1) / 2;
  double mean = 0;
  double covariance = 0;
  double variance = 0;
  for (size_t i = 0; i < ratios.size(); ++i) {
    mean += ratios[i] / Real(ratios.size());
    covariance += (Real(i) - middle) * ratios[i];
    variance += (Real(i) - middle) * (Real(i) - middle);
  }
  const double first = std::max(mean - (middle * covariance / variance), trend.At(0) - (2 * trend.error()));
  return {first * unit, trend.At(ratios.size() - 1) * unit, (mean - first) * unit};
}

// A long job's blocks show a drift that its first steps are too few for.
std::optional<Drift> DriftOfBlocks(const RunSeries& series) {
  const auto other_kind = [&series](const schema::StepBlock& block) {
    return block.kind != series.blocks.front().kind;
  };
  if (series.blocks.size() < kFewestForDrift || std::ranges::any_of(series.blocks, other_kind)) return std::nullopt;
  double exact_time = 0;
  double exact_count = 0;
  for (const RunStep& step : series.steps) {
    if (step.number >= series.blocks.front().first) break;
    exact_time += Real(step.time);
    ++exact_count;
  }
  // The blocks grow, so their means are read at evenly spaced steps.
  constexpr int64_t kPoints = 200;
  std::vector<double> means;
  for (int64_t point = 0; point < kPoints; ++point) {
    const int64_t number = (series.blocks.back().last / kPoints * point) + 1;
    const auto block = std::ranges::find_if(series.blocks, [number](const auto& each) { return each.last >= number; });
    const bool exact = number < series.blocks.front().first && exact_count > 0;
    if (block != series.blocks.end())
      means.push_back(exact ? exact_time / exact_count : Real(block->total_ns) / Real(block->count));
  }
  if (means.size() < kFewestForDrift) return std::nullopt;
  const Trend trend(means);
  return trend.Rises() ? std::optional(DriftOf(means, trend, 1)) : std::nullopt;
}

class PatternFinder {
 public:
  explicit PatternFinder(const RunSeries& series)
      : series_(series), steps_(series.steps), taken_(steps_.size(), false) {
    for (RunStep& step : steps_) step.time = std::max<Nanos>(step.time - (step.recorded ? series.slowdown_ns : 0), 1);
    typical_ = TypicalTimes(steps_);
    for (double& time : typical_) time = std::max(time, 1.0);
  }

  StepPatterns Find() && {
    StepPatterns patterns;
    const std::vector<double> level = typical_;
    const std::optional<Trend> trend = FollowTrend();
    while (patterns.periodic.size() < kMostPeriods) {
      std::optional<SlowSteps> found = patterns.periodic.empty() ? ShortPeriod() : std::nullopt;
      if (!found) found = LongPeriod();
      if (!found) break;
      const std::optional<SlowSteps> multiple = SplitOffMultiple(*found);
      patterns.periodic.push_back(*std::move(found));
      if (multiple) patterns.periodic.push_back(*multiple);
    }
    patterns.occasional = Outliers();
    patterns.drift = DriftOfBlocks(series_);
    if (!trend || patterns.drift) return patterns;
    std::vector<double> ratios;
    double unit = 0;
    for (size_t row = 0; row < steps_.size(); ++row) {
      ratios.push_back((taken_[row] ? typical_[row] : Real(steps_[row].time)) / level[row]);
      unit += level[row] / Real(steps_.size());
    }
    patterns.drift = DriftOf(ratios, *trend, unit);
    return patterns;
  }

 private:
  double RatioOf(size_t row) const { return Real(steps_[row].time) / typical_[row]; }
  double DeviationsOf(size_t row) const { return std::log(RatioOf(row)) / noise_.at(steps_[row].work.kind); }
  bool IsRaised(size_t row) const { return RatioOf(row) > kRaisedRatio && DeviationsOf(row) > kRaisedDeviations; }

  bool IsOutlier(size_t row) const {
    return RatioOf(row) > (steps_[row].work.serves() ? kOutlierRatioInServing : kOutlierRatio) &&
           DeviationsOf(row) > (steps_.size() < kShortRunOfSteps ? kOutlierDeviationsInShortRun : kOutlierDeviations);
  }

  // Makes the typical times follow a trend, and returns it if it rises. A server's steps grow with the lengths of its
  // requests, which is no drift.
  std::optional<Trend> FollowTrend() {
    if (steps_.size() < kFewestForDrift ||
        std::ranges::any_of(steps_, [](const RunStep& step) { return step.work.serves(); }))
      return std::nullopt;
    std::vector<double> ratios;
    ratios.reserve(steps_.size());
    for (size_t row = 0; row < steps_.size(); ++row) ratios.push_back(RatioOf(row));
    const Trend trend(ratios);
    if (!trend.Rises() && !trend.Falls()) return std::nullopt;
    for (size_t row = 0; row < steps_.size(); ++row) typical_[row] *= trend.At(row);
    follows_trend_ = true;
    return trend.Rises() ? std::optional(trend) : std::nullopt;
  }

  // Centres the typical times on the steps that are not taken, and measures their noise.
  void Measure() {
    std::map<std::optional<schema::StepKind>, std::vector<double>> logs;
    for (size_t row = 0; row < steps_.size(); ++row) {
      std::vector<double>& of_kind = logs[steps_[row].work.kind];
      if (!taken_[row]) of_kind.push_back(std::log(RatioOf(row)));
    }
    std::map<std::optional<schema::StepKind>, double> factors;
    for (auto& [kind, values] : logs) {
      if (values.empty()) values.push_back(0);
      const double centre = LowerMedian(values);
      for (double& value : values) value = std::abs(value - centre);
      factors[kind] = std::exp(centre);
      noise_[kind] = std::max(kDeviationsInMad * LowerMedian(std::move(values)), kLeastNoise);
    }
    for (size_t row = 0; row < steps_.size(); ++row) typical_[row] *= factors[steps_[row].work.kind];
    ratios_.clear();
    for (size_t row = 0; row < steps_.size(); ++row) {
      if (!taken_[row]) ratios_.push_back(RatioOf(row));
    }
    std::ranges::sort(ratios_);
  }

  std::vector<size_t> Members(int64_t period, int64_t phase) const {
    std::vector<size_t> rows;
    for (size_t row = 0; row < steps_.size(); ++row) {
      if (!taken_[row] && steps_[row].number % period == phase) rows.push_back(row);
    }
    return rows;
  }

  // How surely the steps are slow together, or 0. Any two steps have a period, so those must be alike, and come where a
  // test such as `i % 20 == 0` would put them.
  double ScoreOf(const std::vector<size_t>& rows, int64_t period, int64_t phase) const {
    const auto raised = std::ranges::count_if(rows, [this](size_t row) { return IsRaised(row); });
    if (rows.size() < 2 || Real(raised) < kMostMembers * Real(rows.size())) return 0;
    if (rows.size() == 2 && (phase > 1 || period < kLongPeriod || !IsOutlier(rows[0]) || !IsOutlier(rows[1]) ||
                             std::abs(((RatioOf(rows[0]) - 1) / (RatioOf(rows[1]) - 1)) - 1) > kTwoAlikeWithin))
      return 0;
    double sum = 0;
    for (const size_t row : rows) sum += std::min(DeviationsOf(row), kOutlierDeviationsInShortRun);
    const double score = sum / std::sqrt(Real(rows.size()));
    return score > kPeriodDeviations && (rows.size() == 2 || !FitsByChance(rows)) ? score : 0;
  }

  // Where slow steps are common, some of the many periods and phases with this many members will hold only slow ones.
  bool FitsByChance(const std::vector<size_t>& rows) const {
    double least = HUGE_VAL;
    double raised = 0;
    for (const size_t row : rows) {
      if (!IsRaised(row)) continue;
      least = std::min(least, RatioOf(row));
      ++raised;
    }
    const double members = Real(rows.size());
    const double as_slow = Real(ratios_.end() - std::ranges::lower_bound(ratios_, least));
    const double share = (std::max(as_slow - raised, 0.0) + 0.5) / std::max(Real(ratios_.size()) - members, 1.0);
    const double log_of_ways = (2 * std::log(Real(steps_.size()) / members)) + ((members - raised) * std::log(members));
    return log_of_ways + (raised * std::log(std::min(share, 1.0))) > std::log(kChanceOfAPeriod);
  }

  // Of steps that log every 10th time and also save every 50th, splits off the second.
  std::optional<SlowSteps> SplitOffMultiple(SlowSteps& slow) const {
    constexpr int64_t kLargestMultiple = 1000;
    const auto extra = [this](size_t row) { return Real(steps_[row].time) - typical_[row]; };
    std::vector<double> extras;
    extras.reserve(slow.rows.size());
    for (const size_t row : slow.rows) extras.push_back(extra(row));
    std::ranges::sort(extras);
    const double usual = extras[extras.size() / 4];
    std::array<SlowSteps, 2> parts;
    for (const size_t row : slow.rows)
      parts[extra(row) > 2 * usual && Real(steps_[row].time) > kOutlierRatio * (typical_[row] + usual) ? 1 : 0]
          .rows.push_back(row);
    auto& [others, slower] = parts;
    if (slower.rows.size() < 2 || others.rows.size() < 2 || !series_.blocks.empty()) return std::nullopt;
    const int64_t first = steps_[slower.rows[0]].number;
    const int64_t period = steps_[slower.rows[1]].number - first;
    const auto fits = [&](size_t row) { return (steps_[row].number - first) % period == 0; };
    if (period / slow.period.value_or(1) > kLargestMultiple || !std::ranges::all_of(slower.rows, fits) ||
        std::ranges::any_of(others.rows, fits))
      return std::nullopt;
    for (SlowSteps& part : parts) {
      for (const size_t row : part.rows) {
        part.typical_ns += typical_[row] / Real(part.rows.size());
        part.extra_ns += extra(row) / Real(part.rows.size());
      }
    }
    others.period = slow.period;
    others.cost_ns = others.extra_ns / Real(slow.period.value_or(1));
    slower.period = period;
    slower.cost_ns = (slower.extra_ns - others.extra_ns) / Real(period);
    slow = std::move(others);
    return std::move(slower);
  }

  SlowSteps Take(std::vector<size_t> rows, std::optional<int64_t> period) {
    SlowSteps slow{std::move(rows), period};
    for (const size_t row : slow.rows) taken_[row] = true;
    Measure();
    // Of a long job's later steps only the slowest are known, which would raise the mean.
    const auto is_early = [this](size_t row) {
      return series_.blocks.empty() || steps_[row].number < series_.blocks.front().first;
    };
    const double early = std::max(Real(std::ranges::count_if(slow.rows, is_early)), 1.0);
    for (const size_t row : slow.rows) {
      if (period && !is_early(row)) continue;
      const double count = period ? early : Real(slow.rows.size());
      slow.typical_ns += typical_[row] / count;
      slow.extra_ns += (Real(steps_[row].time) - typical_[row]) / count;
    }
    slow.cost_ns =
        period ? slow.extra_ns / Real(*period) : slow.extra_ns * Real(slow.rows.size()) / Real(series_.Count());
    return slow;
  }

  // Where every second or third step is slow, the median is no typical step, so the others are measured alone.
  std::optional<SlowSteps> ShortPeriod() {
    constexpr size_t kFewestTurns = 4;
    for (const int64_t period : {2, 3}) {
      for (int64_t phase = 0; phase < period; ++phase) {
        std::vector<size_t> rows = Members(period, phase);
        if (rows.size() < kFewestTurns || steps_.size() - rows.size() < kFewestTurns) continue;
        for (const size_t row : rows) taken_[row] = true;
        Measure();
        taken_.assign(steps_.size(), false);
        if (ScoreOf(rows, period, phase) > 0) return Take(std::move(rows), period);
      }
    }
    return std::nullopt;
  }

  std::optional<SlowSteps> LongPeriod() {
    Measure();
    std::vector<int64_t> raised;
    size_t end = 0;
    for (; end < std::min(steps_.size(), kMostSearched) && raised.size() < kMostRaised; ++end) {
      if (!taken_[end] && IsRaised(end)) raised.push_back(steps_[end].number);
    }
    const int64_t span = std::min<int64_t>(steps_[end - 1].number - steps_.front().number, kMostSearched);
    std::tuple<double, int64_t, int64_t> best;
    std::vector<int64_t> counts(static_cast<size_t>(std::max<int64_t>(span, 0)));
    for (int64_t period = kLongPeriod; period < span && raised.size() > 1; ++period) {
      const auto count_of = [&](int64_t number) -> int64_t& { return counts[static_cast<size_t>(number % period)]; };
      for (const int64_t number : raised) ++count_of(number);
      for (const int64_t number : raised) {
        // Some of its steps may be missing or taken, so half will do here.
        if (std::exchange(count_of(number), 0) < std::max<int64_t>(span / period / 2, 2)) continue;
        best = std::max(
            best, {ScoreOf(MembersWithin(period, number, end), period, number % period), -period, number % period});
      }
    }
    const auto [score, negated, phase] = best;
    if (score <= 0) return std::nullopt;
    std::vector<size_t> rows = Members(-negated, phase);
    // Among several slow steps, two may well fit a period by chance.
    if (rows.size() == 2 && OutlierRows().size() > 2) return std::nullopt;
    // Work that follows every 20th step falls into steps 21 and 41, and not into step 1.
    if (rows.size() > 2 && steps_[rows.front()].number == 1 && !IsOutlier(rows.front())) rows.erase(rows.begin());
    return Take(std::move(rows), -negated);
  }

  // Like Members for the rows before `end`, in time that depends only on how many it finds.
  std::vector<size_t> MembersWithin(int64_t period, int64_t one, size_t end) const {
    std::vector<size_t> rows;
    const int64_t first = steps_.front().number;
    for (int64_t number = first + ((one - first) % period);
         number <= std::min(steps_[end - 1].number, first + int64_t{kMostSearched}); number += period) {
      const auto row =
          static_cast<size_t>(std::ranges::lower_bound(steps_, number, {}, &RunStep::number) - steps_.begin());
      if (steps_[row].number == number && !taken_[row]) rows.push_back(row);
    }
    return rows;
  }

  // The trend's line cuts the corner of a sudden change.
  bool IsLikeItsNeighbours(size_t row) const {
    constexpr size_t kNeighbours = 5;
    const auto is_like = [&](size_t first, size_t end) {
      std::vector<Nanos> times;
      for (size_t other = first; other < end; ++other) times.push_back(steps_[other].time);
      return !times.empty() && Real(steps_[row].time) < kOutlierRatio * Real(LowerMedian(std::move(times)));
    };
    return is_like(row - std::min(row, kNeighbours), row) ||
           is_like(row + 1, std::min(row + 1 + kNeighbours, steps_.size()));
  }

  std::vector<size_t> OutlierRows() const {
    std::vector<size_t> rows;
    for (size_t row = 0; row < steps_.size(); ++row) {
      if (!taken_[row] && IsOutlier(row) && !(follows_trend_ && IsLikeItsNeighbours(row))) rows.push_back(row);
    }
    return rows;
  }

  // One long stall and a few small hiccups have no meaningful mean. The hiccups go if together they matter little.
  void DropHiccups(std::vector<size_t>& rows) const {
    constexpr double kHiccupShare = 0.05;
    const auto extra = [this](size_t row) { return Real(steps_[row].time) - typical_[row]; };
    double largest = 0;
    for (const size_t row : rows) largest = std::max(largest, extra(row));
    const auto is_hiccup = [&](size_t row) { return extra(row) < kHiccupShare * largest; };
    std::array<double, 2> sums{};
    for (const size_t row : rows) sums[is_hiccup(row) ? 1 : 0] += extra(row);
    if (sums[1] < kHiccupShare * sums[0]) std::erase_if(rows, is_hiccup);
  }

  std::optional<SlowSteps> Outliers() {
    Measure();
    std::vector<size_t> rows = OutlierRows();
    DropHiccups(rows);
    return rows.empty() ? std::nullopt : std::optional(Take(std::move(rows), std::nullopt));
  }

  const RunSeries& series_;
  std::vector<RunStep> steps_;  // Without our own slowdown.
  std::vector<double> typical_;
  std::vector<double> ratios_;  // Of the steps that are not taken, rising.
  bool follows_trend_ = false;
  std::vector<bool> taken_;  // A pattern explains the step.
  std::map<std::optional<schema::StepKind>, double> noise_;
};

}  // namespace

StepPatterns FindPatterns(const RunSeries& series) {
  return series.steps.size() < kFewestSteps ? StepPatterns() : PatternFinder(series).Find();
}

}  // namespace tracegraph
