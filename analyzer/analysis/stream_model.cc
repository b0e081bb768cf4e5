#include "analyzer/analysis/stream_model.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "analyzer/link/windows.h"

namespace tracegraph {
namespace {

using schema::StreamType;

// After a long wait, work counts as starting just as other work ends if the gap is within 1/N of the wait.
constexpr Nanos kJustAfterOneIn = 10;

bool ShareAContext(const Queue& a, const Queue& b) {
  const auto agree = [](int64_t x, int64_t y) { return x == kUnknown || y == kUnknown || x == y; };
  return agree(a.device, b.device) && agree(a.context, b.context);
}

}  // namespace

StreamModel::StreamModel(const Scope& scope, const Step& step, GraphWriter& writer)
    : scope_(scope),
      index_(scope.index()),
      trace_(scope.trace()),
      step_(step),
      writer_(writer),
      ops_(index_.RowsOf(step).ops),
      next_op_(*ops_.begin()) {
  const auto add_backlog = [this](const Queue& queue, Nanos end) {
    StreamState& stream = StreamAt(queue);
    SetLastEnd(stream, writer_.AddNode(end, {}));
    SetFrontier(stream, stream.last_end);
    if (stream.type == StreamType::kBlocking && !std::exchange(stream.ahead_of_default, true))
      ahead_of_default_.push_back(&stream);
  };
  for (const auto& [key, end] : index_.BacklogEnds(step)) {
    device_of_stream_.try_emplace(key.second, key.first);
    add_backlog({key.first, kUnknown, key.second}, end);
  }
  const Nanos window_start = writer.graph().window.start;
  for (const size_t row : ops_) {
    const DeviceOp& op = trace_.ops[OpId(row)];
    device_of_stream_.try_emplace(op.queue.stream, op.queue.device);
    if (step.behind_missing_work && op.time.start == window_start && streams_.empty())
      add_backlog(op.queue, window_start);
  }
}

StreamModel::StreamState& StreamModel::StreamAt(const Queue& queue) {
  const auto [entry, added] = streams_.try_emplace({queue.device, queue.stream}, StreamState{queue});
  StreamState& stream = entry->second;
  if (stream.queue.context == kUnknown) stream.queue.context = queue.context;
  if (const auto known = added ? trace_.streams.find(queue.stream) : trace_.streams.end();
      known != trace_.streams.end()) {
    stream.type = known->second.type;
    if (stream.type == StreamType::kNull) default_streams_.push_back(&stream);
  }
  return stream;
}

// Records of syncs name a stream, and often no device or the wrong one. CUDA's stream ids are unique in the process.
StreamModel::StreamState* StreamModel::StreamWithId(const Queue& queue) {
  if (queue.stream == kUnknown) return nullptr;
  const auto [device, added] = device_of_stream_.try_emplace(queue.stream, queue.device);
  return &StreamAt(
      {streams_.contains({queue.device, queue.stream}) ? queue.device : device->second, queue.context, queue.stream});
}

// Whatever is put on the legacy default stream waits for all the blocking streams of its context, and they wait for
// it. Nothing that ends after `by` can have been waited for.
void StreamModel::FollowDefaultStream(StreamState& stream, Nanos by) {
  if (stream.type == StreamType::kBlocking) {
    for (const StreamState* other : default_streams_) {
      if (!other->frontier || other->frontier == stream.seen_default || !ShareAContext(other->queue, stream.queue) ||
          TimeOf(other->frontier) > by)
        continue;
      stream.seen_default = other->frontier;
      SetFrontier(stream, writer_.Join(stream.frontier, other->frontier));
    }
    if (!std::exchange(stream.ahead_of_default, true)) ahead_of_default_.push_back(&stream);
  } else if (stream.type == StreamType::kNull) {
    std::erase_if(ahead_of_default_, [&](StreamState* other) {
      if (!ShareAContext(other->queue, stream.queue)) return false;
      if (other->frontier && TimeOf(other->frontier) <= by)
        SetFrontier(stream, writer_.Join(stream.frontier, other->frontier));
      other->ahead_of_default = false;
      return true;
    });
  }
}

std::optional<StreamModel::Added> StreamModel::AddWorkUpTo(Nanos time, NodeId launch, CallId call) {
  std::optional<Added> last;
  for (; next_op_ < *ops_.end(); ++next_op_) {
    const DeviceOp& op = trace_.ops[OpId(next_op_)];
    if (op.launched_at > time || (op.call && call && op.call > call)) break;
    if (!op.timed) continue;
    const Added added = AddOp(OpId(next_op_), launch, call);
    if (op.call && op.call == call) last = added;
  }
  JoinGraphStreams();
  return last;
}

StreamModel::Added StreamModel::AddOp(OpId id, NodeId launch, CallId call) {
  const DeviceOp& op = trace_.ops[id];
  const PathId path = scope_.PlaceOf(id).path;
  const bool of_call = op.call && op.call == call;
  const bool in_graph = of_call && trace_.calls[call].role == schema::ApiRole::kGraphLaunch;
  StreamState& stream = StreamAt(op.queue);
  // A graph's internal streams are no streams of the program's.
  if (!in_graph || ends_of_call_.empty()) FollowDefaultStream(stream, op.time.start);
  const NodeId queued_behind = stream.frontier;

  // Under programmatic dependent launch a kernel starts before the one ahead of it ends, and then waits for that. Its
  // own part begins there. One that also ends first did not wait.
  const Nanos ahead_ends = stream.last_end ? TimeOf(stream.last_end) : op.time.start;
  const bool independent = ahead_ends > op.time.start && ahead_ends >= op.time.end;
  const Nanos start = independent ? op.time.start : std::max(op.time.start, ahead_ends);
  const bool frontier_is_later = stream.frontier && TimeOf(stream.frontier) > start;

  const auto after = [&](NodeId node) { return Edge{.from = node, .cause = Cause::kStream, .path = path, .op = id}; };
  std::vector<Edge> edges;
  if (of_call) edges.push_back({.from = launch, .cause = Cause::kLaunch, .path = path, .call = call, .op = id});
  // Work without an id was started by the host at some time before it ran, and not by the work ahead of it.
  if (op.correlation == kUnknown && !trace_.calls.empty())
    edges.push_back({.from = launch, .cause = Cause::kUnrecorded, .path = path, .op = id});
  if (independent) edges.push_back(after(stream.last_start));
  if (!independent) edges.push_back(after(frontier_is_later ? stream.last_end : stream.frontier));
  // A graph's own dependencies are not recorded. A node is taken to wait for the last of the others to end before it.
  if (const auto later = ends_of_call_.upper_bound(start);
      of_call && later != ends_of_call_.begin() && std::prev(later)->second != edges.back().from)
    edges.push_back(after(std::prev(later)->second));
  edges.push_back(after(UnnamedWait(op, start, edges)));

  const NodeId begun = writer_.AddNode(start, edges);
  const NodeId end = writer_.AddNode(op.time.end, {{.from = begun, .cause = Cause::kWork, .path = path, .op = id}});
  SetFrontier(stream, writer_.Join(independent ? stream.frontier : NodeId(), end));
  if (!independent) {
    stream.last_start = begun;
    SetLastEnd(stream, end);
  }
  if (!IsPrefetch(trace_, step_, op) || op.time.end >= writer_.graph().window.end) ends_.push_back({end});
  if (of_call) {
    ends_of_call_.emplace(op.time.end, end);
    if (in_graph) streams_of_call_.push_back(&stream);
  }
  return {id, queued_behind, end};
}

// CUPTI reports a graph's nodes on whichever internal streams ran them. What follows the graph on any of those streams,
// or waits for one, waits for the whole graph.
void StreamModel::JoinGraphStreams() {
  if (ends_of_call_.empty()) return;
  ends_of_call_.clear();
  std::ranges::sort(streams_of_call_, {}, &StreamState::queue);
  streams_of_call_.erase(std::ranges::unique(streams_of_call_).begin(), streams_of_call_.end());
  NodeId all;
  for (const StreamState* stream : streams_of_call_) all = writer_.Join(all, stream->frontier);
  for (StreamState* stream : streams_of_call_) SetFrontier(*stream, all);
  streams_of_call_.clear();
}

// Many traces do not say which stream an event wait blocks, or which streams are blocking. So work that starts late,
// just as earlier work on another stream ends, is assumed to have waited for that work.
NodeId StreamModel::UnnamedWait(const DeviceOp& op, Nanos start, const std::vector<Edge>& known) const {
  Nanos ready = TimeOf(writer_.start());
  for (const Edge& edge : known)
    ready = edge.from && TimeOf(edge.from) <= start ? std::max(ready, TimeOf(edge.from)) : ready;
  const Nanos delay = op.time.start - ready;
  if (delay <= kUnexplainedDelay) return {};
  const NodeId latest = work_ends_.LastBy(op.time.start);
  return latest && op.time.start - TimeOf(latest) <= std::max(kUnexplainedDelay, delay / kJustAfterOneIn) ? latest
                                                                                                          : NodeId();
}

void StreamModel::SetFrontier(StreamState& stream, NodeId node) {
  if (node == stream.frontier) return;
  for (NodesByTime* nodes : {&frontiers_, &not_awaited_}) {
    if (stream.frontier) nodes->Remove(TimeOf(stream.frontier), stream.frontier);
    nodes->Add(TimeOf(node), node);
  }
  stream.frontier = node;
}

void StreamModel::SetLastEnd(StreamState& stream, NodeId node) {
  stream.last_end = node;
  work_ends_.Add(TimeOf(node), node);
}

// One node stands for the streams that have had no work since an earlier such call. The call must still wait for them,
// since a fix may remove the earlier one.
std::vector<NodeId> StreamModel::AllDoneBy(Nanos time) {
  std::vector<NodeId> done = not_awaited_.TakeUpTo(time);
  const NodeId earlier = awaited_.LastBy(time);
  if (!done.empty()) {
    NodeId all = awaited_.LastBy(kLargestTime);
    for (const NodeId node : done) all = writer_.Join(all, node);
    awaited_.Add(TimeOf(all), all);
  }
  if (earlier && done.size() < streams_.size()) done.push_back(earlier);
  return done;
}

void StreamModel::PullBack(NodeId node, Nanos time) {
  for (const auto& [moved, from] : writer_.PullBack(node, time)) {
    for (NodesByTime* nodes : {&work_ends_, &frontiers_, &not_awaited_, &awaited_}) nodes->Move(moved, from, time);
  }
}

NodeId StreamModel::LastEndWithin(Nanos after, Nanos time) {
  NodeId latest = work_ends_.LastBy(time);
  if (latest && TimeOf(latest) <= after) latest = {};
  const std::optional<Nanos> earlier = index_.LastBacklogEnd(step_, latest ? TimeOf(latest) : after, time);
  return earlier ? writer_.AddNode(*earlier, {}) : latest;
}

bool StreamModel::HasWorkWithoutLaunchBefore(Nanos time) const {
  return next_op_ < *ops_.end() && !trace_.ops[OpId(next_op_)].call && trace_.ops[OpId(next_op_)].launched_at < time;
}

bool StreamModel::IsQueueDeeperThan(size_t depth, Nanos time) const {
  if (next_op_ < depth) return false;
  const DeviceOp& ahead = trace_.ops[OpId(next_op_ - depth)];
  return ahead.timed && ahead.time.end > time;
}

// An event that was recorded before the step stands for the work that was queued on its stream by then.
std::optional<NodeId> StreamModel::EventOf(const Sync& sync) {
  const EventKey key{sync.event, sync.event_sync};
  if (const auto known = events_.find(key); known != events_.end()) return known->second;
  const EventRecord* record = index_.RecordBefore(step_, key);
  if (record == nullptr) return std::nullopt;
  const std::optional<Nanos> end = index_.BacklogEndAt(step_, *record);
  return events_[key] = end ? writer_.AddNode(*end, {}) : NodeId();
}

void StreamModel::AddOrdering(const Call& call) {
  // All event nodes of a CUDA graph share the launch's correlation id, and are on the graph's internal streams.
  if (call.role == schema::ApiRole::kGraphLaunch) return;
  if (const EventRecord* record = index_.EventRecordOf(call.correlation)) {
    StreamState* stream = StreamWithId(record->queue);
    if (stream != nullptr) FollowDefaultStream(*stream, kLargestTime);
    events_[{record->event, record->event_sync}] = stream != nullptr ? stream->frontier : NodeId();
  }
  if (call.role != schema::ApiRole::kStreamWaitEvent) return;
  const Sync* sync = index_.SyncOf(call.correlation);
  writer_.graph().inferred_waits += sync == nullptr ? 1 : 0;
  StreamState* stream = sync != nullptr ? StreamWithId(sync->queue) : nullptr;
  if (stream != nullptr) SetFrontier(*stream, writer_.Join(stream->frontier, EventOf(*sync).value_or(NodeId())));
}

std::optional<NodeId> StreamModel::NamedTarget(const Call& call) {
  const Sync* sync = index_.SyncOf(call.correlation);
  if (sync == nullptr) return std::nullopt;
  if (call.role == schema::ApiRole::kEventSync) return EventOf(*sync);
  StreamState* stream = call.role == schema::ApiRole::kStreamSync ? StreamWithId(sync->queue) : nullptr;
  if (stream == nullptr) return std::nullopt;
  if (stream->type == StreamType::kNull) FollowDefaultStream(*stream, call.time.end);
  return stream->frontier;
}

}  // namespace tracegraph
