#include "analyzer/results/view/timeline.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analyzer/analysis/idle.h"
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/base/format.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

using Events = std::vector<DrawnEvent>;

constexpr size_t kDeepestTrack = 48;
constexpr size_t kLongestLabel = 400;
constexpr size_t kMostInDerivedRow = 50'000;

void Merge(Events& events, Nanos below) {
  const auto is_short = [below](const DrawnEvent& event) {
    return event.look == EventKind::kMerged || event.time.length() < below;
  };
  size_t kept = 0;
  for (const DrawnEvent& event : events) {
    DrawnEvent* last = kept > 0 ? &events[kept - 1] : nullptr;
    if (last != nullptr && is_short(*last) && is_short(event) && event.time.start - last->time.end < below) {
      *last = {.time = last->time.Hull(event.time),
               .look = EventKind::kMerged,
               .critical = last->critical || event.critical};
    } else {
      events[kept++] = event;
    }
  }
  events.resize(kept);
}

// Merges short events, doubling the threshold until at most `most` remain. Returns the threshold.
Nanos MergeToFit(std::span<DrawnRow> rows, size_t most) {
  const auto count = [rows] {
    size_t total = 0;
    for (const DrawnRow& row : rows) total += row.events.size();
    return total;
  };
  Nanos below = 0;
  while (count() > std::max(most, rows.size()) && below < 16 * kLargestTime) {
    below = std::max<Nanos>(2 * below, 250);
    for (DrawnRow& row : rows) Merge(row.events, below);
  }
  return below;
}

EventKind LookOf(const DeviceOp& op) {
  if (op.communication) return EventKind::kCommunication;
  return op.kind == OpKind::kCopy ? EventKind::kCopy : EventKind::kKernel;
}

class Builder {
 public:
  explicit Builder(const Analysis& analysis)
      : analysis_(analysis), paths_(analysis.paths()), critical_(analysis.selection().ranks.size()) {}

  Timeline Build(size_t most) && {
    AddCriticalPath();
    for (rank_ = 0; rank_ < analysis_.selection().ranks.size(); ++rank_) {
      offset_ = rank_ == 0 ? 0 : analysis_.job().placement().offset(rank_);
      labels_.clear();
      if (analysis_.selection().ranks[rank_].scope != nullptr) {
        timeline_.events += scope().spans().size() + scope().calls().size() + scope().ops().size();
        AddThreads();
        AddStreams();
        AddIdle();
      }
      AddCollectives();
    }
    timeline_.merged_below = MergeToFit(timeline_.rows, most);
    return std::move(timeline_);
  }

 private:
  struct Critical {
    absl::flat_hash_set<OpId> ops;
    absl::flat_hash_set<CallId> calls;
    absl::flat_hash_map<PathId, std::vector<Interval>> host;  // On the rank's own clock.
  };

  const Scope& scope() const { return *analysis_.selection().ranks[rank_].scope; }
  const Trace& trace() const { return scope().trace(); }
  Interval Placed(Interval time) const { return {time.start + offset_, time.end + offset_}; }
  NameId Text(std::string_view text) {
    return text.size() > kLongestLabel ? timeline_.names.Intern(Shorten(text, kLongestLabel))
                                       : timeline_.names.Intern(text);
  }
  NameId SpanLabel(PathId path) { return Text(path && path != Paths::kRoot ? paths_.Name(path) : kNoSpanName); }

  // A GPU operation's label and detail text.
  std::pair<NameId, NameId> NamesOf(const Trace& own, const DeviceOp& op) {
    if (op.kind != OpKind::kKernel) {
      const std::string words =
          absl::StrReplaceAll(OpName(own, op), {{"copy", "memcpy"}, {"fill", "memset"}, {"_", " "}});
      return {Text(words), op.bytes > 0 ? Text(FormatBytes(op.bytes)) : NameId()};
    }
    const auto [entry, added] = labels_.try_emplace({&own, op.name});
    if (!added) return entry->second;
    const std::string_view name = own.names[op.name];
    const std::string_view functor = schema::KernelFunctor(name);
    const std::string label =
        std::string(schema::ShortKernelName(name)) + (functor.empty() ? "" : fmt::format("<{}>", functor));
    return entry->second = {Text(label), label == name ? NameId() : Text(name)};
  }

