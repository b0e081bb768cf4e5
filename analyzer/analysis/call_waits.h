// Works out which GPU work a call waited for, from its record where that says, and else from the times.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/analysis/polling.h"
#include "analyzer/analysis/stream_model.h"

namespace tracegraph {

class CallWaits {
 public:
  CallWaits(const Trace& trace, GraphWriter& writer, StreamModel& streams)
      : trace_(trace), writer_(writer), streams_(streams) {}

  // For a slow launch behind a deep queue: the work that made room for it. Ask before its own work is added.
  NodeId RoomFor(const Call& call);

  // For a sync, a free, a copy or a launch that blocks. `work` is the call's own.
  std::vector<NodeId> Of(const Call& call, const std::optional<StreamModel::Added>& work);

  // The work whose end stopped a polling loop, if there is any.
  NodeId Of(const Polling& loop);

 private:
  Nanos TimeOf(NodeId node) const { return writer_.TimeOf(node); }
  NodeId DoneBy(NodeId node, const Call& call);
  void AddCopyWaits(const Call& call, const StreamModel::Added& work, std::vector<NodeId>& awaited);
  void Infer(const Call& call, std::vector<NodeId>& awaited);

  const Trace& trace_;
  GraphWriter& writer_;
  StreamModel& streams_;
};

}  // namespace tracegraph
