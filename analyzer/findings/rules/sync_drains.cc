// Finds syncs that drain the GPU: the CPU waits for it, and it then has nothing queued.
#include <map>
#include <set>

#include "analyzer/analysis/host_waits.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr size_t kMostDrains = 3;

// Syncs in spans with the same name are reported together, wherever those spans are in the tree.
struct Drain {
  void Add(const Drain& other) {
    count += other.count;
    waited += other.waited;
    time += other.time;
  }

  int64_t count = 0;
  Nanos waited = 0;
  Nanos time = 0;  // GPU idle time after the syncs.
  PathTally paths;
  std::string_view call;
};

Finding DrainFinding(const RuleInput& c, const Drain& drain, std::set<std::string_view> names) {
  return {.code = "sync_drain",
          .advice =
              "Keep values on the GPU and read them less often or a step later (.item(), .cpu(), printing, "
              "branching on a tensor), and order streams with events",
          .query = {.kind = "syncs", .sort = "idle_after"},
          .evidence = {{"count", drain.count}, {"waited_ns", drain.waited}, {"idle_after_ns", drain.time}},
          .assumes = "the host does not wait there",
          .fix = [&paths = c.paths(), names = std::move(names)](const StepGraph& step, Lags& lags) {
            std::vector<CallId> calls;
            for (const HostWait& wait : FindHostWaits(step)) {
              if (!wait.for_pageable_copy && names.contains(paths.Name(wait.path))) calls.push_back(wait.call);
            }
            Unblock(step, calls, lags);
          }};
}

Findings FindSyncDrains(const RuleInput& c) {
  std::map<std::string_view, Drain> drains;
  for (const StepGraph& step : c.model().slowest()) {
    for (const HostWait& wait : FindHostWaits(step)) {
      if (wait.for_pageable_copy) continue;
      Drain& drain = drains[c.paths().Name(wait.path)];
      if (wait.idle >= drain.time) drain.call = c.slowest().trace().names[c.slowest().trace().calls[wait.call].name];
      drain.Add({1, wait.waited, wait.idle});
      drain.paths.Add(wait.path, wait.idle);
    }
  }

  Findings findings;
  for (const auto* entry : Largest(drains, kMostDrains, c.least(), c.large())) {
    const auto& [name, drain] = *entry;
    Finding& finding = findings.emplace_back(DrainFinding(c, drain, {name}));
    finding.subject = name;
    finding.path = drain.paths.Heaviest(c.paths());
    finding.message =
        fmt::format("{} {} drains the GPU, which then idles for {} ({})", Shorten(drain.call, 40),
                    Where(c.paths(), finding.path), FormatDuration(drain.time), Counted(drain.count, "wait"));
  }
  for (const Finding& finding : findings) drains.erase(finding.subject);

  Drain rest;
  std::set<std::string_view> names;
  for (const auto& [name, drain] : drains) {
    rest.Add(drain);
    rest.paths.Add(drain.paths.Heaviest(c.paths()), drain.time);
    names.insert(name);
  }
  if (rest.time < c.least()) return findings;
  Finding& finding = findings.emplace_back(DrainFinding(c, rest, std::move(names)));
  finding.path = rest.paths.Heaviest(c.paths());
  finding.message =
      fmt::format("{} in {} drain the GPU, which then idles for {}", Counted(rest.count, "wait"),
                  Counted(std::ssize(drains), findings.size() > 1 ? "other span" : "span"), FormatDuration(rest.time));
  return findings;
}

}  // namespace

Rule SyncDrainsRule() {
  return {.find = FindSyncDrains,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork, Evidence::kWaits},
          .claims = true};
}

}  // namespace tracegraph