  // Adds an event for what `edge` was waiting on, or extends the last event if it has the same label and path. Edges
  // must come latest first.
  void AddCause(Events& events, const Scope& of, const Edge& edge, Interval time, std::optional<EventKind> look) {
    const Trace& own = of.trace();
    DrawnEvent event{.time = time, .path = edge.path, .look = EventKind::kLatency};
    if (edge.cause == Cause::kWork) {
      event.label = NamesOf(own, own.ops[edge.op]).first;
      event.look = LookOf(own.ops[edge.op]);
      event.kernel_class = analysis_.WorkOf(of).Of(edge.op).kernel_class;
    } else if (edge.OnHost()) {
      event.label = SpanLabel(edge.path);
      event.detail = Text("on the CPU");
      event.look = EventKind::kSpan;
    } else {
      std::string words(edge.cause == Cause::kOtherRank ? "another rank, before its step" : schema::NameOf(edge.cause));
      std::ranges::replace(words, '_', ' ');
      event.label = Text(words);
      if (edge.cause == Cause::kOtherRank) event.look = EventKind::kWait;
    }
    event.look = look.value_or(event.look);
    event.critical = !look;
    if (!events.empty() && events.back().time.start == time.end && events.back().label == event.label &&
        events.back().path == event.path) {
      events.back().time.start = time.start;
    } else {
      events.push_back(event);
    }
  }

  void AddDerivedRow(std::optional<int64_t> rank, TrackKind kind, std::string track, Events events) {
    if (events.empty()) return;
    std::ranges::stable_sort(events, {}, [](const DrawnEvent& event) { return event.time.start; });
    timeline_.rows.push_back({rank, kind, std::move(track), std::move(events)});
    MergeToFit({&timeline_.rows.back(), 1}, kMostInDerivedRow);
  }

  void AddCriticalPath() {
    if (analysis_.model() == nullptr) return;
    const Outcome measured = analysis_.model()->After({}, NewOverlap::kFree);
    Events events;
    Interval left;
    for (const auto& [step, edge, length] : measured.path) {
      if (left.length() <= 0) left = {step->graph.window.start + step->offset, step->graph.window.end + step->offset};
      const Interval time{left.end - length, left.end};
      left.end = time.start;
      AddCause(events, *step->scope, *edge, time, std::nullopt);
      Critical& critical = critical_[static_cast<size_t>(step->scope - analysis_.selection().scopes.data())];
      if (edge->cause == Cause::kWork) critical.ops.insert(edge->op);
      if (edge->call) critical.calls.insert(edge->call);
      if (edge->OnHost()) critical.host[edge->path].push_back({time.start - step->offset, time.end - step->offset});
    }
    AddDerivedRow(std::nullopt, TrackKind::kCriticalPath, "critical path", std::move(events));
  }

