#include "analyzer/results/summary_parts.h"

#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "analyzer/analysis/step_times.h"
#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {

Json ProvenanceJson(const Selection& selection, const Bounds& bounds) {
  const Provenance& first = selection.scopes.front().trace().provenance;
  std::set<std::string> gpus;
  for (const Scope& scope : selection.scopes) {
    for (const auto& [id, device] : scope.trace().devices) {
      if (!device.name.empty() && gpus.size() < bounds.rows) gpus.insert(device.name);
    }
  }
  Json tags = Json::object();
  for (const auto& [key, value] : first.tags | std::views::take(bounds.items)) tags[Shorten(key, bounds.text)] = value;
  const bool one = selection.scopes.size() == 1;
  Json provenance = {{"format", first.format},
                     {"simulated", IsSimulated(selection)},
                     {"phase", OrNull(first.phase)},
                     {"command", If(!first.command.empty(), schema::ShellJoin(first.command))},
                     {"tags", tags},
                     {"time", OrNull(first.time)},
                     {"base_ns", first.base_ns ? Json(std::to_string(*first.base_ns)) : Json()},
                     {"job", OrNull(first.job)},
                     {"processes", selection.scopes.size()},
                     {"world_size", OrNull(first.world_size)},
                     {"rank", one ? OrNull(first.rank) : Json()},
                     {"pid", one ? OrNull(first.pid) : Json()},
                     {"host", OrNull(first.host)},
                     {"gpus", gpus},
                     {"driver_version", OrNull(first.driver_version)},
                     {"cuda_version", OrNull(first.cuda_version)},
                     {"cupti_version", OrNull(first.cupti_version)},
                     {"warmup_updates", OrNull(first.warmup_steps)},
                     {"cores", OrNull(first.cores)},
                     {"threads", OrNull(first.threads)},
                     {"busy_threads", OrNull(first.busy_threads)}};
  ShortenTexts(provenance, 2 * bounds.text);
  return provenance;
}

Json HealthJson(const Selection& selection) {
  Faults faults;
  for (const Scope& scope : selection.scopes) {
    for (const Fault& fault : scope.trace().faults.all()) faults.Add(fault);
  }
  Json errors = Json::array();
  for (const Fault& fault : faults.all())
    errors.push_back({{"code", fault.code}, {"line", OrNull(fault.line)}, {"count", fault.count}});
  return {{"valid", faults.empty()}, {"errors", errors}};
}

Json StepsJson(const Selection& selection, const Bounds& bounds) {
  const StepList& list = selection.lists.front();
  const std::span<const Step> chosen = selection.scopes.front().steps();
  Json others;
  Json slowdown;
  if (const std::optional<StepSample> sample = SampleSteps(list)) {
    others = {{"count", sample->count},  {"measure", sample->host_only ? "host" : "wall"},
              {"min_ns", sample->min},   {"median_ns", sample->median},
              {"mean_ns", sample->mean}, {"max_ns", sample->max}};
    if (sample->host_only && sample->median > 0 && chosen.back().state != schema::StepState::kPartial) {
      double host = 0;
      for (const Step& step : chosen) host += static_cast<double>(step.host.length());
      const double ratio = host / static_cast<double>(chosen.size()) / static_cast<double>(sample->median);
      slowdown = std::round(1000 * (ratio - 1)) / 10;
    }
  }
  return {{"count", list.steps.size()},
          {"selected", chosen.front().number},
          {"selected_count", chosen.size()},
          {"state", Word(chosen.back().state)},
          {"mode", Word(list.mode)},
          {"marker", If(!list.marker.empty(), Shorten(list.marker, bounds.text))},
          {"basis", Word(list.basis)},
          {"typical", !selection.choice.step &&
                          std::ranges::count_if(list.steps, [](const Step& step) { return step.window.has_value(); }) >
                              std::ssize(chosen)},
          {"probed", OrNull(ProbedNumber(selection.scopes.front().trace()))},
          {"sample", others},
          {"capture_slowdown_percent", slowdown}};
}

void ShortenTexts(Json& value, size_t width) {
  std::vector<Json*> pending = {&value};
  while (!pending.empty()) {
    Json& next = *pending.back();
    pending.pop_back();
    if (next.is_string()) next = Shorten(next.get_ref<const std::string&>(), width);
    if (!next.is_structured()) continue;
    for (Json& item : next) pending.push_back(&item);
  }
}

}  // namespace tracegraph
