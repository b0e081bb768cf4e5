// The GPU's side of a step's graph: its streams and events, and what each piece of work waited for.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <vector>

#include "analyzer/analysis/graph_writer.h"
#include "analyzer/analysis/nodes_by_time.h"

namespace tracegraph {

class StreamModel {
 public:
  struct StreamState {
    Queue queue;
    schema::StreamType type{};
    NodeId last_start;
    NodeId last_end;
    NodeId frontier;      // Reached when all work queued on the stream, and every event that it waits for, is done.
    NodeId seen_default;  // For a blocking stream: the default stream's frontier when it last waited for that.
    bool ahead_of_default = false;  // It has been given work since the default stream last waited for it.
  };

  // An operation that was just added.
  struct Added {
    OpId op;
    NodeId queued_behind;  // The frontier of its stream before it.
    NodeId end;
  };

  StreamModel(const Scope& scope, const Step& step, GraphWriter& writer);

  // Adds the work of `call`, which starts at `launch`, and any earlier work that has no launch record. Returns the last
  // of the call's own.
  std::optional<Added> AddWorkUpTo(Nanos time, NodeId launch, CallId call);

  // Whether the next work to be added has no launch record, and is taken to be launched before `time`.
  bool HasWorkWithoutLaunchBefore(Nanos time) const;
  // Follows a call that records an event, or that makes a stream wait for one.
  void AddOrdering(const Call& call);

  // What a sync's record says that it waits for: nothing if it does not say, and no node if that was done long ago.
  std::optional<NodeId> NamedTarget(const Call& call);

  // The last end of any work up to `time`, the step's backlog included, if that is later than `after`.
  NodeId LastEndWithin(Nanos after, Nanos time);

  // Whether at least `depth` operations were still queued at `time`.
  bool IsQueueDeeperThan(size_t depth, Nanos time) const;

  // The frontier of each stream.
  const NodesByTime& frontiers() const { return frontiers_; }

  // What a call that returns at `time` waits for, if it waits for every stream that is done by then.
  std::vector<NodeId> AllDoneBy(Nanos time);

  // As GraphWriter's.
  void PullBack(NodeId node, Nanos time);

  // Edges from all the work that the step is not over without.
  const std::vector<Edge>& ends() const { return ends_; }

 private:
  Nanos TimeOf(NodeId node) const { return writer_.TimeOf(node); }
  StreamState& StreamAt(const Queue& queue);
  StreamState* StreamWithId(const Queue& queue);
  Added AddOp(OpId id, NodeId launch, CallId call);
  void FollowDefaultStream(StreamState& stream, Nanos by);
  void JoinGraphStreams();
  NodeId UnnamedWait(const DeviceOp& op, Nanos start, const std::vector<Edge>& known) const;
  void SetFrontier(StreamState& stream, NodeId node);
  void SetLastEnd(StreamState& stream, NodeId node);
  std::optional<NodeId> EventOf(const Sync& sync);

  const Scope& scope_;
  const StepIndex& index_;
  const Trace& trace_;
  const Step& step_;
  GraphWriter& writer_;
  RowRange ops_;
  size_t next_op_ = 0;
  std::map<StreamKey, StreamState> streams_;
  absl::flat_hash_map<int64_t, int64_t> device_of_stream_;
  std::vector<StreamState*> default_streams_;
  std::vector<StreamState*> ahead_of_default_;
  std::vector<Edge> ends_;
  NodesByTime work_ends_;
  NodesByTime frontiers_;
  NodesByTime not_awaited_;                       // The frontiers that AllDoneBy has not yet returned.
  NodesByTime awaited_;                           // Each is reached when all that AllDoneBy had returned by then is.
  absl::flat_hash_map<EventKey, NodeId> events_;  // Each CUDA event's stream frontier when it was last recorded.
  // Of the call whose work is being added, which has several operations if it launches a graph.
  std::multimap<Nanos, NodeId> ends_of_call_;
  std::vector<StreamState*> streams_of_call_;
};

}  // namespace tracegraph
