#include "analyzer/analysis/graph.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "analyzer/analysis/call_waits.h"
#include "analyzer/analysis/graph_writer.h"
#include "analyzer/analysis/polling.h"
#include "analyzer/analysis/stream_model.h"
#include "analyzer/base/sorting.h"
#include "analyzer/link/span_tree.h"
#include "analyzer/link/windows.h"

namespace tracegraph {
namespace {

constexpr size_t kSpareRows = 64;
// A call that takes this long, and returns within kLockHandOver of another thread's wait, was blocked by that wait.
constexpr Nanos kLongCall = 500'000;
constexpr Nanos kLockHandOver = 200'000;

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
  // It has spans, syncs or work of the step's. A watchdog that only queries events has none, nor has a data loader's
  // thread that only uploads later batches.
  bool takes_part = false;
  bool active = false;  // It is a helper that has added a node since the step's thread last did.
  // Its last wait that blocked, and the work that it waited for.
  CallId blocked_in;
  NodeId blocked_on;
  std::optional<Nanos> polls_until;  // `in_call` is then the loop's first query.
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
        writer_(step),
        streams_(scope, step, writer_),
        call_waits_(trace_, writer_, streams_),
        polling_(FindPolling(trace_, index_.RowsOf(step).calls)),
        threads_(trace_.threads.size(), {writer_.start()}) {}

  Graph Build() && {
    const Table<Instant> instants = Instants();
    FindWhoTakesPart(instants);
    Graph& graph = writer_.graph();
    const size_t ops = index_.RowsOf(step_).ops.size();
    graph.nodes.reserve(instants.size() + (3 * ops) + kSpareRows);
    graph.edges.reserve(instants.size() + (6 * ops) + kSpareRows);
    for (const Instant& instant : instants) Visit(instant);
    streams_.AddWorkUpTo(step_.owns.end, last_host_node_, {});
    if (step_.thread) EndPolling(step_.thread);
    graph.host_end = step_.thread ? AddHostNode({step_.host.end, step_.thread, {}}, {}) : writer_.start();
    std::vector<Edge> ends = streams_.ends();
    ends.push_back({graph.host_end});
    writer_.AddNode(graph.window.end, ends);
    return std::move(writer_).Finish();
  }

 private:
  Nanos TimeOf(NodeId node) const { return writer_.TimeOf(node); }
  PathId PathAt(ThreadId thread, Nanos time) { return scope_.PathIn(spans_.Innermost(thread, {time, time + 1})); }

