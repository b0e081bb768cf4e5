#include "analyzer/results/run_figures.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tracegraph {
namespace {

// Sums up steps and blocks.
class StepTally {
 public:
  void Add(const RunStep& step) {
    AddWork(1, static_cast<double>(step.time), step.work.samples, step.work.tokens);
    times_.emplace_back(static_cast<double>(step.time), 1);
    if (step.scheduler_wait_ns) scheduler_waits_.Add(*step.scheduler_wait_ns);
  }

  // A block of steps whose size only the first few gave is taken to be like `usual`.
  void Add(const schema::StepBlock& block, const schema::StepWork& usual) {
    const auto total = [&block](std::optional<int64_t> own, std::optional<int64_t> each) {
      return own ? std::optional(static_cast<double>(*own))
                 : If(each.has_value(), static_cast<double>(each.value_or(0)) * static_cast<double>(block.count));
    };
    AddWork(static_cast<double>(block.count), static_cast<double>(block.total_ns), total(block.samples, usual.samples),
            total(block.tokens, usual.tokens));
    for (const auto& [bucket, count] : block.buckets)
      times_.emplace_back(schema::StepBlock::MiddleOf(bucket), static_cast<double>(count));
  }

  StepFigures Figures() {
    if (count_ == 0) return {};
    std::ranges::sort(times_);
    const auto rate = [this](std::optional<double> work) {
      return If(work > 0 && total_ > 0, std::round(1e11 * work.value_or(0) / std::max(total_, 1.0)) / 100);
    };
    return {Rounded(count_), Rounded(total_ / count_), Percentile(0.5), Percentile(0.99), rate(samples_),
            rate(tokens_),   scheduler_waits_.mean()};
  }

 private:
  static int64_t Rounded(double value) {
    return std::llround(std::clamp(value, 0.0, static_cast<double>(kLargestTime)));
  }

  void AddWork(double count, double time, std::optional<double> samples, std::optional<double> tokens) {
    count_ += count;
    total_ += time;
    samples_ = If(samples_ && samples, samples_.value_or(0) + samples.value_or(0));
    tokens_ = If(tokens_ && tokens, tokens_.value_or(0) + tokens.value_or(0));
  }

  // The least time that this share of the steps do not exceed.
  std::optional<Nanos> Percentile(double share) const {
    double below = 0;
    for (const auto& [time, count] : times_) {
      below += count;
      if (below >= share * count_) return Rounded(time);
    }
    return std::nullopt;
  }

  double count_ = 0;
  double total_ = 0;
  std::optional<double> samples_ = 0;  // Unknown once that of any step is.
  std::optional<double> tokens_ = 0;
  std::vector<std::pair<double, double>> times_;  // Each with how many steps take it.
  Stats scheduler_waits_;
};

template <typename Row>
void DeclareStepFigures(FieldList<Row>& f) {
  f.Add("steps", &Row::steps, "How many whole steps there are after warm-up.");
  f.Add("mean_ns", &Row::mean_ns, kNs, "Their mean time, which sets throughput. Of several ranks, the slowest counts.");
  f.Add("p50_ns", &Row::p50_ns, kNs, "Their median time.");
  f.Add("p99_ns", &Row::p99_ns, kNs, "The time that 99% of them do not exceed.");
  f.Add("samples_per_s", &Row::samples_per_s, "Samples a second on one rank, if those of every step are known.");
  f.Add("tokens_per_s", &Row::tokens_per_s, "Tokens a second on one rank, if those of every step are known.");
  f.Add("scheduler_wait_ns", &Row::scheduler_wait_ns, kNs,
        "In serving, how long the GPU idles between one step's mark and the next, on average.");
}

}  // namespace

void Declare(FieldList<KindFigures>& f) {
  f.Add("kind", &KindFigures::kind, "The kind of step.");
  DeclareStepFigures(f);
}

void Declare(FieldList<RunFigures>& f) {
  using Row = RunFigures;
  DeclareStepFigures(f);
  f.Add("warmup_steps", &Row::warmup_steps, "How many steps at the start are left out as warm-up.");
  f.Add("measure", &Row::measure, "Whether the times are host times, as in a dump, or include the GPU's work.");
  f.Add("analysed_steps", &Row::analysed_steps, "How many steps the findings about speed rest on.");
  f.Add("sampled", &Row::sampled, "Those are a sample of the recorded steps, which has the slowest.");
  f.Add("idle_ns", &Row::idle_ns, kNs,
        "In serving, the wait for requests over the whole run. It is in no step's time.");
  f.Add("kinds", &Row::kinds, "The same figures for each kind of step.");
}

RunFigures RunFiguresOf(const DiagnosedAnalysis& analysis) {
  const RunSeries& series = analysis.series();
  StepTally all;
  std::map<schema::StepKind, StepTally> kinds;
  for (const RunStep& step : series.steps) {
    all.Add(step);
    if (step.work.kind) kinds[*step.work.kind].Add(step);
  }
  const schema::StepWork usual =
      series.steps.empty() || series.steps.front().work.serves() ? schema::StepWork() : series.steps.front().work;
  for (const schema::StepBlock& block : series.blocks) {
    all.Add(block, usual);
    if (const std::optional<schema::StepKind> kind = block.kind ? block.kind : usual.kind)
      kinds[*kind].Add(block, usual);
  }
  const int64_t sampled = std::ssize(analysis.sample());
  RunFigures run{all.Figures(), series.warmup};
  run.measure = If(run.steps > 0, series.host_only ? StepMeasure::kHost : StepMeasure::kWall);
  run.analysed_steps = sampled > 0 ? sampled : analysis.lead().count;
  run.sampled = sampled > 0 && sampled < std::ranges::count_if(series.steps, &RunStep::recorded);
  run.idle_ns =
      If(std::ranges::any_of(series.steps, [](const RunStep& step) { return step.work.serves(); }), series.idle_ns);
  for (auto& [kind, tally] : kinds) run.kinds.push_back({tally.Figures(), kind});
  run.is_subject = IsAboutTheRun(analysis.selection()) && run.steps > 1;
  return run;
}

}  // namespace tracegraph
