#include "analyzer/results/compare/comparison.h"

namespace tracegraph {

template <typename Code>
void Declare(FieldList<Remark<Code>>& f) {
  f.Add("code", &Remark<Code>::code, "A stable name for it.");
  f.Add("message", &Remark<Code>::message, "The same in words, with its figures.");
}

void Declare(FieldList<ConfidenceInterval>& f) {
  using I = ConfidenceInterval;
  f.Add(
      "confidence_percent", [](const I&) { return kConfidencePercent; }, kPercent,
      "The interval's level of confidence.");
  f.Add("low_ns", &I::low_ns, kNs, "The lower end, as a change in the step's time.");
  f.Add("high_ns", &I::high_ns, kNs, "The upper end.");
  f.Add("low_percent", &I::low_percent, kPercent, "The lower end, as a share of the baseline's mean.");
  f.Add("high_percent", &I::high_percent, kPercent, "The upper end, as such a share.");
}

void Declare(FieldList<SideSummary>& f) {
  using S = SideSummary;
  f.Add("input", &S::input, "The path that was read.");
  f.Add("runs", &S::runs, "How many runs it holds.");
  f.Add("updates", &S::steps, "How many steps the verdict rests on, over all its runs.");
  f.Add("explained_updates", &S::explained_steps, "How many steps the explanation rests on, over all its runs.");
  f.Add("measure", &S::measure, kMeasureMeaning);
  f.Add("mean_ns", &S::mean_ns, kNs, "The mean over its runs of their mean step.");
  f.Add("median_ns", &S::median_ns, kNs, "The lower median of its steps.");
  f.Add("min_ns", &S::min_ns, kNs, "Its shortest step.");
  f.Add("max_ns", &S::max_ns, kNs, "Its longest step.");
  f.Add("before_ns", &S::before_ns, kNs, "From the start of a run to the end of its warm-up.");
  f.Add("after_ns", &S::after_ns, kNs, "From the end of a run's last whole step to its last event.");
}

void Declare(FieldList<SettingDifference>& f) {
  using D = SettingDifference;
  f.Add("field", &D::field, "The setting, or `tag:` and a tag's key.");
  f.Add("baseline", &D::baseline, "Its values in the baseline's runs, joined by ` | `.");
  f.Add("candidate", &D::candidate, "Its values in the candidate's runs.");
}

void Declare(FieldList<TimeChange>& f) {
  f.Add("delta_ns", &TimeChange::delta, kNsChange, "The candidate's time less the baseline's.", kAdds);
  f.Add("baseline_ns", &TimeChange::baseline, kNs, "Its time in a step of the baseline.");
  f.Add("candidate_ns", &TimeChange::candidate, kNs, "Its time in a step of the candidate.");
}

void Declare(FieldList<CauseChange>& f) {
  f.Add("cause", &CauseChange::cause, "What time on the critical path is spent on.");
  f.Include(&CauseChange::time);
}

void Declare(FieldList<Contribution>& f) {
  using C = Contribution;
  f.Add("path", &C::path, "The span path, or `[remainder]` for all that are not listed.");
  f.Add("change", &C::change, "What changed there.");
  f.Include(&C::time);
  f.Add("host_delta_ns", &C::host_delta_ns, kNsChange, "The part of the change that is host code and calls.");
  f.Add("device_delta_ns", &C::device_delta_ns, kNsChange, "The part that is GPU work.");
  f.Add("busy_delta_ns", &C::busy_delta_ns, kNsChange,
        "The change in the GPU work that it launches, on the critical path or off it.");
  f.Add("baseline_count", &C::baseline_count, "How often it runs in a step of the baseline.");
  f.Add("candidate_count", &C::candidate_count, "How often it runs in a step of the candidate.");
  f.Add("paths", &C::paths, "How many paths the row stands for. A subtree that only one side has is one row.");
}

void Declare(FieldList<StepTotals>& f) {
  using T = StepTotals;
  f.Add("kernels", &T::kernels, "Kernels in a step.");
  f.Add("kernel_ns", &T::kernel_ns, kNs, "The time of those kernels.");
  f.Add("launches", &T::launches, "Launches of kernels and graphs in a step.");
  f.Add("syncs", &T::syncs, "Calls that wait for the GPU in a step.");
  f.Add("copies", &T::copies, "Memcpys in a step.");
  f.Add("copied_bytes", &T::copied_bytes, kBytes, "What those memcpys move.");
  f.Add("peak_bytes", &T::peak_bytes, kBytes, "The most memory in use on the fullest GPU.");
}

void Declare(FieldList<TotalChange>& f) {
  const ValueType number = TypeOf<std::optional<double>>();
  f.AddAs("baseline", &TotalChange::baseline, number, "The mean over the baseline's runs.");
  f.AddAs("candidate", &TotalChange::candidate, number, "The mean over the candidate's runs.");
  f.AddAs("delta", &TotalChange::delta, number, "The candidate's less the baseline's.");
}

void Declare(FieldList<TotalChanges>& f) {
  const RecordType& totals = *RecordOf<StepTotals>();
  for (size_t i = 0; i < totals.size(); ++i)
    f.Add(
        totals[i].name, [i](const TotalChanges& changes) { return changes.all[i]; }, totals[i].unit, totals[i].meaning);
  f.Splice([](const TotalChanges&) { return NamedValues(); }, TypeOf<TotalChange>());  // The form of any later total.
}

void Declare(FieldList<KernelChange>& f) {
  using K = KernelChange;
  f.Add("name", &K::name, "The kernel's full name, demangled.");
  f.Add("short_name", &K::short_name, "That name without namespaces, template arguments and parameters.");
  f.Add("functor", &K::functor, "For a generic kernel, the operation that it applies.");
  f.Add("change", &K::change, "What changed about it.");
  f.Include(&K::time);
  f.Add("baseline_count", &K::baseline_count, "How often it runs in a step of the baseline.");
  f.Add("candidate_count", &K::candidate_count, "How often it runs in a step of the candidate.");
}

void Declare(FieldList<GradientChange>& f) {
  f.Add("key", &GradientChange::key, "The parameter.");
  f.Add("baseline", &GradientChange::baseline, "Its gradient's worst state in the baseline; null if that lacks it.");
  f.Add("candidate", &GradientChange::candidate, "The same in the candidate.");
}

void Declare(FieldList<FindingChange>& f) {
  using F = FindingChange;
  f.Add("id", &F::id, "The finding.");
  f.Add("code", &F::code, "The rule that raised it.");
  f.AddAs(
      "change", [](const F& finding) { return finding.gone ? "gone" : "new"; }, {ValueType::kText, {"new", "gone"}},
      "Whether only the candidate has it, or only the baseline.");
  f.Add("message", &F::message, "What was found.");
  f.Add("predicted_gain_ns", &F::predicted_gain_ns, kNs, "What its fix was expected to save.");
  f.Add("seen_gain_ns", &F::seen_gain_ns, kNs, "For one that is gone, what the step gained from all changes together.");
}

void Declare(FieldList<SideGap>& f) {
  f.Include(&SideGap::gap);
  f.Add("side", &SideGap::side, "The side that has it.");
}

void Declare(FieldList<Throughput>& f) {
  f.Add("baseline", &Throughput::baseline, "The baseline's samples or tokens a second, as `metric` says.");
  f.Add("candidate", &Throughput::candidate, "The candidate's.");
  f.Add("change_percent", &Throughput::change_percent, kPercent,
        "The change, as a share of the baseline's. More is better.");
}

void Declare(FieldList<KindChange>& f) {
  f.Add("kind", &KindChange::kind, "The kind of step.");
  f.Include(&KindChange::time);
  f.Add("change_percent", &KindChange::change_percent, kPercent, "The change, as a share of the baseline's.");
}

void Declare(FieldList<NewFault>& f) {
  f.Add("id", &NewFault::id, "The finding.");
  f.Add("code", &NewFault::code, "The rule that raised it.");
  f.Add("message", &NewFault::message, "What is wrong.");
}

void Declare(FieldList<Comparison>& f) {
  using C = Comparison;
  CutLists<C> lists(f);
  f.Schema("tracegraph/compare/1");
  f.Add("simulated", &C::simulated, kSimulatedMeaning);
  f.Add("verdict", &C::verdict, "Whether the mean step changed by more than the noise and the tolerance.");
  f.Add("reason", &C::reason, "Why that is the verdict.");
  f.Add("advice", &C::advice, "What would give a better one.");
  f.Add("basis", &C::basis, "Whether the noise is judged between runs, or between the steps of one run a side.");
  f.Add("metric", &C::metric, "What the verdict is on: the step's time or, if the work in a step differs, throughput.",
        kAdded);
  f.Add("throughput", &C::throughput, "Both sides' throughput, if the verdict is on that.", kAdded);
  f.Add("kinds", &C::kinds, "For serving, the change in each kind of step, at sizes that both sides have.", kAdded);
  f.Add("new_faults", &C::new_faults, "Faults that only the candidate has. They make it `incomparable`.", kAdded);
  f.Add("change_percent", &C::change_percent, kPercent,
        "The change in the time for the work of one step of the baseline, as a share of that time.");
  f.Add("delta_ns", &C::delta_ns, kNsChange, "The candidate's mean step less the baseline's.");
  f.Add("interval", &C::interval, "The confidence interval of that change.");
  f.Add("tolerance_percent", &C::tolerance_percent, kPercent, "A smaller change counts as none.");
  f.Add("more_runs", &C::more_runs, "For an inconclusive verdict, how many more runs a side should settle it.");
  f.Add("baseline", &C::baseline, "The step times before the change.");
  f.Add("candidate", &C::candidate, "The step times after it.");
  f.Add("warnings", &C::warnings, "Reasons to doubt the verdict.");
  f.Add("differences", &C::differences, "Settings and tags that are not the same in all runs.");
  f.Add("incomparable", &C::incomparable,
        "Reasons why the sides cannot be compared, even if `--allow-different` overrode them.");
  f.Add("explained_delta_ns", &C::explained_delta_ns, kNsChange, "The change in the critical path of a step.");
  f.Add("causes", &C::causes, "That change by cause, largest first. The rows sum to it.");
  f.Add("contributions", &C::contributions, "That change by span path, largest first. The rows sum to it.");
  f.Add("unexplained_ns", &C::unexplained_ns, kNs, "`delta_ns` less `explained_delta_ns`.");
  f.Add("totals", &C::totals, "Totals for one step, on both sides.");
  lists.Add("kernels", &C::kernels, "The kernels whose time changed most.");
  lists.Add("gradients", &C::gradients, "The parameters whose gradient changed its state.");
  lists.Add("findings", &C::findings, "The findings that only one side has.");
  lists.AddCutField();
  f.Add("gaps", &C::gaps, kGapsMeaning);
}

}  // namespace tracegraph
