#include "analyzer/analysis/ranks/facts.h"

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/link/device_clocks.h"
#include "analyzer/link/span_tree.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

constexpr size_t kMostActivities = 8;
constexpr size_t kLongestName = 300;
constexpr size_t kThreadsAtOnce = 8;

// The largest activities during `time` on the chain of binding edges back from `edge`. Other collectives and latencies
// are left out, since the rank does not cause them.
std::vector<Activity> LeadUp(const StepGraph& step, const Paths& paths, const Edge* edge, Interval time) {
  const Trace& trace = step.trace();
  std::map<std::pair<PathId, NameId>, std::pair<const Edge*, Nanos>> times;
  for (; edge != nullptr && step.graph.TimeOf(*edge).end > time.start; edge = step.graph.BindingEdge(edge->from)) {
    const bool works = edge->cause == Cause::kWork && !trace.ops[edge->op].communication;
    if (!works && !edge->OnHost()) continue;
    auto& [sample, total] = times[{edge->path, works ? trace.ops[edge->op].name : NameId()}];
    sample = edge;
    total += step.graph.TimeOf(*edge).Overlap(time);
  }
  std::map<std::pair<std::string, std::string>, Nanos> named;
  for (const auto& [key, found] : times) named[ActivityKey(trace, paths, *found.first)] += found.second;
  std::vector<Activity> activities;
  for (const auto& [key, total] : named) {
    if (total > 0) activities.push_back({key.first, key.second, total});
  }
  std::ranges::stable_sort(activities, {}, [](const Activity& each) { return -each.time; });
  activities.resize(std::min(activities.size(), kMostActivities));
  activities.shrink_to_fit();
  return activities;
}

void AddLeadUps(RankFacts& facts, std::span<const StepGraph> graphs, const Paths& paths) {
  std::vector<RankCollective*> owned;
  for (RankCollective& part : facts.parts) {
    if (part.path) owned.push_back(&part);
  }
  if (owned.empty() || graphs.empty()) return;
  std::ranges::stable_sort(owned, {}, [](const RankCollective* part) { return part->time.start; });
  std::vector<std::vector<RankCollective*>> by_step(graphs.size());
  for (RankCollective* part : owned) by_step[StepOf(*part, graphs)].push_back(part);
  for (size_t i = 0; i < graphs.size(); ++i) {
    const StepGraph& step = graphs[i];
    const ArrivalIndex index(step);
    Nanos from = step.graph.host_start;
    Nanos last_end = from;
    for (RankCollective* part : by_step[i]) {
      const Edge* edge = index.EdgeOf(*part);
      if (edge == nullptr) continue;
      // Time spent waiting in an earlier collective is no cause of lateness.
      part->lead_up = LeadUp(step, paths, edge, {last_end <= part->time.start ? last_end : from, part->time.start});
      from = part->time.start;
      last_end = std::max(last_end, part->time.end);
    }
    facts.tail = LeadUp(step, paths, step.graph.BindingEdge(step.graph.end()), {last_end, step.graph.window.end});
  }
}

}  // namespace

std::pair<std::string, std::string> ActivityKey(const Trace& trace, const Paths& paths, const Edge& edge) {
  const PathId path = edge.path ? edge.path : Paths::kRoot;
  const bool kernel = edge.cause == Cause::kWork && trace.ops[edge.op].kind == OpKind::kKernel;
  const std::string_view span = path == Paths::kRoot ? kNoSpanName : paths.Name(path);
  return {Shorten(paths.Text(path), kLongestName),
          Shorten(kernel ? schema::ShortKernelName(trace.names[trace.ops[edge.op].name]) : span, kLongestName)};
}

size_t StepOf(const RankCollective& part, std::span<const StepGraph> graphs) {
  const Nanos launched = part.op ? graphs.front().trace().ops[part.op].launched_at : part.time.start;
  const auto later =
      std::ranges::upper_bound(graphs, launched, {}, [](const StepGraph& each) { return each.step->owns.start; });
  return static_cast<size_t>(std::max<ptrdiff_t>(later - graphs.begin() - 1, 0));
}

ArrivalIndex::ArrivalIndex(const StepGraph& step) : graph_(&step.graph) {
  const bool on_host = step.scope->index().has_host_collectives();
  for (const Edge& edge : graph_->edges) {
    if (edge.cause == Cause::kWork && step.trace().ops[edge.op].communication) work_[edge.op] = &edge;
    if (on_host && edge.cause == Cause::kHost) host_.push_back(&edge);
  }
  std::ranges::stable_sort(host_, {}, [this](const Edge* edge) { return graph_->nodes[edge->to].time; });
}

const Edge* ArrivalIndex::EdgeOf(const RankCollective& part) const {
  if (part.on_host) return HostEdgeOver({part.time.start, part.time.start + 1}, part.time.start);
  const auto found = work_.find(part.op);
  return found != work_.end() ? found->second : nullptr;
}

const Edge* ArrivalIndex::HostEdgeOver(Interval time, Nanos after) const {
  const auto end_of = [this](const Edge* edge) { return graph_->nodes[edge->to].time; };
  const Edge* best = nullptr;
  Nanos most = 0;
  size_t beyond = 0;
  for (auto edge = std::ranges::upper_bound(host_, after, {}, end_of); edge != host_.end() && beyond < kThreadsAtOnce;
       ++edge) {
    beyond += end_of(*edge) >= time.end ? 1 : 0;
    const Nanos overlap = graph_->TimeOf(**edge).Overlap(time);
    if (overlap > most) best = *edge;
    most = std::max(most, overlap);
  }
  return best;
}

RankFacts RankFactsOf(const Scope& scope, std::span<const StepGraph> graphs, const Paths& paths) {
  const Trace& trace = scope.trace();
  RankFacts facts{.rank = trace.rank, .clock = trace.provenance.clock, .base_ns = trace.provenance.base_ns};
  const Step& first = scope.steps().front();
  const Step& last = scope.steps().back();
  facts.resolution = trace.resolution;
  facts.window = first.window.value_or(first.host).Hull(last.window.value_or(last.host));
  facts.host_start = first.host.start;
  for (const DeviceClock& clock : trace.device_clocks) facts.device_clocks.push_back(ClockAt(clock, facts.centre()));
  facts.parts = FindParts(scope, paths);
  if (!facts.parts.empty() && facts.parts.front().op) facts.device = trace.ops[facts.parts.front().op].queue.device;
  AddLeadUps(facts, graphs, paths);
  for (const RequestLink& link : trace.links) {
    const SpanId span = InnermostSpan(trace, link.origin.thread, {link.origin.time, link.origin.time});
    if (span && trace.spans[span].cut == schema::Cut::kNone)
      facts.enclosures.push_back({link.key, link.caller, trace.spans[span].time});
  }
  return facts;
}

RankFacts RankFactsOf(const Digest& digest) {
  RankFacts facts = digest.facts;
  facts.rank = digest.rank;
  facts.clock = digest.provenance.clock;
  facts.base_ns = digest.provenance.base_ns;
  return facts;
}

}  // namespace tracegraph
