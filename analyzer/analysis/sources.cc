#include "analyzer/analysis/sources.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <tuple>

#include "analyzer/analysis/analysis.h"
#include "analyzer/link/span_tree.h"

namespace tracegraph {
namespace {

using schema::CallerOf;
using schema::ThreadState;

// In less time than this, whether there is a sample at all is chance.
constexpr Nanos kLeastSampled = 3 * schema::kSamplePeriodNs;

// The names of the spans around something, the innermost first, and then an empty one.
std::vector<std::string_view> NamesAround(const Paths& paths, PathId innermost) {
  std::vector<std::string_view> names;
  for (PathId id = innermost; id && id != Paths::kRoot; id = paths.nodes()[id].parent) names.push_back(paths.Name(id));
  names.emplace_back();
  return names;
}

// An edge does not name its thread, but its path is that of the span in which the thread was.
ThreadId ThreadOf(const StepGraph& step, const Edge& edge) {
  const Nanos time = step.graph.TimeOf(edge).end - 1;
  const ThreadId main = step.step->thread;
  if (main && step.scope->PathAt(main, time) == edge.path) return main;
  ThreadId found;
  for (const ThreadId thread : step.scope->index().threads_by_tid()) {
    if (step.scope->PathAt(thread, time) != edge.path) continue;
    if (edge.path != Paths::kRoot) return thread;
    if (!found && !step.scope->index().sources().PiecesDuring(thread, {time, time}).empty()) found = thread;
  }
  return main ? main : found;
}

// The innermost frame that all the stacks have. None if there are no stacks.
SourceId SharedBy(const SourceIndex& index, const auto& stacks) {
  if (stacks.empty()) return {};
  return std::accumulate(stacks.begin(), stacks.end(), SourceId(stacks.front()),
                         [&index](SourceId a, SourceId b) { return index.Shared(a, b); });
}

auto StacksOf(const StackTimes::Times& times) { return times | std::views::keys | std::views::keys; }

// Whether one function has three quarters of the time that has a source.
bool MostlyInOneFunction(const StackTimes::Times& times, const SourceIndex& index) {
  std::map<std::pair<std::string_view, std::string_view>, Nanos> functions;
  Nanos total = 0;
  Nanos most = 0;
  for (const auto& [key, time] : times) {
    const SourceId source = index[key.first].source;
    if (!source) continue;
    total += time;
    most = std::max(most, functions[{index.LineOf(source).file, index.LineOf(source).function}] += time);
  }
  return 4 * most >= 3 * total;
}

}  // namespace

ScopeSources::ScopeSources(const Analysis& analysis, const Scope& scope)
    : analysis_(analysis), scope_(scope), trace_(scope.trace()), index_(scope.index().sources()) {
  if (trace_.callers.empty()) return;
  for (const Step& step : scope.steps()) JoinCallers(step);
  JoinRanges();
}

// Ranges of one name may be opened at several lines. They pair in order if each step has as many as the untimed one.
void ScopeSources::JoinRanges() {
  std::map<std::pair<const SourceId*, size_t>, std::vector<SpanId>> groups;
  for (const SpanId id : scope_.spans()) {
    const std::span<const SourceId> stacks = index_.Callers(CallerOf::kRange, trace_.names[trace_.spans[id].name]);
    if (!stacks.empty()) groups[{stacks.data(), stacks.size()}].push_back(id);
  }
  for (auto& [key, spans] : groups) {
    const std::span stacks(key.first, key.second);
    const SourceId shared = SharedBy(index_, stacks);
    const bool pairs = spans.size() == stacks.size() * scope_.steps().size();
    std::ranges::stable_sort(spans, {}, [this](SpanId id) { return trace_.spans[id].time.start; });
    for (size_t i = 0; i < spans.size(); ++i) ranges_[spans[i]] = pairs ? stacks[i % stacks.size()] : shared;
  }
}

void ScopeSources::JoinCallers(const Step& step) {
  const StepRows& rows = scope_.index().RowsOf(step);
  absl::flat_hash_map<CallId, CallerOf> directions;
  for (const size_t row : rows.ops) {
    const DeviceOp& op = trace_.ops[OpId(row)];
    if (op.direction == schema::CopyDirection::kHostToDevice) directions[op.call] = CallerOf::kUpload;
    if (op.direction == schema::CopyDirection::kDeviceToHost) directions[op.call] = CallerOf::kDownload;
  }
  std::map<const SourceId*, std::pair<std::span<const SourceId>, std::vector<CallId>>> groups;
  for (const size_t row : rows.calls) {
    const CallId id(row);
    const Call& call = trace_.calls[id];
    const std::optional<CallerOf> of = schema::CallerOfRole(call.role);
    if (!of || (call.correlation != kUnknown && trace_.CallWith(call.correlation) != id)) continue;
    const auto direction = directions.find(id);
    // The hooks know only their own ranges, so the program's are passed over.
    std::span<const SourceId> stacks;
    for (SpanId span = call.span;; span = trace_.spans[span].parent) {
      const std::string_view name = span ? trace_.names[trace_.spans[span].name] : "";
      if (direction != directions.end()) stacks = index_.Callers(direction->second, name);
      if (stacks.empty()) stacks = index_.Callers(*of, name);
      if (!stacks.empty() || !span || !index_.Callers(CallerOf::kRange, name).empty()) break;
    }
    if (stacks.empty()) continue;
    groups[stacks.data()].first = stacks;
    groups[stacks.data()].second.push_back(id);
  }
  for (const auto& [key, group] : groups) {
    const auto& [stacks, calls] = group;
    const SourceId shared = SharedBy(index_, stacks);
    for (size_t i = 0; i < calls.size(); ++i) joined_[calls[i]] = stacks.size() == calls.size() ? stacks[i] : shared;
  }
}

// None for a time that is too short to have been sampled.
StackTimes::Times ScopeSources::SamplesIn(ThreadId thread, Interval time) const {
  if (!index_.sampled() || time.length() < 2 * schema::kSamplePeriodNs) return {};
  StackTimes stacks;
  stacks.Add(trace_, index_, thread, time);
  return stacks.ByStack();
}

// The stack that fills most of the time.
SourceId ScopeSources::Sampled(ThreadId thread, Interval time) const {
  for (const auto& [key, length] : SamplesIn(thread, time)) {
    if (2 * length > time.length()) return key.first;
  }
  return {};
}

SourceId ScopeSources::Of(SpanId span) const {
  if (index_.empty() || !span) return {};
  const Span& own = trace_.spans[span];
  if (const SourceId stated = index_.StatedFor(span)) return stated;
  if (const SourceId frame = index_.FrameAt(own.thread, own.time.start)) return frame;
  if (const auto found = ranges_.find(span); found != ranges_.end()) return found->second;
  const StackTimes::Times times = SamplesIn(own.thread, own.time);
  return SharedBy(index_, StacksOf(times));
}

SourceId ScopeSources::Of(CallId call) const {
  if (index_.empty() || !call) return {};
  const Call& own = trace_.calls[call];
  if (const SourceId stated = index_.StatedFor(own.span)) return stated;
  if (const SourceId frame = index_.FrameAt(own.thread, own.time.start)) return frame;
  const auto found = joined_.find(call);
  if (const SourceId sampled = Sampled(own.thread, own.time)) return sampled;
  if (found != joined_.end()) return found->second;
  for (const std::string_view name : NamesAround(analysis_.paths(), scope_.PlaceOf(call).path)) {
    if (const std::optional<SourceId> shared = index_.SharedByOperators(name)) return *shared;
  }
  return {};
}

SourceId ScopeSources::Of(OpId op) const {
  if (index_.empty()) return {};
  if (const SourceId captured = index_.Of(trace_.ops[op].captured_in)) return captured;
  if (!trace_.operations.empty() && scope_.PlaceOf(op).path) {
    const OperatorWork* owner = analysis_.WorkOf(scope_).OwnerOf(op);
    if (owner != nullptr && owner->probed != nullptr && owner->probed->operation->stack)
      return index_.Of(owner->probed->operation->stack);
  }
  return Of(trace_.ops[op].call);
}

SourceId ScopeSources::Of(PathId path) const {
  if (index_.empty() || !path || path == Paths::kRoot) return {};
  if (longest_.empty()) {
    for (const SpanId id : scope_.spans()) {
      SpanId& longest = longest_[scope_.PlaceOf(id).path];
      if (!longest || trace_.spans[id].time.length() > trace_.spans[longest].time.length()) longest = id;
    }
  }
  const auto found = longest_.find(path);
  if (found == longest_.end()) return {};
  const auto [known, added] = of_paths_.try_emplace(path);
  if (added) known->second = Of(found->second);
  return known->second;
}

void SourceTally::Add(SourceId stack, Nanos time) {
  total_ += time;
  others_[{stack, ThreadState::kUnknown}] += time;
}

void SourceTally::Add(const StepGraph& step, const Edge& edge, Nanos length) {
  if (edge.cause != Cause::kHost || !edge.to) {
    const bool of_work = edge.op && (edge.cause == Cause::kWork || !edge.call);
    Add(of_work ? sources_.Of(edge.op) : sources_.Of(edge.call), length);
    return;
  }
  const Interval whole = step.graph.TimeOf(edge);
  const Interval time{std::max(whole.start, whole.end - length), whole.end};
  const ThreadId thread = ThreadOf(step, edge);
  const SpanId span = thread ? InnermostSpan(step.trace(), thread, time) : SpanId();
  const SourceId stated = sources_.index().StatedFor(span);
  if (stated || sources_.index().PiecesDuring(thread, time).empty()) {
    Add(stated ? stated : sources_.Of(edge.path), length);
    return;
  }
  total_ += length;
  by_span_[{sources_.Of(edge.path), ThreadState::kUnknown}] += length;
  on_host_.Add(step.trace(), sources_.index(), thread, time);
}

SourceTally::Times SourceTally::OnHost() const {
  const SourceIndex& index = sources_.index();
  if (index.sampled() && on_host_.covered() < kLeastSampled) return {};
  Times times = on_host_.ByStack();
  if (!on_host_.few_samples() || MostlyInOneFunction(times, index)) return times;
  // Two samples that disagree are no evidence for either, only for the callers that they share.
  const SourceId shared = SharedBy(index, StacksOf(times));
  return shared ? Times{{{shared, ThreadState::kUnknown}, on_host_.covered()}} : Times();
}

std::optional<SourceTally::Share> SourceTally::Best(const Times& on_host, LineId below) const {
  const SourceIndex& index = sources_.index();
  const Times* host = on_host.empty() ? &by_span_ : &on_host;
  std::map<LineId, Share> shares;
  for (const Times* times : {host, &others_}) {
    for (const auto& [key, time] : *times) {
      const SourceId source = key.first ? index[key.first].source : SourceId();
      if (!source || (below && index[source].line != below)) continue;
      const CodeOwner owner = below ? CodeOwner::kPackage : index.LineOf(source).owner;
      absl::flat_hash_set<LineId> seen;
      for (SourceId id = key.first; id != (below ? source : SourceId()); id = index[id].caller) {
        if (index.LineOf(id).owner != owner || !seen.insert(index[id].line).second) continue;
        Share& share = shares[index[id].line];
        share.time += time;
        share.on_host += times == &on_host ? time : 0;
        share.states[key.second] += time;
        if (!share.frame || index[id].depth > index[share.frame].depth) share.frame = id;
      }
    }
  }
  const auto best = std::ranges::max_element(shares, {}, [&](const auto& entry) {
    const Share& share = entry.second;
    const bool most = 2 * share.time >= total_;
    return std::tuple(most, most ? 0 : share.time, index[share.frame].depth, share.time, index.Describe(share.frame));
  });
  return best != shares.end() ? std::optional(best->second) : std::nullopt;
}

std::optional<Blame> SourceTally::Heaviest() const {
  constexpr Nanos kLeastOneIn = 5;
  const SourceIndex& index = sources_.index();
  const Times on_host = OnHost();
  const std::optional<Share> best = Best(on_host, {});
  if (!best || best->time == 0 || best->time * kLeastOneIn < total_) return std::nullopt;
  const std::optional<Share> within = Best(on_host, index[best->frame].line);
  const auto state = std::ranges::max_element(best->states, {}, [](const auto& entry) { return entry.second; });
  return Blame{index.Describe(best->frame),
               within && 2 * within->time >= total_ ? std::optional(index.Describe(within->frame)) : std::nullopt,
               static_cast<double>(best->time) / static_cast<double>(total_),
               2 * best->on_host > best->time,
               2 * state->second > best->time ? state->first : ThreadState::kUnknown,
               on_host_.few_samples()};
}

}  // namespace tracegraph
