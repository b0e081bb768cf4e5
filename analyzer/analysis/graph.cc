#include "analyzer/analysis/graph.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analyzer/analysis/edge_lags.h"
#include "analyzer/base/sorting.h"
#include "analyzer/link/span_tree.h"

namespace tracegraph {
namespace {

using schema::ApiRole;

// Longer than any launch latency on an idle GPU. Work that starts this long after it was ready has waited for
// something.
constexpr Nanos kUnexplainedDelay = 20'000;

// After a long wait, work counts as starting just as other work ends if the gap is within 1/N of the wait.
constexpr Nanos kJustAfterOneIn = 10;
// The driver's queue holds up to about a thousand launches, and fewer with large parameters.
constexpr size_t kDeepQueue = 128;

constexpr size_t kSpareRows = 64;

// A moment at which a thread enters or leaves a span or a call.
struct Instant {
  Nanos time;
  ThreadId thread;
  CallId call;
  bool ends = false;
};

struct HostThread {
  NodeId last;
  CallId in_call;  // The outermost call that the thread is in.
};

struct StreamState {
  NodeId last_start;
  NodeId last_end;
  NodeId frontier;           // Reached when all work queued on the stream, and every event that it waits for, is done.
  std::vector<NodeId> ends;  // The end nodes of the stream's operations, in time order.
};

// Walks the CPU instants in time order. A launch adds its GPU work at once, and a wait can only refer to work launched
// before it, so nodes are added in topological order.
class GraphBuilder {
 public:
  GraphBuilder(const Scope& scope, const Step& step)
      : scope_(scope),
        index_(scope.index()),
        trace_(scope.trace()),
        step_(step),
        spans_(trace_),
        threads_(trace_.threads.size()),
        ops_(index_.RowsOf(step).ops) {}

  Graph Build() && {
    graph_.window = step_.window.value_or(step_.host);
    graph_.host_start = step_.host.start;
    start_ = AddNode(step_.host.start, {});
    for (HostThread& thread : threads_) thread.last = start_;
    AddEarlierWork();
    next_op_ = *ops_.begin();
    const Table<Instant> instants = Instants();
    graph_.nodes.reserve(instants.size() + (3 * ops_.size()) + kSpareRows);
    graph_.edges.reserve(instants.size() + (6 * ops_.size()) + kSpareRows);
    for (const Instant& instant : instants) Visit(instant);
    AddWorkUpTo(step_.owns.end, start_, {});

    graph_.host_end = step_.thread ? AddHostNode({step_.host.end, step_.thread, {}}, {}) : start_;
    ends_.push_back({graph_.host_end});
    AddNode(graph_.window.end, ends_);
    SetLags(graph_);
    return std::move(graph_);
  }

 private:
  Nanos TimeOf(NodeId node) const { return graph_.nodes[node].time; }

  PathId PathAt(ThreadId thread, Nanos time) { return scope_.PathIn(spans_.Innermost(thread, {time, time + 1})); }

  NodeId AddNode(Nanos time, std::initializer_list<Edge> edges) { return AddNode(time, std::span(edges)); }

  NodeId AddNode(Nanos time, std::span<const Edge> edges) {
    const auto first = static_cast<uint32_t>(graph_.edges.size());
    for (const Edge& edge : edges) {
      if (edge.from && TimeOf(edge.from) <= time) graph_.edges.push_back(edge);
      if (edge.from && TimeOf(edge.from) > time) ++graph_.backward_edges;
    }
    // A node after the window's start needs an incoming edge, or no path could reach it.
    if (graph_.edges.size() == first && start_ && time > graph_.window.start)
      graph_.edges.push_back({.from = start_, .cause = Cause::kUnrecorded});
    const std::span<Edge> added = std::span(graph_.edges).subspan(first);
    const NodeId node = graph_.nodes.Add({time, first, static_cast<uint32_t>(added.size())});
    for (Edge& edge : added) {
      edge.to = node;
      edge.lag = time - TimeOf(edge.from);
    }
    graph_.has_backlog |= added.empty() && time > graph_.host_start;
    if (added.size() == 1 && added[0].cause == Cause::kHost && added[0].from.index() + 1 == node.index())
      ExtendChain(node);
    return node;
  }

  void ExtendChain(NodeId node) {
    const auto row = static_cast<uint32_t>(node.index());
    if (graph_.chains.empty() || graph_.chains.back().first + graph_.chains.back().count != row)
      graph_.chains.push_back({.first = row});
    ++graph_.chains.back().count;
  }

