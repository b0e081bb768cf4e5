// Some of a graph's nodes, in order of time, so that a wait finds its work without a pass over every stream.
#pragma once

#include <absl/container/btree_set.h>

#include <iterator>
#include <utility>
#include <vector>

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// A node that is added twice is held twice.
class NodesByTime {
 public:
  void Add(Nanos time, NodeId node) { entries_.insert(entries_.end(), {time, node.index()}); }

  // Removes it once. Returns whether it was there.
  bool Remove(Nanos time, NodeId node) {
    const auto found = entries_.find({time, node.index()});
    if (found == entries_.end()) return false;
    entries_.erase(found);
    return true;
  }

  // Follows a node whose time has changed.
  void Move(NodeId node, Nanos from, Nanos to) {
    while (Remove(from, node)) Add(to, node);
  }

  NodeId LastBy(Nanos time) const {
    const auto later = After(time);
    return later == entries_.begin() ? NodeId() : NodeId(std::prev(later)->second);
  }

  // Those later than `after` and no later than `by`, each once.
  std::vector<NodeId> Between(Nanos after, Nanos by) const {
    std::vector<NodeId> nodes;
    for (auto entry = After(after); entry != entries_.end() && entry->first <= by; entry = entries_.upper_bound(*entry))
      nodes.emplace_back(entry->second);
    return nodes;
  }

  // Removes and returns those no later than `time`.
  std::vector<NodeId> TakeUpTo(Nanos time) {
    std::vector<NodeId> nodes = Between(-kLargestTime, time);
    entries_.erase(entries_.begin(), After(time));
    return nodes;
  }

 private:
  using Entries = absl::btree_multiset<std::pair<Nanos, size_t>>;

  Entries::const_iterator After(Nanos time) const { return entries_.lower_bound({time + 1, 0}); }

  Entries entries_;
};

}  // namespace tracegraph
