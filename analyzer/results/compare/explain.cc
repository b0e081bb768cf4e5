#include <algorithm>

#include "analyzer/results/compare/contributions.h"
#include "analyzer/results/compare/parts.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

double Runs(const Side& side) { return static_cast<double>(side.runs.size()); }

// Keeps the first rows, and notes in `cut` how many more there were.
Json First(Json rows, const char* field, size_t limit, Json& cut) {
  if (rows.size() <= limit) return rows;
  cut[field] = {{"rows", rows.size() - limit}};
  rows.erase(rows.begin() + static_cast<ptrdiff_t>(limit), rows.end());
  return rows;
}

Json Kernels(const Side& baseline, const Side& candidate, size_t limit, Json& cut) {
  std::map<std::string, std::array<KernelProfile, 2>> kernels;
  for (const auto& [side, slot] : {std::pair(&baseline, size_t{0}), {&candidate, 1}}) {
    for (const RunProfile& run : side->runs) {
      for (const auto& [name, kernel] : run.kernels) {
        kernels[name][slot].count += kernel.count / Runs(*side);
        kernels[name][slot].total_ns += kernel.total_ns / Runs(*side);
      }
    }
  }
  std::vector<Json> rows;
  for (const auto& [name, sides] : kernels) {
    const auto& [old, now] = sides;
    std::string_view change = Hundredths(old.count) == Hundredths(now.count) ? "time_changed" : "count_changed";
    if (old.count == 0 || now.count == 0) change = old.count == 0 ? "added" : "removed";
    const std::string_view functor = schema::KernelFunctor(name);
    rows.push_back({{"name", name},
                    {"short_name", schema::ShortKernelName(name)},
                    {"functor", If(!functor.empty(), functor)},
                    {"change", change},
                    {"delta_ns", Whole(now.total_ns) - Whole(old.total_ns)},
                    {"baseline_ns", Whole(old.total_ns)},
                    {"candidate_ns", Whole(now.total_ns)},
                    {"baseline_count", Hundredths(old.count)},
                    {"candidate_count", Hundredths(now.count)}});
  }
  std::ranges::stable_sort(rows, {}, [](const Json& row) { return -std::abs(row["delta_ns"].get<Nanos>()); });
  Json first = First(rows, "kernels", limit, cut);
  for (size_t i = limit; i < rows.size(); ++i)
    cut["kernels"]["delta_ns"] = cut["kernels"].value("delta_ns", Nanos{0}) + rows[i]["delta_ns"].get<Nanos>();
  return first;
}

Json Totals(const Side& baseline, const Side& candidate) {
  Json totals = Json::object();
  for (const std::string name : {"kernels", "kernel_ns", "launches", "syncs", "copies", "copied_bytes", "peak_bytes"}) {
    const auto mean = [&name](const Side& side) -> std::optional<double> {
      double sum = 0;
      for (const RunProfile& run : side.runs) {
        const auto found = run.totals.find(name);
        if (found == run.totals.end()) return std::nullopt;
        sum += found->second;
      }
      return sum / Runs(side);
    };
    const bool whole = name.ends_with("_ns") || name.ends_with("_bytes");
    const auto figure = [whole](std::optional<double> value) {
      if (!value) return Json();
      return whole || Hundredths(*value) == std::round(*value) ? Json(Whole(*value)) : Json(Hundredths(*value));
    };
    const std::optional<double> old = mean(baseline);
    const std::optional<double> now = mean(candidate);
    totals[name] = {
        {"baseline", figure(old)}, {"candidate", figure(now)}, {"delta", old && now ? figure(*now - *old) : Json()}};
  }
  return totals;
}

// A fault in any run counts. A side without gradients has a gap, and no changes.
Json Gradients(const Side& baseline, const Side& candidate) {
  std::map<std::string, std::array<std::optional<GradientState>, 2>> states;
  for (const auto& [side, slot] : {std::pair(&baseline, size_t{0}), {&candidate, 1}}) {
    if (side->runs.front().gradients.empty()) return Json::array();
    for (const RunProfile& run : side->runs) {
      for (const auto& [key, state] : run.gradients) states[key][slot] = std::max(states[key][slot], {state});
    }
  }
  const auto word = [](std::optional<GradientState> state) { return state ? Word(*state) : Json(); };
  Json rows = Json::array();
  for (const auto& [key, sides] : states) {
    if (sides[0] != sides[1])
      rows.push_back({{"key", key}, {"baseline", word(sides[0])}, {"candidate", word(sides[1])}});
  }
  return rows;
}

// Those that more than half of the runs have, and those that none has, are what a side has and lacks.
Json FindingChanges(const Side& baseline, const Side& candidate, const Json& delta_ns) {
  const auto runs_with = [](const Side& side, const std::string& id) {
    return std::ranges::count_if(side.runs, [&id](const RunProfile& run) {
      return std::ranges::count(run.findings, id, &FindingProfile::id) > 0;
    });
  };
  Json rows = Json::array();
  std::set<std::string> seen;
  for (const auto& [own, other] : {std::pair(&candidate, &baseline), {&baseline, &candidate}}) {
    for (const RunProfile& run : own->runs) {
      for (const FindingProfile& finding : run.findings) {
        if (!seen.insert(finding.id).second || 2 * runs_with(*own, finding.id) <= std::ssize(own->runs) ||
            runs_with(*other, finding.id) > 0)
          continue;
        const bool gone = own == &baseline;
        rows.push_back(
            {{"id", finding.id},
             {"code", finding.code},
             {"change", gone ? "gone" : "new"},
             {"message", finding.message},
             {"predicted_gain_ns", OrNull(finding.gain_ns)},
             {"seen_gain_ns", gone && finding.gain_ns && !delta_ns.is_null() ? Json(-delta_ns.get<Nanos>()) : Json()}});
      }
    }
  }
  // Faults and waste have no gain, and come first.
  std::vector<Json> sorted(rows.begin(), rows.end());
  std::ranges::stable_sort(sorted, {}, [](const Json& row) {
    return row["predicted_gain_ns"].is_null() ? -kLargestTime : -row["predicted_gain_ns"].get<Nanos>();
  });
  return sorted;
}

}  // namespace

Json Explain(const Side& baseline, const Side& candidate, const Paths& paths, const Json& delta_ns, size_t limit) {
  Json fields = Contributions(baseline, candidate, paths, limit);
  const Json explained = fields["explained_delta_ns"];
  Json cut = Json::object();
  fields["unexplained_ns"] =
      delta_ns.is_null() || explained.is_null() ? Json() : Json(delta_ns.get<Nanos>() - explained.get<Nanos>());
  fields["totals"] = Totals(baseline, candidate);
  fields["kernels"] = Kernels(baseline, candidate, limit, cut);
  fields["gradients"] = First(Gradients(baseline, candidate), "gradients", limit, cut);
  fields["findings"] = First(FindingChanges(baseline, candidate, delta_ns), "findings", limit, cut);
  fields["cut"] = cut;
  return fields;
}

}  // namespace tracegraph