  NodeId Join(NodeId a, NodeId b) {
    if (!a || !b || a == b) return a ? a : b;
    return AddNode(std::max(TimeOf(a), TimeOf(b)), {Edge{a}, Edge{b}});
  }

  void AddEarlierWork() {
    for (const auto& [key, end] : index_.BacklogEnds(step_)) {
      StreamState& stream = streams_[key];
      stream.last_end = stream.frontier = stream.ends.emplace_back(AddNode(end, {}));
    }
  }

  Table<Instant> Instants() const {
    Table<Instant> instants;
    const Interval host = step_.host;
    const auto add = [&](Interval time, ThreadId thread, CallId call) {
      if (time.start > host.end) return;
      if (time.start >= host.start) instants.Add({time.start, thread, call});
      if (time.end <= host.end || call) instants.Add({std::min(time.end, host.end), thread, call, true});
    };
    for (const ThreadId thread : trace_.threads.ids()) {
      const size_t end = FirstSpanFrom(trace_, thread, step_.owns.end);
      for (size_t row = FirstSpanFrom(trace_, thread, step_.owns.start); row < end; ++row)
        add(trace_.spans[SpanId(row)].time, thread, {});
      for (SpanId open = InnermostSpan(trace_, thread, {host.start - 1, host.start}); open;
           open = trace_.spans[open].parent) {
        add(trace_.spans[open].time, thread, {});
      }
    }
    for (const size_t row : index_.RowsOf(step_).calls) {
      const Call& call = trace_.calls[CallId(row)];
      add(call.time, call.thread, CallId(row));
    }
    // Calls are numbered by start, so at equal times a call that ends sorts before a call that begins.
    SortNearlySorted(instants, [this](const Instant& a, const Instant& b) {
      if (a.time != b.time) return a.time < b.time;
      return std::tuple(a.call, a.ends, trace_.threads[a.thread].tid) <
             std::tuple(b.call, b.ends, trace_.threads[b.thread].tid);
    });
    return instants;
  }

  // An idle helper thread, such as the autograd thread, waits for the step's thread to hand it work, and the step's
  // thread, if it does nothing meanwhile, waits for the helper. Neither wait is recorded, so both are inferred from a
  // thread having no events.
  NodeId AddHostNode(const Instant& instant, std::vector<Edge> edges) {
    HostThread& thread = threads_[instant.thread];
    const Nanos before = instant.time - 1;
    Edge own{.from = thread.last, .cause = thread.in_call ? Cause::kCall : Cause::kHost, .call = thread.in_call};
    own.path = thread.in_call ? scope_.PlaceOf(thread.in_call).path : PathAt(instant.thread, before);
    NodeId handed_from;
    if (!thread.in_call && instant.thread == step_.thread) {
      for (const ThreadId other : active_helpers_) {
        HostThread& helper = threads_[other];
        const bool resting = !helper.in_call && PathAt(other, instant.time) == Paths::kRoot;
        if (resting && TimeOf(helper.last) > TimeOf(handed_from ? handed_from : thread.last)) handed_from = helper.last;
      }
      active_helpers_.clear();
    } else if (!thread.in_call && own.path == Paths::kRoot && step_.thread && scope_.IsHelper(instant.thread)) {
      own.path = PathAt(step_.thread, before);
      if (const NodeId main = threads_[step_.thread].last; TimeOf(main) > TimeOf(thread.last)) handed_from = main;
    }
    if (handed_from) edges.push_back({std::exchange(own.from, handed_from)});
    if (!edges.empty()) edges.push_back(own);
    if (scope_.IsHelper(instant.thread) && std::ranges::count(active_helpers_, instant.thread) == 0)
      active_helpers_.push_back(instant.thread);
    return thread.last = edges.empty() ? AddNode(instant.time, {own}) : AddNode(instant.time, edges);
  }

  void Visit(const Instant& instant) {
    HostThread& thread = threads_[instant.thread];
    if (!instant.call) {
      if (TimeOf(thread.last) != instant.time) AddHostNode(instant, {});
      return;
    }
    if (instant.ends) {
      const auto waits = waits_.extract(instant.call);
      AddHostNode(instant, waits ? waits.mapped() : std::vector<Edge>());
      if (thread.in_call == instant.call) thread.in_call = {};
      return;
    }
    const NodeId node = AddHostNode(instant, {});
    if (!thread.in_call) thread.in_call = instant.call;
    WaitForRoom(instant.call);
    AddWorkUpTo(instant.time, node, instant.call);
    AddOrdering(instant.call);
  }

