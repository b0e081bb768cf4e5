#include "analyzer/results/compare/like_for_like.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "analyzer/results/compare/parts.h"

namespace tracegraph {
namespace {

using schema::StepKind;
using Size = std::optional<int64_t> schema::StepWork::*;

constexpr double kSameWork = 0.02;     // The mean batch may differ by this share.
constexpr double kSizesInOctave = 4;   // Serving steps are of like size within a fifth or so.
constexpr double kLeastShared = 0.25;  // Of each side's time, this share must have its like on the other.

// `value(step)` is empty for a step that is left out.
template <typename Value>
Sample SampleOf(const StepsByRun& runs, bool by_runs, const Value& value) {
  std::vector<double> means;
  std::vector<double> all;
  for (const std::vector<TimedStep>& run : runs) {
    const size_t first = all.size();
    for (const TimedStep& step : run) {
      if (const std::optional<double> own = value(step)) all.push_back(*own);
    }
    if (all.size() > first) means.push_back(Sample::Of(std::span(all).subspan(first)).mean);
  }
  return Sample::Of(by_runs ? means : all);
}

std::optional<double> MeanSize(const StepsByRun& runs, Size size) {
  double sum = 0;
  double count = 0;
  for (const TimedStep& step : runs | std::views::join) {
    const std::optional<int64_t>& own = step.work.*size;
    if (!own) return std::nullopt;
    sum += static_cast<double>(*own);
    ++count;
  }
  return If(sum > 0, sum / std::max(count, 1.0));
}

// Steps of one kind and like size.
using CellKey = std::pair<std::optional<StepKind>, int64_t>;

CellKey CellOf(const TimedStep& step) {
  const int64_t size = step.work.tokens.value_or(step.work.requests.value_or(1));
  return {step.work.kind, std::llround(kSizesInOctave * std::log2(static_cast<double>(std::max<int64_t>(size, 1))))};
}

// A prefill's time goes with its tokens, so it is scaled to the middle of its cell.
double TimeInCell(const TimedStep& step) {
  if (step.work.kind == StepKind::kDecode || step.work.tokens.value_or(0) <= 0) return step.evened;
  return step.evened * std::exp2(static_cast<double>(CellOf(step).second) / kSizesInOctave) /
         static_cast<double>(step.work.tokens.value_or(1));
}

struct Cell {
  double mean(size_t side) const { return total[side] / count[side]; }

  std::array<double, 2> count{};
  std::array<double, 2> total{};
};

// Each side's mean is that of the baseline's mix of steps, over the cells that both have.
LikeForLike AtLikeSizes(const std::array<const StepsByRun*, 2>& sides, bool by_runs) {
  std::map<CellKey, Cell> cells;
  std::map<std::optional<StepKind>, Cell> whole;
  for (const size_t side : {0U, 1U}) {
    for (const TimedStep& step : *sides[side] | std::views::join) {
      Cell& cell = cells[CellOf(step)];
      ++cell.count[side];
      cell.total[side] += TimeInCell(step);
      whole[step.work.kind].total[side] += TimeInCell(step);
    }
  }
  std::erase_if(cells, [](const auto& entry) { return entry.second.count[0] == 0 || entry.second.count[1] == 0; });
  Cell all;
  std::map<std::optional<StepKind>, Cell> kinds;
  std::array<double, 2> shared{};
  std::map<std::optional<StepKind>, Cell> matched;
  for (const auto& [key, cell] : cells) {
    for (const size_t side : {0U, 1U}) {
      shared[side] += cell.count[side];
      matched[key.first].total[side] += cell.total[side];
      for (Cell* sum : {&all, &kinds[key.first]}) {
        sum->count[side] += cell.count[0];
        sum->total[side] += cell.count[0] * cell.mean(side);
      }
    }
  }
  LikeForLike alike;
  for (const size_t side : {0U, 1U}) {
    double time = 0;
    double matched_time = 0;
    for (const auto& [kind, sum] : whole) {
      time += sum.total[side];
      matched_time += matched[kind].total[side];
      alike.misses_a_kind |= sum.total[1 - side] > 0 && matched[kind].total[side] < kLeastShared * sum.total[side];
    }
    alike.unmatched = std::max(alike.unmatched, 1 - (matched_time / std::max(time, 1.0)));
  }
  alike.shares_too_little = alike.unmatched > 1 - kLeastShared;
  for (const size_t side : {0U, 1U}) {
    Sample& sample = side == 0 ? alike.before : alike.after;
    sample = SampleOf(*sides[side], by_runs, [&](const TimedStep& step) -> std::optional<double> {
      const auto found = cells.find(CellOf(step));
      if (found == cells.end()) return std::nullopt;
      const Cell& cell = found->second;
      return all.mean(side) +
             ((TimeInCell(step) - cell.mean(side)) * (cell.count[0] / shared[0]) / (cell.count[side] / shared[side]));
    });
    // Each cell's own mean has taken up a degree of freedom.
    const double freedom = shared[side] - static_cast<double>(cells.size());
    if (!by_runs) sample.variance *= (shared[side] - 1) / std::max(freedom, 1.0);
    if (!by_runs && freedom < 1) sample.count = 1;
  }
  for (const auto& [kind, sum] : kinds) {
    if (kind)
      alike.kinds.push_back({*kind,
                             {Whole(sum.mean(0)), Whole(sum.mean(1))},
                             Hundredths(100 * ((sum.mean(1) / std::max(sum.mean(0), 1.0)) - 1))});
  }
  return alike;
}

}  // namespace

LikeForLike MakeAlike(const StepsByRun& baseline, const StepsByRun& candidate, bool by_runs) {
  const auto serves = [](const StepsByRun& runs) {
    return std::ranges::any_of(runs | std::views::join, [](const TimedStep& step) { return step.work.serves(); });
  };
  const auto time_of = [](const TimedStep& step) { return std::optional(step.evened); };
  LikeForLike alike{SampleOf(baseline, by_runs, time_of), SampleOf(candidate, by_runs, time_of)};
  if (serves(baseline) && serves(candidate)) {
    LikeForLike by_size = AtLikeSizes({&baseline, &candidate}, by_runs);
    alike.shares_too_little = by_size.shares_too_little;
    return by_size.shares_too_little ? alike : by_size;
  }
  for (const auto& [size, metric] : {std::pair<Size, Metric>(&schema::StepWork::tokens, Metric::kTokensPerSecond),
                                     {&schema::StepWork::samples, Metric::kSamplesPerSecond}}) {
    const std::optional<double> old = MeanSize(baseline, size);
    const std::optional<double> now = MeanSize(candidate, size);
    if (!old || !now || alike.before.mean <= 0 || alike.after.mean <= 0) continue;
    if (std::abs((*now / *old) - 1) <= kSameWork) break;
    const double before = 1e9 * *old / alike.before.mean;
    const double after = 1e9 * *now / alike.after.mean;
    alike.metric = metric;
    alike.throughput = {Hundredths(before), Hundredths(after), Hundredths(100 * ((after / before) - 1))};
    alike.after.mean *= *old / *now;
    alike.after.variance *= (*old / *now) * (*old / *now);
    break;
  }
  return alike;
}

}  // namespace tracegraph
