#include "inject/cupti/graph_notes.h"

#include "inject/capture/thread_ranges.h"

namespace tracegraph::inject::cupti {

void GraphNotes::OnNode(Callback callback, const CUpti_ResourceData& data) {
  constexpr size_t kBytesOfNode = 64;
  constexpr size_t kMostNodes = 500'000;  // A program may capture graphs for as long as it runs.
  const auto* graph = static_cast<const CUpti_GraphData*>(data.resourceDescriptor);
  const bool cloned = callback.id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
  uint64_t node = 0;
  uint64_t original = 0;
  if (graph == nullptr || library_.get_graph_node_id(graph->node, &node) != CUPTI_SUCCESS ||
      (cloned && library_.get_graph_node_id(graph->originalNode, &original) != CUPTI_SUCCESS))
    return;
  const ThreadRanges* ranges = ThreadRanges::Existing();
  std::string text = !cloned && ranges != nullptr ? ranges->OpenNames() : "";

  const std::scoped_lock lock(mutex_);
  nodes_.erase(node);
  const auto source = cloned ? nodes_.find(original) : nodes_.end();
  if ((source == nodes_.end() && text.empty()) || nodes_.size() >= kMostNodes ||
      !budget_.Take(kBytesOfNode + (texts_.contains(text) ? 0 : text.size())))
    return;
  nodes_[node] = cloned ? source->second : &*texts_.insert(std::move(text)).first;
}

void GraphNotes::AddTo(DeviceRecords& records) {
  const std::scoped_lock lock(mutex_);
  if (nodes_.empty()) return;
  for (const KernelRecord& kernel : records.kernels) {
    const auto found = kernel.work.graph != 0 ? nodes_.find(kernel.work.graph_node) : nodes_.end();
    if (found != nodes_.end()) records.captured_in.try_emplace(found->first, *found->second);
  }
}

}  // namespace tracegraph::inject::cupti