  Table<Instant> Instants() const {
    Table<Instant> instants;
    const Interval host = step_.host;
    const auto add = [&](Interval time, ThreadId thread, CallId call) {
      if (time.start > host.end) return;
      if (time.start >= host.start) instants.Add({time.start, thread, call});
      if (time.end <= host.end || call) instants.Add({std::min(time.end, host.end), thread, call, true});
    };
    for (const ThreadId thread : index_.ThreadsIn(step_)) {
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

  void FindWhoTakesPart(const Table<Instant>& instants) {
    // Beside a GPU, a thread that only has spans, such as a logger, is not waited for.
    Column<Thread, bool> calls_cuda(threads_.size(), trace_.calls.empty() || trace_.provenance.format == "jax");
    for (const size_t row : index_.RowsOf(step_).calls) calls_cuda[trace_.calls[CallId(row)].thread] = true;
    for (const Instant& instant : instants) {
      threads_[instant.thread].takes_part |= instant.call ? schema::WaitsForDevice(trace_.calls[instant.call].role)
                                                          : static_cast<bool>(calls_cuda[instant.thread]);
    }
    for (const bool prefetches : {true, false}) {
      for (const size_t row : index_.RowsOf(step_).ops) {
        const DeviceOp& op = trace_.ops[OpId(row)];
        if (op.call && IsPrefetch(trace_, step_, op) == prefetches)
          threads_[trace_.calls[op.call].thread].takes_part = !prefetches;
      }
    }
    if (step_.thread) threads_[step_.thread].takes_part = true;
  }

  // Edges from the helpers that have finished something since the step's thread was last seen. Returns the last of
  // them.
  NodeId AwaitHelpers(const Instant& instant, std::vector<Edge>& edges) {
    NodeId latest;
    for (const ThreadId other : std::exchange(active_helpers_, {})) {
      HostThread& helper = threads_[other];
      helper.active = false;
      if (helper.in_call || PathAt(other, instant.time) != Paths::kRoot ||
          TimeOf(helper.last) <= TimeOf(threads_[instant.thread].last))
        continue;
      const NodeId earlier =
          !latest || TimeOf(helper.last) > TimeOf(latest) ? std::exchange(latest, helper.last) : helper.last;
      if (earlier) edges.push_back({earlier});
    }
    return latest;
  }

  // An idle helper thread, such as the autograd thread, waits for the step's thread to hand it work, and the step's
  // thread, if it does nothing meanwhile, waits for its helpers. Neither wait is recorded, so both are inferred from a
  // thread having no events.
  NodeId AddHostNode(const Instant& instant, std::vector<Edge> edges) {
    HostThread& thread = threads_[instant.thread];
    const Nanos before = instant.time - 1;
    Edge own{.from = thread.last, .cause = thread.in_call ? Cause::kCall : Cause::kHost, .call = thread.in_call};
    own.path = thread.in_call ? scope_.PlaceOf(thread.in_call).path : PathAt(instant.thread, before);
    NodeId handed_from;
    if (!thread.in_call && instant.thread == step_.thread) {
      if (!active_helpers_.empty()) handed_from = AwaitHelpers(instant, edges);
    } else if (!thread.in_call && own.path == Paths::kRoot && step_.thread && scope_.IsHelper(instant.thread)) {
      own.path = PathAt(step_.thread, before);
      if (const NodeId main = threads_[step_.thread].last; TimeOf(main) > TimeOf(thread.last)) handed_from = main;
    }
    if (handed_from) edges.push_back({std::exchange(own.from, handed_from)});
    if (!edges.empty()) edges.push_back(own);
    if (thread.takes_part && scope_.IsHelper(instant.thread) && !std::exchange(thread.active, true))
      active_helpers_.push_back(instant.thread);
    return last_host_node_ = thread.last =
               edges.empty() ? writer_.AddNode(instant.time, {own}) : writer_.AddNode(instant.time, edges);
  }

  void Visit(const Instant& instant) {
    if (streams_.HasWorkWithoutLaunchBefore(instant.time)) streams_.AddWorkUpTo(instant.time - 1, last_host_node_, {});
    HostThread& thread = threads_[instant.thread];
    if (thread.polls_until) {
      if (instant.time < *thread.polls_until || (instant.time == *thread.polls_until && instant.ends)) return;
      EndPolling(instant.thread);
    }
    if (!instant.call) {
      if (TimeOf(thread.last) != instant.time) AddHostNode(instant, {});
    } else if (instant.ends) {
      EndCall(instant);
    } else {
      BeginCall(instant);
    }
  }

  void BeginCall(const Instant& instant) {
    const Call& call = trace_.calls[instant.call];
    HostThread& thread = threads_[instant.thread];
    const NodeId node = AddHostNode(instant, {});
    if (!thread.in_call) thread.in_call = instant.call;
    Wait(instant.call, call_waits_.RoomFor(call), Cause::kQueueFull);
    const std::optional<StreamModel::Added> work = streams_.AddWorkUpTo(instant.time, node, instant.call);
    streams_.AddOrdering(call);
    for (const NodeId awaited : call_waits_.Of(call, work)) Wait(instant.call, awaited, Cause::kSync);
    if (call.role == schema::ApiRole::kQuery && thread.takes_part && thread.in_call == instant.call)
      BeginPolling(instant);
  }

  void EndCall(const Instant& instant) {
    HostThread& thread = threads_[instant.thread];
    const Interval time = trace_.calls[instant.call].time;
    if (time.length() >= kLongCall && thread.blocked_in != instant.call)
      Wait(instant.call, BlockerOf(instant.thread, time), Cause::kSync);
    const auto waits = waits_.extract(instant.call);
    AddHostNode(instant, waits ? waits.mapped() : std::vector<Edge>());
    if (thread.in_call == instant.call) thread.in_call = {};
  }

  // A thread that is blocked in the driver can hold a lock that another thread's call needs.
  NodeId BlockerOf(ThreadId thread, Interval call) const {
    for (auto other = blocked_until_.lower_bound({call.end - kLockHandOver, ThreadId(0)});
         other != blocked_until_.end() && other->first <= call.end + kLockHandOver; ++other) {
      const NodeId awaited = threads_[other->second].blocked_on;
      if (other->second != thread && TimeOf(awaited) > call.start && TimeOf(awaited) <= call.end) return awaited;
    }
    return {};
  }

  // The whole loop stands in the graph as one call that waits.
  void BeginPolling(const Instant& instant) {
    const auto loop = polling_.find(instant.call);
    const NodeId awaited = loop != polling_.end() ? call_waits_.Of(loop->second) : NodeId();
    if (!awaited || TimeOf(awaited) > step_.host.end) return;
    Wait(instant.call, awaited, Cause::kSync);
    threads_[instant.thread].polls_until =
        std::min(std::max(TimeOf(awaited), trace_.calls[loop->second.last].time.end), step_.host.end);
  }

  void EndPolling(ThreadId id) {
    HostThread& thread = threads_[id];
    if (const std::optional<Nanos> end = std::exchange(thread.polls_until, std::nullopt))
      EndCall({*end, id, thread.in_call, true});
  }

  void Wait(CallId id, NodeId on, Cause cause) {
    if (!on) return;
    waits_[id].push_back({.from = on, .cause = cause, .path = scope_.PlaceOf(id).path, .call = id});
    const Call& call = trace_.calls[id];
    HostThread& thread = threads_[call.thread];
    if (TimeOf(on) <= call.time.start || (thread.blocked_in == id && TimeOf(on) <= TimeOf(thread.blocked_on))) return;
    if (thread.blocked_in) blocked_until_.erase({trace_.calls[thread.blocked_in].time.end, call.thread});
    blocked_until_.emplace(call.time.end, call.thread);
    thread.blocked_in = id;
    thread.blocked_on = on;
  }

  const Scope& scope_;
  const StepIndex& index_;
  const Trace& trace_;
  const Step& step_;
  SpanCursor spans_;
  GraphWriter writer_;
  StreamModel streams_;
  CallWaits call_waits_;
  const absl::flat_hash_map<CallId, Polling> polling_;
  Column<Thread, HostThread> threads_;
  std::vector<ThreadId> active_helpers_;
  absl::btree_set<std::pair<Nanos, ThreadId>> blocked_until_;  // The end of each thread's `blocked_in`.
  NodeId last_host_node_;                                      // On any thread.
  absl::flat_hash_map<CallId, std::vector<Edge>> waits_;       // The wait edges of the calls in progress.
};

}  // namespace

Graph BuildGraph(const Scope& scope, const Step& step) { return GraphBuilder(scope, step).Build(); }

}  // namespace tracegraph
