#include <algorithm>

#include "analyzer/analysis/verdict.h"
#include "analyzer/base/format.h"
#include "analyzer/results/compare/like_for_like.h"
#include "analyzer/results/compare/parts.h"

namespace tracegraph {
namespace {

constexpr int64_t kUsualRuns = 5;  // The number of runs to suggest when the noise is unknown.

// The kind of step time that is compared, which both sides must have.
enum class Measure : uint8_t {
  kUndisturbed,  // A dump's clean steps, and any other input's recorded ones.
  kRecorded,
  kOnHost,  // The recorded steps from start to start, which lost GPU work does not shorten.
  kChosen,  // The analysed steps, which are not enough for a verdict.
};

std::vector<TimedStep> TimesOf(const RunTimes& times, Measure measure) {
  if (measure == Measure::kChosen)
    return times.chosen ? std::vector<TimedStep>{{*times.chosen, *times.chosen}} : std::vector<TimedStep>();
  if (measure == Measure::kOnHost) return times.on_host;
  return measure == Measure::kUndisturbed && times.is_dump ? times.undisturbed : times.recorded;
}

struct SideTimes {
  SideTimes(const Side& side, Measure measure) {
    for (const ComparedRun& run : side.runs) {
      std::vector<double> times;
      std::vector<double> evened;
      for (const TimedStep& step : by_run.emplace_back(TimesOf(run.times, measure))) {
        times.push_back(step.time);
        evened.push_back(step.evened);
        assumes_sizes |= step.work.assumed;
      }
      means.push_back(Sample::Of(evened).mean);
      steps.insert(steps.end(), times.begin(), times.end());
      fewest = std::min(fewest, times.size());
      alternates |= Alternates(times);
      idle_ns += run.times.idle_ns;
    }
    const auto mean_of = [&side](std::optional<double> RunTimes::* field) -> std::optional<double> {
      double sum = 0;
      for (const ComparedRun& run : side.runs) {
        const std::optional<double>& value = run.times.*field;
        if (!value) return std::nullopt;
        sum += *value;
      }
      return sum / static_cast<double>(side.runs.size());
    };
    before = mean_of(&RunTimes::before_ns);
    after = mean_of(&RunTimes::after_ns);
  }

  double mean() const { return Sample::Of(means).mean; }