  // Adds the GPU work of `call`, and any earlier work that has no launch record. Operations are sorted by launch time.
  void AddWorkUpTo(Nanos time, NodeId launch, CallId call) {
    // A CUDA graph's internal dependencies are not recorded, so each node is assumed to wait for the previous one if
    // that ended before it started.
    NodeId graph_node_end;
    for (; next_op_ < *ops_.end(); ++next_op_) {
      const OpId id(next_op_);
      const DeviceOp& op = trace_.ops[id];
      if (op.launched_at > time || (op.call && call && op.call > call)) break;
      if (!op.timed) continue;
      const PathId path = scope_.PlaceOf(id).path;
      StreamState& stream = streams_[{op.queue.device, op.queue.stream}];
      const auto after = [&](NodeId node) {
        return Edge{.from = node, .cause = Cause::kStream, .path = path, .op = id};
      };
      std::vector<Edge> edges;
      if (op.call && op.call == call)
        edges.push_back({.from = launch, .cause = Cause::kLaunch, .path = path, .call = call, .op = id});
      // Kernels of one stream may overlap by design.
      const bool overlaps = stream.last_end && TimeOf(stream.last_end) > op.time.start;
      edges.push_back(after(overlaps ? stream.last_start : stream.frontier));
      if (graph_node_end && op.call && graph_node_end != stream.frontier && TimeOf(graph_node_end) <= op.time.start)
        edges.push_back(after(graph_node_end));
      edges.push_back(after(UnnamedWait(op, edges)));
      const NodeId earlier_end = overlaps ? stream.frontier : NodeId();
      stream.last_start = AddNode(op.time.start, edges);
      stream.last_end =
          AddNode(op.time.end, {{.from = stream.last_start, .cause = Cause::kWork, .path = path, .op = id}});
      stream.frontier = Join(earlier_end, stream.last_end);
      if (stream.ends.empty() || TimeOf(stream.ends.back()) <= op.time.end) stream.ends.push_back(stream.last_end);
      ends_.push_back({stream.last_end});
      if (op.call) graph_node_end = stream.last_end;
      if (op.call && op.call == call && Blocks(trace_.calls[call], op)) Wait(call, stream.last_end);
    }
  }

  // Many traces do not say which stream an event wait blocks, and none shows the default stream's implicit waits. So
  // work that starts late, just as earlier work on another stream ends, is assumed to have waited for that work.
  NodeId UnnamedWait(const DeviceOp& op, const std::vector<Edge>& known) const {
    Nanos ready = TimeOf(start_);
    for (const Edge& edge : known) ready = edge.from ? std::max(ready, TimeOf(edge.from)) : ready;
    const Nanos delay = op.time.start - ready;
    if (delay <= kUnexplainedDelay) return {};
    const NodeId latest = LastEndBy(op.time.start);
    return latest && op.time.start - TimeOf(latest) <= std::max(kUnexplainedDelay, delay / kJustAfterOneIn) ? latest
                                                                                                            : NodeId();
  }

  NodeId LastEndBy(Nanos time) const {
    NodeId latest;
    for (const auto& [key, stream] : streams_) {
      const auto after = std::ranges::upper_bound(stream.ends, time, {}, [this](NodeId end) { return TimeOf(end); });
      if (after != stream.ends.begin() && (!latest || TimeOf(after[-1]) > TimeOf(latest))) latest = after[-1];
    }
    return latest;
  }

  // A slow launch behind a deep queue was blocked on a full queue. It waited for the last GPU work to finish before the
  // call returned.
  void WaitForRoom(CallId id) {
    const Call& call = trace_.calls[id];
    if (!call.has_work || call.time.length() <= kUnexplainedDelay || next_op_ < kDeepQueue) return;
    const DeviceOp& ahead = trace_.ops[OpId(next_op_ - kDeepQueue)];
    if (!ahead.timed || ahead.time.end <= call.time.end) return;
    NodeId left = LastEndBy(call.time.end);
    if (const std::optional<Nanos> end =
            index_.LastBacklogEnd(step_, left ? TimeOf(left) : -kLargestTime, call.time.end))
      left = AddNode(*end, {});
    if (left && TimeOf(left) > call.time.start) Wait(id, left, Cause::kQueueFull);
  }

