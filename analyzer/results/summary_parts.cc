#include "analyzer/results/summary_parts.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analyzer/analysis/step_sample.h"
#include "analyzer/base/format.h"
#include "schema/options.h"
#include "schema/probes.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr double kMuchOutside = 0.3;  // A first step and the setting up of a model seldom have this share of the work.

std::optional<std::string> HowFound(const RankProfile& rank, size_t longest_name) {
  using enum schema::Mode;
  const StepList& list = rank.list;
  const std::string name = Quote(Shorten(list.marker, longest_name));
  const std::string flags = schema::Printable(schema::SelectionFlags(list.mode, Shorten(list.marker, longest_name)));
  if (list.basis == StepBasis::kNothingRepeats)
    return If(rank.has_timeline,
              std::string("no steps were found: neither a range nor the launches repeat around most of the work"));
  if (list.found_by_period()) {
    const std::string noun = list.basis == StepBasis::kRepeatingLaunches ? "launch" : "operator";
    const Nanos before = rank.extent ? list.steps.front().host.start - rank.extent->start : 0;
    std::string rest;
    if (before > list.steps.front().window.value_or(list.steps.front().host).length())
      rest = "; the " + FormatDuration(before) + " before the first is start-up";
    if (list.loop.share_outside > kMuchOutside) rest.clear();
    if (rank.provenance.format == "tracegraph")
      rest += "; if this is not the program's main loop, record later, with --after";
    return fmt::format(
        "no range marks the steps, so they were found from {} that repeats, starting with {}{}",
        list.loop.length > 1
            ? fmt::format("a sequence of {}", Counted(list.loop.length, noun, noun == "launch" ? "launches" : ""))
            : "the " + noun,
        name, rest);
  }
  if (list.mode == kWhole) return std::nullopt;
  if (list.mode == kProfilerApi) return "each step runs from cudaProfilerStart to cudaProfilerStop (" + flags + ")";
  if (list.mode == kRange) return fmt::format("each step is a range {} ({})", name, flags);
  if (list.marker == schema::kProbeMarker)
    return "steps are counted by optimizer.step(), or by the program's own probes";
  if (list.basis == StepBasis::kFrameworkMark)
    return fmt::format("each step starts at {}, which the framework marks as a step", name);
  return fmt::format("each step starts at {}{}{} ({})", list.mode == kBetweenKernel ? "a launch of " : "", name,
                     list.basis == StepBasis::kRepeatingRange ? ", which repeats evenly around the work" : "", flags);
}

}  // namespace

void Declare(FieldList<RunProvenance>& f) {
  using P = RunProvenance;
  f.Add("format", &P::format, "The format of the input.");
  f.Add("simulated", &P::simulated, kSimulatedMeaning);
  f.Add("phase", &P::phase, "Whether the program trains or infers, where the trace says.");
  f.Add("command", &P::command_line, "The program's command line, without credentials.");
  f.Add("tags", &P::shown_tags, "What `--tag` recorded.");
  f.Add("time", &P::time, "The date and time of the recording.");
  f.Add("base_ns", &P::base, kNs,
        "What to add to a time to get back to the source's clock. It is text, since it passes 2^53.");
  f.Add("job", &P::job, "The launcher's id for the job.");
  f.Add("processes", &P::processes, "How many ranks were analysed.");
  f.Add("world_size", &P::world_size, "How many ranks the job had.");
  f.Add("rank", &P::rank, "The rank, if only one was analysed.");
  f.Add("pid", &P::pid, "The process id, if only one rank was analysed.");
  f.Add("host", &P::host, "The machine of the first rank.");
  f.Add("gpus", &P::gpus, "The models of GPU, over all ranks.");
  f.Add("driver_version", &P::driver_version, "The version of the GPU driver.");
  f.Add("cuda_version", &P::cuda_version, "The version of CUDA.");
  f.Add("cupti_version", &P::cupti_version, "The API version of the CUPTI that recorded it.");
  f.Add("warmup_updates", &P::warmup_steps, "How many steps ran before the capture.");
  f.Add("cores", &P::cores, "The CPU cores that the process could use.");
  f.Add("threads", &P::threads, "How many threads it had.");
  f.Add("busy_threads", &P::busy_threads, "How many were running or ready to, on average, around the capture.");
}

RunProvenance ProvenanceOf(const Analysis& analysis, const Bounds& bounds) {
  RunProvenance run{analysis.lead().provenance};
  std::set<std::string> gpus;
  for (const RankProfile* rank : analysis.profiles()) {
    for (const std::string& model : rank->gpus) {
      if (gpus.size() < bounds.rows) gpus.insert(model);
    }
  }
  run.gpus.assign(gpus.begin(), gpus.end());
  for (const auto& [key, value] : run.tags | std::views::take(bounds.items))
    run.shown_tags.push_back({Shorten(key, bounds.text), Value(value)});
  run.simulated = analysis.simulated();
  run.command_line = If(!run.command.empty(), schema::ShellJoin(run.command));
  if (run.base_ns) run.base = std::to_string(*run.base_ns);
  run.processes = std::ssize(analysis.profiles());
  if (run.processes > 1) run.rank = run.pid = std::nullopt;
  ShortenTexts(run, 2 * bounds.text);
  return run;
}