  StepsByRun by_run;
  std::vector<double> means;  // One for each run.
  std::vector<double> steps;
  size_t fewest = SIZE_MAX;  // The fewest steps in any run.
  bool alternates = false;
  bool assumes_sizes = false;
  double idle_ns = 0;
  std::optional<double> before;
  std::optional<double> after;
};

std::string Duration(double time) { return FormatDuration(Whole(time)); }

SideSummary SummaryOfSide(const Side& side, const SideTimes& times, Measure measure) {
  std::vector<double> sorted = times.steps;
  std::ranges::sort(sorted);
  SideSummary summary{.input = side.input, .runs = std::ssize(side.runs), .steps = std::ssize(sorted)};
  for (const ComparedRun& run : side.runs) summary.explained_steps += run.explained_steps;
  if (times.before) summary.before_ns = Whole(*times.before);
  if (times.after) summary.after_ns = Whole(*times.after);
  if (times.fewest == 0) return summary;
  const bool host =
      measure == Measure::kOnHost || (measure == Measure::kUndisturbed && side.runs.front().times.is_dump);
  summary.measure = host ? StepMeasure::kHost : StepMeasure::kWall;
  summary.mean_ns = Whole(times.mean());
  summary.median_ns = Whole(sorted[(sorted.size() - 1) / 2]);
  summary.min_ns = Whole(sorted.front());
  summary.max_ns = Whole(sorted.back());
  return summary;
}

using TimeWarnings = std::vector<Remark<TimeWarning>>;

void WarnOfAlternation(const SideTimes& times, std::string_view side, TimeWarnings& warnings) {
  if (!times.alternates) return;
  std::vector<double> sorted = times.steps;
  std::ranges::sort(sorted);
  warnings.push_back({TimeWarning::kAlternatingSteps,
                      fmt::format("the {}'s steps alternate between short ({}) and long ({}), so only their mean says "
                                  "anything of throughput",
                                  side, Duration(sorted[sorted.size() / 4]), Duration(sorted[sorted.size() * 3 / 4]))});
}

// Warns if the time outside the steps grew, since work that was moved out of the steps still costs time.
void WarnOfTimeOutside(const SideTimes& old, const SideTimes& now, TimeWarnings& warnings) {
  if (!old.before || !now.before) return;
  const bool ends = old.after && now.after;
  const double was = *old.before + (ends ? *old.after : 0);
  const double growth = *now.before + (ends ? *now.after : 0) - was;
  const double steps = static_cast<double>(now.steps.size()) / static_cast<double>(now.means.size());
  constexpr double kBeyondNoise = 0.25;  // Share of the time outside the steps, which varies a lot from run to run.
  constexpr double kFewestSteps = 2;  // Where the recording happens to begin and end can account for this many steps.
  constexpr double kNotableShare = 0.05;  // Share of the time in all steps.
  if (growth < std::max({kBeyondNoise * was, kFewestSteps * old.mean(), kNotableShare * steps * old.mean()})) return;
  std::string message = fmt::format("time outside the steps grew by {}: from {} to {} before them", Duration(growth),
                                    Duration(*old.before), Duration(*now.before));
  if (ends) message += fmt::format(", and from {} to {} after", Duration(*old.after), Duration(*now.after));
  if (const double saved = steps * (old.mean() - now.mean()); saved > 0 && growth > saved)
    message += fmt::format(". The steps saved {}, so the whole run got slower", Duration(saved));
  warnings.push_back({TimeWarning::kTimeOutsideSteps, message});
}

// A stall before a prefill can look like a wait for requests.
void WarnOfIdleTime(const SideTimes& old, const SideTimes& now, TimeWarnings& warnings) {
  constexpr double kNotableChange = 0.2;
  const auto share = [](const SideTimes& side) {
    return side.idle_ns / std::max(side.idle_ns + (side.mean() * static_cast<double>(side.steps.size())), 1.0);
  };
  if (std::abs(share(now) - share(old)) <= kNotableChange) return;
  warnings.push_back({TimeWarning::kIdleChanged,
                      fmt::format("waiting for requests went from {} to {} of the run, and is not in the verdict",
                                  FormatPercent(share(old), 1), FormatPercent(share(now), 1))});
}

struct MeasureChoice {
  Measure measure = Measure::kUndisturbed;
  std::string obstacle;  // Why no verdict is possible, or empty.
  std::string advice;
};

MeasureChoice ChooseMeasure(const Side& baseline, const Side& candidate) {
  const auto fewest = [&](Measure measure) {
    return std::min(SideTimes(baseline, measure).fewest, SideTimes(candidate, measure).fewest);
  };
  const auto grows = [](const ComparedRun& run) { return run.times.backlog_grows; };
  if (fewest(Measure::kChosen) == 0)
    return {Measure::kChosen, "an input holds totals and no step time", std::string(gap::kNoTimeline.advice)};
  if (std::ranges::any_of(baseline.runs, grows) || std::ranges::any_of(candidate.runs, grows)) {
    if (fewest(Measure::kRecorded) > 1) return {Measure::kRecorded};
    return {
        Measure::kChosen,
        "the device's backlog grows in the captured step, so the host times of the others say nothing of throughput",
        "capture several steps, with --steps 10"};
  }
  const auto lost = [](const ComparedRun& run) { return run.times.lost_work && !run.times.is_dump; };
  if ((std::ranges::any_of(baseline.runs, lost) || std::ranges::any_of(candidate.runs, lost)) &&
      fewest(Measure::kOnHost) > 0)
    return {Measure::kOnHost};
  if (fewest(Measure::kUndisturbed) > 0) return {};
  if (fewest(Measure::kRecorded) > 0) return {Measure::kRecorded};
  return {Measure::kChosen, "a run has no whole step after its warm-up", "record more steps, or use --range"};
}

std::string_view ReasonFor(Verdict verdict, const Difference& difference) {
  if (!difference.half_width) return "one step a side says nothing of the noise";
  if (verdict == Verdict::kEquivalent) return "the whole interval is within the tolerance";
  if (verdict != Verdict::kInconclusive) return "the interval excludes no change, and the change exceeds the tolerance";
  return "the noise allows both a change beyond the tolerance and one within it";
}

}  // namespace

Comparison JudgeTimes(const Side& baseline, const Side& candidate, double tolerance_percent) {
  MeasureChoice plan = ChooseMeasure(baseline, candidate);
  const SideTimes old(baseline, plan.measure);
  const SideTimes now(candidate, plan.measure);
  const bool timed = old.fewest > 0 && now.fewest > 0;
  const bool by_runs = old.means.size() > 1 || now.means.size() > 1;
  auto [before, after, metric, throughput, kinds, unmatched, misses_a_kind, shares_too_little] =
      MakeAlike(old.by_run, now.by_run, by_runs);
  const double reference = before.mean;
  const double tolerance = before.mean * tolerance_percent / 100;
  Difference difference = DifferenceOf(before, after);
  constexpr double kNotablyUnmatched = 0.1;
  if (misses_a_kind && unmatched > kNotablyUnmatched && plan.obstacle.empty() &&
      Judge(difference, tolerance) != Verdict::kRegressed) {
    plan.obstacle = "both sides have a kind of step whose sizes hardly overlap, so it could not be compared";
    plan.advice = "send both the same requests, or compare the tokens a second in their summaries";
  }
  if (!plan.obstacle.empty()) difference.half_width.reset();
  const Verdict verdict = Judge(difference, tolerance);

  std::optional<int64_t> more_runs;
  std::string advice = plan.advice;
  if (verdict == Verdict::kInconclusive && plan.obstacle.empty()) {
    for (Sample* sample : {&before, &after}) sample->variance /= by_runs ? 1 : static_cast<double>(sample->count);
    const std::optional<int64_t> needed = difference.half_width ? ValuesNeeded(before, after, tolerance) : kUsualRuns;
    if (needed) more_runs = std::max<int64_t>(*needed - std::min(std::ssize(old.means), std::ssize(now.means)), 1);
    advice = more_runs ? fmt::format("{} {} a side should settle it", by_runs ? "about" : "at least",
                                     Counted(*more_runs, "more run"))
                       : "no practical number of runs would settle it; raise --tolerance, or use a quieter machine";
  }

  TimeWarnings warnings;
  if (!by_runs && difference.half_width) {
    warnings.push_back(
        {TimeWarning::kBlindToRunNoise, "with one run a side, the interval is blind to noise from run to run"});
  }
  if (plan.measure == Measure::kOnHost) {
    warnings.push_back(
        {TimeWarning::kLostWork,
         "many launches have no GPU work, so the verdict is on host times, and the explanation may mislead"});
  }
  if (unmatched > kNotablyUnmatched) {
    warnings.push_back(
        {TimeWarning::kUnmatchedSteps,
         fmt::format("{} of one side's time is in steps whose kind and size the other lacks, and is left out",
                     FormatPercent(unmatched, 1))});
  }
  if (throughput && (old.assumes_sizes || now.assumes_sizes)) {
    warnings.push_back({TimeWarning::kAssumedSizes,
                        "only a few steps' batches were seen, and the others are assumed to be as large; if they "
                        "vary, state them with tracegraph.record_batch"});
  }
  WarnOfIdleTime(old, now, warnings);
  WarnOfAlternation(old, "baseline", warnings);
  WarnOfAlternation(now, "candidate", warnings);
  WarnOfTimeOutside(old, now, warnings);

  const auto percent = [&](double time) { return If(timed && reference > 0, Hundredths(100 * time / reference)); };
  std::optional<ConfidenceInterval> interval;
  if (const std::optional<double> half = difference.half_width) {
    const double low = difference.estimate - *half;
    const double high = difference.estimate + *half;
    interval = {Whole(low), Whole(high), percent(low), percent(high)};
  }
  return {.verdict = verdict,
          .reason = plan.obstacle.empty() ? std::string(ReasonFor(verdict, difference)) : plan.obstacle,
          .advice = NonEmpty(advice),
          .basis = If(timed, by_runs ? VerdictBasis::kRuns : VerdictBasis::kSteps),
          .change_percent = percent(difference.estimate),
          .delta_ns = If(timed, Whole(throughput ? now.mean() : after.mean) - Whole(before.mean)),
          .interval = interval,
          .tolerance_percent = tolerance_percent,
          .more_runs = more_runs,
          .baseline = SummaryOfSide(baseline, old, plan.measure),
          .candidate = SummaryOfSide(candidate, now, plan.measure),
          .warnings = warnings,
          .incomparable = std::vector<Remark<Obstacle>>(
              shares_too_little ? 1 : 0,
              {Obstacle::kDifferentWorkloads, "the sides serve batches of other kinds or sizes"}),
          .metric = metric,
          .throughput = throughput,
          .kinds = kinds};
}

}  // namespace tracegraph