  // Adds a track, with each event in a row below those still open. Calls `placed(index in events, row)` for each event.
  template <typename Placed>
  void AddTrack(TrackKind kind, const std::string& name, const Events& events, Placed placed) {
    std::vector<uint32_t> order(events.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&events](uint32_t i) { return std::pair(events[i].time.start, -events[i].time.end); });
    const size_t first = timeline_.rows.size();
    std::vector<Nanos> open;
    for (const uint32_t i : order) {
      while (!open.empty() && open.back() <= events[i].time.start) open.pop_back();
      // Reuse the first free row, or events that cross would go ever deeper.
      const auto free = std::ranges::find_if(open, [&](Nanos end) { return end <= events[i].time.start; });
      const auto depth = static_cast<size_t>(free - open.begin());
      if (depth == kDeepestTrack) {
        ++timeline_.too_deep;
        continue;
      }
      (free != open.end() ? *free : open.emplace_back()) = events[i].time.end;
      if (first + depth == timeline_.rows.size())
        timeline_.rows.push_back({analysis_.profiles()[rank_]->rank, kind, name});
      timeline_.rows[first + depth].events.push_back(events[i]);
      placed(i, first + depth);
    }
  }

  void AddThreads() {
    struct OfThread {
      Events events;
      std::vector<CallId> calls;  // In `events`, the calls come after the spans.
    };
    const auto key_of = [this](ThreadId id) {
      return std::tuple(id != scope().steps().front().thread, trace().threads[id].tid, id);
    };
    std::map<std::tuple<bool, int64_t, ThreadId>, OfThread> threads;
    absl::flat_hash_map<PathId, IntervalSet> critical;
    for (auto& [path, times] : critical_[rank_].host) critical.emplace(path, IntervalSet(std::move(times)));
    for (const SpanId id : scope().spans()) {
      const Span& span = trace().spans[id];
      const PathId path = scope().PlaceOf(id).path;
      const auto on_path = critical.find(path);
      threads[key_of(span.thread)].events.push_back(
          {.time = Placed(span.time),
           .label = SpanLabel(path),
           .path = path,
           .critical = on_path != critical.end() && on_path->second.LengthWithin(span.time) > 0});
    }
    for (const CallId id : scope().calls()) {
      const Call& call = trace().calls[id];
      OfThread& thread = threads[key_of(call.thread)];
      thread.events.push_back({Placed(call.time),
                               Text(trace().names[call.name]),
                               {},
                               scope().PlaceOf(id).path,
                               EventKind::kCall,
                               critical_[rank_].calls.contains(id)});
      thread.calls.push_back(id);
    }
    call_rows_.assign(trace().calls.size(), 0);
    for (const auto& [key, thread] : threads) {
      const Thread& named = trace().threads[std::get<ThreadId>(key)];
      const size_t spans = thread.events.size() - thread.calls.size();
      const std::string_view name = trace().names[named.name];
      AddTrack(TrackKind::kThread, fmt::format("{} {}", name.empty() ? "thread" : Shorten(name, 60), named.tid),
               thread.events, [&, &calls = thread.calls](size_t i, size_t row) {
                 if (i >= spans) call_rows_[calls[i - spans]] = static_cast<uint32_t>(row + 1);
               });
    }
  }

  void AddStreams() {
    std::map<std::pair<int64_t, int64_t>, Events> streams;
    for (const OpId id : scope().ops()) {
      const DeviceOp& op = trace().ops[id];
      if (!op.timed) continue;
      const auto [label, detail] = NamesOf(trace(), op);
      streams[{op.queue.device, op.queue.stream}].push_back(
          {Placed(op.time), label, detail, scope().PlaceOf(id).path, LookOf(op), critical_[rank_].ops.contains(id),
           op.call ? call_rows_[op.call] : 0, op.launched_at + offset_, analysis_.WorkOf(scope()).Of(id).kernel_class});
    }
    for (const auto& [key, events] : streams) {
      const auto stream = trace().streams.find(key.second);
      const bool named = stream != trace().streams.end() && !stream->second.name.empty();
      AddTrack(TrackKind::kStream,
               fmt::format("GPU {} {}", key.first,
                           named ? Shorten(stream->second.name, 60) : fmt::format("stream {}", key.second)),
               events, [](size_t, size_t) {});
    }
  }

  void AddIdle() {
    if (analysis_.model() == nullptr) return;
    std::map<int64_t, Events> devices;
    for (const StepGraph& step : analysis_.model()->ranks()[rank_]) {
      for (const IdlePiece& piece : OwnIdleTime(step))
        AddCause(devices[piece.device], scope(), *piece.owner, Placed(piece.time), EventKind::kIdle);
    }
    for (auto& [device, events] : devices)
      AddDerivedRow(trace().rank, TrackKind::kIdle, fmt::format("GPU {} idle, waits for", device), std::move(events));
  }

  void AddCollectives() {
    if (analysis_.selection().ranks.size() == 1) return;
    const Job& job = analysis_.job();
    Events events;
    for (const RankCollective& part : job.ranks()[rank_].parts) {
      const PartWait* wait = job.WaitOf(part);
      if (!part.path || wait == nullptr) continue;
      const Interval time = Placed(part.time);
      const NameId kind = Text(absl::StrReplaceAll(std::string(schema::NameOf(part.kind)), {{"_", "-"}}));
      const PathId path = paths_.Find(*part.path);
      if (wait->wait > 0)
        events.push_back({{time.start, time.start + wait->wait},
                          Text(fmt::format("waits for rank {}", job.ranks()[wait->last].rank)),
                          kind,
                          path,
                          EventKind::kWait});
      if (wait->wait < time.length())
        events.push_back(
            {{time.start + wait->wait, time.end}, kind, Text("transfer"), path, EventKind::kCommunication});
    }
    AddTrack(TrackKind::kCollectives, "collectives", events, [](size_t, size_t) {});
  }

  const Analysis& analysis_;
  const Paths& paths_;
  Timeline timeline_;
  std::vector<Critical> critical_;  // By rank.
  absl::flat_hash_map<std::pair<const Trace*, NameId>, std::pair<NameId, NameId>> labels_;

  size_t rank_ = 0;
  Nanos offset_ = 0;
  Column<Call, uint32_t> call_rows_;
};

}  // namespace

Timeline TimelineOf(const Analysis& analysis, size_t most) { return Builder(analysis).Build(most); }

}  // namespace tracegraph