  // Whether the call waited for its memcpy. An async memcpy to or from pageable memory blocks too, which shows as the
  // memcpy ending before the call returns.
  static bool Blocks(const Call& call, const DeviceOp& op) {
    const bool pageable = op.source == schema::MemoryKind::kPageable || op.destination == schema::MemoryKind::kPageable;
    return op.kind == OpKind::kCopy && op.time.end <= call.time.end &&
           (call.role == ApiRole::kBlockingCopy || pageable);
  }

  void Wait(CallId call, NodeId on, Cause cause = Cause::kSync) {
    waits_[call].push_back({.from = on, .cause = cause, .path = scope_.PlaceOf(call).path, .call = call});
  }

  // Sync records name a stream but often no device. That is enough, since stream ids are unique across a process's
  // GPUs.
  StreamState* StreamWithId(const Queue& queue) {
    if (queue.stream == kUnknown) return nullptr;
    for (auto& [key, stream] : streams_) {
      if (key.second == queue.stream && (queue.device == kUnknown || key.first == queue.device)) return &stream;
    }
    const auto op =
        std::ranges::find_if(ops_, [&](size_t row) { return trace_.ops[OpId(row)].queue.stream == queue.stream; });
    return &streams_[{queue.device == kUnknown && op != ops_.end() ? trace_.ops[OpId(*op)].queue.device : queue.device,
                      queue.stream}];
  }

  // Adds a node for a CUDA event recorded before the step: the end of the work that was queued on its stream by then.
  void AddEarlierEvent(EventKey key) {
    const EventRecord* record = events_.contains(key) ? nullptr : index_.RecordBefore(step_, key);
    if (record == nullptr) return;
    const std::optional<Nanos> end = index_.BacklogEndAt(step_, *record);
    events_[key] = end ? AddNode(*end, {}) : NodeId();
  }

  void AddOrdering(CallId id) {
    const Call& call = trace_.calls[id];
    // All event nodes of a CUDA graph share the launch's correlation id, and are on the graph's internal streams.
    if (call.role == ApiRole::kGraphLaunch) return;
    const auto event_key = [](const auto& record) { return std::pair(record.event, record.event_sync); };
    if (const EventRecord* record = index_.EventRecordOf(call.correlation)) {
      const StreamState* stream = StreamWithId(record->queue);
      events_[event_key(*record)] = stream != nullptr ? stream->frontier : NodeId();
    }
    const Sync* sync = index_.SyncOf(call.correlation);
    StreamState* stream = sync != nullptr ? StreamWithId(sync->queue) : nullptr;
    if (sync != nullptr) AddEarlierEvent(event_key(*sync));
    const auto event = sync != nullptr ? events_.find(event_key(*sync)) : events_.end();
    if (call.role == ApiRole::kStreamWaitEvent) {
      if (stream != nullptr && event != events_.end()) stream->frontier = Join(stream->frontier, event->second);
      graph_.inferred_waits += sync == nullptr ? 1 : 0;
    } else if (call.role == ApiRole::kStreamSync && stream != nullptr) {
      Wait(id, stream->frontier);
    } else if (call.role == ApiRole::kEventSync && event != events_.end()) {
      Wait(id, event->second);
    } else if (schema::WaitsForDevice(call.role)) {
      graph_.inferred_waits += call.role == ApiRole::kDeviceSync ? 0 : 1;
      for (const auto& [key, each] : streams_) {
        if (each.frontier && TimeOf(each.frontier) <= call.time.end) Wait(id, each.frontier);
      }
    } else if (call.role == ApiRole::kFree) {  // A free waits for the GPU, unless it frees nothing.
      for (const auto& [key, each] : streams_) {
        if (each.frontier && call.time.Contains(TimeOf(each.frontier))) Wait(id, each.frontier);
      }
    }
  }

  const Scope& scope_;
  const StepIndex& index_;
  const Trace& trace_;
  const Step& step_;
  SpanCursor spans_;
  Graph graph_;
  NodeId start_;
  Column<Thread, HostThread> threads_;
  std::vector<ThreadId> active_helpers_;  // Helper threads that have added a node since the step's thread last did.
  RowRange ops_;
  size_t next_op_ = 0;
  std::map<StreamKey, StreamState> streams_;
  std::vector<Edge> ends_;
  absl::flat_hash_map<EventKey, NodeId> events_;  // Each CUDA event's stream frontier when it was last recorded.
  absl::flat_hash_map<CallId, std::vector<Edge>> waits_;  // The wait edges of the calls in progress.
};

}  // namespace

Graph BuildGraph(const Scope& scope, const Step& step) { return GraphBuilder(scope, step).Build(); }

}  // namespace tracegraph