void Declare(FieldList<Fault>& f) {
  f.Add("code", &Fault::code, "What is unsound. The manual lists the codes.");
  f.Add("line", &Fault::line, "The first line of the input where it occurs.");
  f.Add("count", &Fault::count, "How often it occurs.");
}

void Declare(FieldList<Health>& f) {
  f.Add("valid", &Health::valid, "The input is sound. If it is not, it was read with `--salvage`.");
  f.Add("errors", &Health::errors, "What was wrong with it.");
}

Health HealthOf(const Analysis& analysis) {
  Faults faults;
  for (const RankProfile* rank : analysis.profiles()) {
    for (const Fault& fault : rank->faults.all()) faults.Add(fault);
  }
  return {faults.all()};
}

void Declare(FieldList<StepSample>& f) {
  using S = StepSample;
  f.Add("count", &S::count, "How many such steps there are.");
  f.Add(
      "measure", [](const S& sample) { return sample.host_only ? StepMeasure::kHost : StepMeasure::kWall; },
      kMeasureMeaning);
  f.Add("min_ns", &S::min, kNs, "The shortest of them.");
  f.Add("median_ns", &S::median, kNs, "Their lower median.");
  f.Add("mean_ns", &S::mean, kNs, "Their mean.");
  f.Add("max_ns", &S::max, kNs, "The longest of them.");
}

void Declare(FieldList<StepsSummary>& f) {
  using S = StepsSummary;
  f.Add("count", &S::count, "How many steps the recording has.");
  f.Add(
      "selected", [](const S& steps) { return steps.chosen.first; }, "The number of the first step that was analysed.");
  f.Add("selected_count", [](const S& steps) { return steps.chosen.count; }, "How many steps were analysed.");
  f.Add("state", &S::state, "The state of the last of them.");
  f.Add("mode", &S::mode, "How the recording was divided into steps.");
  f.Add("marker", &S::marker, "The range or the kernel that marks a step.");
  f.Add("basis", &S::basis, "Why that way was chosen.");
  f.Add("found", &S::found, "How the steps were found, in words.", kMayLack);
  f.Add("typical", &S::typical, "The step was chosen from several, as the one of median length.");
  f.Add("probed", &S::probed, "The step that gradients and tensors come from, if there is one.");
  f.Add("sample", &S::sample,
        "The steps that stand for the program: after warm-up, whole, and not slowed by the capture.");
  f.Add("capture_slowdown_percent", &S::capture_slowdown_percent, kPercent,
        "How much longer the captured step took than their median.");
}

StepsSummary StepsSummaryOf(const Analysis& analysis, const Bounds& bounds) {
  const StepList& list = analysis.lead().list;
  const std::span<const Step> chosen = analysis.lead().chosen();
  const int64_t recorded = std::ranges::count_if(list.steps, [](const Step& step) { return step.window.has_value(); });
  StepsSummary steps{.count = std::ssize(list.steps),
                     .chosen = ChosenStepsOf(analysis),
                     .state = chosen.back().state,
                     .mode = list.mode,
                     .marker = NonEmpty(Shorten(list.marker, bounds.text)),
                     .basis = list.basis,
                     .found = HowFound(analysis.lead(), bounds.text),
                     .typical = !analysis.selection().choice.step && !analysis.selection().chose_the_last &&
                                recorded > std::ssize(chosen),
                     .probed = analysis.probed_step(),
                     .sample = SampleSteps(list)};
  if (steps.found && list.loop.share_outside > kMuchOutside) {
    *steps.found += fmt::format("; {} of the GPU's work is outside the steps, and --whole includes it",
                                FormatPercent(list.loop.share_outside, 1));
  }
  if (steps.sample && steps.sample->host_only && steps.sample->median > 0 &&
      steps.state != schema::StepState::kPartial && !IsSlowByItself(analysis.lead())) {
    std::vector<Nanos> captured;
    for (const Step& step :
         IsAboutTheRun(analysis.selection()) && FullyRecorded(list).size() > 1 ? FullyRecorded(list) : chosen)
      captured.push_back(step.host.length());
    const Nanos usual =
        analysis.patterns().drift ? TimeAround(analysis.series(), chosen.front().number) : steps.sample->median;
    const double ratio =
        static_cast<double>(LowerMedian(std::move(captured))) / static_cast<double>(std::max<Nanos>(usual, 1));
    steps.capture_slowdown_percent = std::round(1000 * (ratio - 1)) / 10;
  }
  return steps;
}

}  // namespace tracegraph
