#include "analyzer/analysis/forecast/producers.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/link/span_tree.h"

namespace tracegraph {
namespace {

constexpr Nanos kWaitOneIn = 10;  // Taking a batch that is ready takes less than this part of a step.
constexpr double kAlwaysOpen = 0.98;

// Spans in which a thread waits, talks to other ranks, runs the step itself, or does what no step waits for.
bool NamesNoStage(std::string_view name) {
  const std::string lowered = Lowered(name);
  if (std::ranges::any_of(schema::Names("autograd", "backward", "wait", "sleep", "idle", "synchroniz", "watchdog",
                                        "heartbeat", "nccl", "gloo", "profiler", "pjit"),
                          [&lowered](std::string_view part) { return Holds(lowered, part); }))
    return true;
  const std::vector<std::string> words = absl::StrSplit(lowered, absl::ByAnyChar(" _-.:/()[]#"), absl::SkipEmpty());
  return std::ranges::any_of(
      schema::Names("poll", "sync", "lock", "acquire", "queue", "recv", "c10d", "mpi", "log", "logging", "metrics"),
      [&words](std::string_view word) { return std::ranges::count(words, word) > 0; });
}

}  // namespace

Producer BusiestThread(const StepParts& parts) {
  struct ThreadWork {
    Nanos busy = 0;
    SpanId longest;
    bool computes = false;
  };
  const Scope& scope = *parts.step.scope;
  const Trace& trace = scope.trace();
  const Step& step = *parts.step.step;
  std::map<ThreadId, ThreadWork> threads;
  absl::flat_hash_map<NameId, bool> no_stage;
  // Own times, so that a wait inside a stage is left out.
  for (const ThreadId thread : scope.index().ThreadsIn(step)) {
    if (thread == step.thread || !scope.IsHelper(thread) || trace.threads[thread].tid == trace.provenance.pid) continue;
    for (size_t row = FirstSpanFrom(trace, thread, step.owns.start), end = FirstSpanFrom(trace, thread, step.owns.end);
         row < end; ++row) {
      const Span& span = trace.spans[SpanId(row)];
      ThreadWork& activity = threads[thread];
      const auto [skipped, added] = no_stage.try_emplace(span.name);
      if (added) skipped->second = NamesNoStage(trace.names[span.name]);
      if (skipped->second || span.time.length() > 2 * step.host.length()) continue;
      activity.busy += span.self_ns;
      if (!activity.longest || span.time.length() > trace.spans[activity.longest].time.length())
        activity.longest = SpanId(row);
    }
  }
  if (threads.empty()) return {};
  for (const size_t row : scope.index().RowsOf(step).calls) {
    const Call& call = trace.calls[CallId(row)];
    if (call.span && threads.contains(call.thread)) threads[call.thread].busy -= call.time.length();
  }
  for (const WorkPart& part : parts.work) {
    if (part.op->call && part.op->kind != OpKind::kCopy && !part.op->loads_data)
      threads[trace.calls[part.op->call].thread].computes = true;
  }
  // A thread that is in a span all the time is waiting in it for room, unless the step waits for it.
  const bool step_waits = std::ranges::any_of(
      parts.host, [](HostPart part) { return part.role == HostRole::kLoading || part.role == HostRole::kStalling; });
  Producer busiest;
  for (const auto& [thread, activity] : threads) {
    const bool always = static_cast<double>(activity.busy) > kAlwaysOpen * static_cast<double>(step.host.length());
    if (!activity.computes && activity.busy > busiest.busy_ns && (!always || step_waits))
      busiest = {activity.busy, scope.PathIn(activity.longest)};
  }
  busiest.busy_ns = std::min(busiest.busy_ns, parts.step.measured.wall_ns);
  return busiest;
}

Producer LoaderWorkers(const StepParts& parts) {
  const Paths& paths = parts.analysis.paths();
  Nanos waited = 0;
  for (const auto& [edge, length] : parts.step.measured.critical_path)
    waited +=
        edge->cause == Cause::kHost && edge->path && Holds(paths.Name(edge->path), "_MultiProcessingDataLoaderIter")
            ? length
            : 0;
  const Nanos wall = parts.step.measured.wall_ns;
  return {waited > wall / kWaitOneIn ? wall : 0};
}

}  // namespace tracegraph
