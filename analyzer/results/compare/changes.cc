#include <algorithm>

#include "analyzer/results/compare/parts.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

double Runs(const Side& side) { return static_cast<double>(side.runs.size()); }

std::vector<KernelChange> KernelChanges(const Side& baseline, const Side& candidate) {
  struct Mean {
    double count = 0;
    double total_ns = 0;
  };
  std::map<std::string, std::array<Mean, 2>> kernels;
  for (const auto& [side, slot] : {std::pair(&baseline, size_t{0}), {&candidate, 1}}) {
    for (const ComparedRun& run : side->runs) {
      for (const auto& [name, kernel] : run.kernels) {
        kernels[name][slot].count += kernel.count / Runs(*side);
        kernels[name][slot].total_ns += kernel.total_ns / Runs(*side);
      }
    }
  }
  std::vector<KernelChange> rows;
  for (const auto& [name, sides] : kernels) {
    const auto& [old, now] = sides;
    Change change = Hundredths(old.count) == Hundredths(now.count) ? Change::kTimeChanged : Change::kCountChanged;
    if (old.count == 0 || now.count == 0) change = old.count == 0 ? Change::kAdded : Change::kRemoved;
    rows.push_back({.name = name,
                    .short_name = std::string(schema::ShortKernelName(name)),
                    .functor = NonEmpty(std::string(schema::KernelFunctor(name))),
                    .change = change,
                    .time = {Whole(old.total_ns), Whole(now.total_ns)},
                    .baseline_count = Hundredths(old.count),
                    .candidate_count = Hundredths(now.count)});
  }
  std::ranges::stable_sort(rows, {}, [](const KernelChange& row) { return -std::abs(row.time.delta()); });
  return rows;
}

// Nullopt if the total is unknown in any run.
std::optional<double> MeanOverRuns(const Side& side, const FieldSpec& total) {
  double sum = 0;
  for (const ComparedRun& run : side.runs) {
    const Value value = total.get(&run.totals);
    if (value.is_null()) return std::nullopt;
    sum += *value.As<double>();
  }
  return sum / Runs(side);
}

TotalChanges TotalChangesOf(const Side& baseline, const Side& candidate) {
  TotalChanges changes;
  for (const FieldSpec& total : *RecordOf<StepTotals>()) {
    // A mean count keeps its fraction. Times and sizes are whole.
    const auto figure = [&total](std::optional<double> value) {
      if (!value) return Value();
      return total.unit != kNoUnit || Hundredths(*value) == std::round(*value) ? Value(Whole(*value))
                                                                               : Value(Hundredths(*value));
    };
    const std::optional<double> old = MeanOverRuns(baseline, total);
    const std::optional<double> now = MeanOverRuns(candidate, total);
    changes.all.push_back({total, figure(old), figure(now), old && now ? figure(*now - *old) : Value()});
  }
  return changes;
}

// A faulty gradient in any run counts. If a side has no gradients, it has a gap and no changes are listed.
std::vector<GradientChange> GradientChanges(const Side& baseline, const Side& candidate) {
  std::map<std::string, std::array<std::optional<GradientState>, 2>> states;
  for (const auto& [side, slot] : {std::pair(&baseline, size_t{0}), {&candidate, 1}}) {
    if (side->runs.front().gradients.empty()) return {};
    for (const ComparedRun& run : side->runs) {
      for (const auto& [key, state] : run.gradients) states[key][slot] = std::max(states[key][slot], {state});
    }
  }
  std::vector<GradientChange> rows;
  for (const auto& [key, sides] : states) {
    if (sides[0] != sides[1]) rows.push_back({key, sides[0], sides[1]});
  }
  return rows;
}

// A finding is new or gone if more than half of one side's runs have it, and none of the other side's.
std::vector<FindingChange> FindingChanges(const Side& baseline, const Side& candidate, std::optional<Nanos> delta_ns) {
  const auto runs_with = [](const Side& side, const std::string& id) {
    return std::ranges::count_if(side.runs, [&id](const ComparedRun& run) {
      return std::ranges::count(run.findings, id, &FindingProfile::id) > 0;
    });
  };
  std::vector<FindingChange> rows;
  std::set<std::string> seen;
  for (const auto& [own, other] : {std::pair(&candidate, &baseline), {&baseline, &candidate}}) {
    for (const ComparedRun& run : own->runs) {
      for (const FindingProfile& finding : run.findings) {
        if (!seen.insert(finding.id).second || 2 * runs_with(*own, finding.id) <= std::ssize(own->runs) ||
            runs_with(*other, finding.id) > 0)
          continue;
        const bool gone = own == &baseline;
        rows.push_back({finding.id, finding.code, gone, finding.message, finding.gain_ns,
                        If(gone && finding.gain_ns && delta_ns, -delta_ns.value_or(0))});
      }
    }
  }
  // Faults and waste have no gain, and come first.
  std::ranges::stable_sort(rows, {},
                           [](const FindingChange& row) { return -row.predicted_gain_ns.value_or(kLargestTime); });
  return rows;
}

}  // namespace

std::vector<NewFault> NewFaults(const Side& baseline, const Side& candidate) {
  const auto worsened = [](const GradientChange& row) {
    return row.baseline == GradientState::kPresent && row.candidate > row.baseline;
  };
  const bool more_gradients_are_wrong = std::ranges::any_of(GradientChanges(baseline, candidate), worsened);
  // A baseline that recorded no gradients may have had the same faults in them.
  const bool knows_gradients = !baseline.runs.front().gradients.empty();
  std::vector<NewFault> faults;
  for (const ComparedRun& run : candidate.runs) {
    for (const FindingProfile& finding : run.findings) {
      if (!finding.fault || std::ranges::count(faults, finding.code, &NewFault::code) > 0) continue;
      const bool of_gradients = finding.code.ends_with("_gradients");
      const auto has_it = [&finding](const ComparedRun& old) {
        return std::ranges::any_of(old.findings, [&](const FindingProfile& each) {
          return each.code == finding.code &&
                 (each.message == finding.message || !finding.code.ends_with("_gradients"));
        });
      };
      const auto has_its_code = [&finding](const ComparedRun& old) {
        return std::ranges::count(old.findings, finding.code, &FindingProfile::code) > 0;
      };
      const bool is_new = std::ranges::none_of(baseline.runs, has_its_code) ||
                          (more_gradients_are_wrong && std::ranges::none_of(baseline.runs, has_it));
      if (is_new && (knows_gradients || !of_gradients)) faults.push_back({finding.id, finding.code, finding.message});
    }
  }
  return faults;
}

void AddChanges(const Side& baseline, const Side& candidate, size_t limit, Comparison& comparison) {
  comparison.totals = TotalChangesOf(baseline, candidate);
  comparison.kernels = {KernelChanges(baseline, candidate), limit};
  comparison.gradients = {GradientChanges(baseline, candidate), limit};
  comparison.findings = {FindingChanges(baseline, candidate, comparison.delta_ns), limit};
}

}  // namespace tracegraph
