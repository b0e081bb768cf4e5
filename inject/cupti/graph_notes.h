// Notes which ranges were open when each node of a CUDA graph was made, since a replay runs none of that code.
#pragma once

#include <cupti.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "inject/capture/budget.h"
#include "inject/capture/device_records.h"
#include "inject/cupti/library.h"
#include "inject/cupti/markers.h"

namespace tracegraph::inject::cupti {

class GraphNotes {
 public:
  // Instantiating a graph clones its nodes, and a kernel's record has the clone's id.
  static constexpr std::array<Callback, 2> kCallbacks = {
      {{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED},
       {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}}};

  GraphNotes(const Library& library, Budget& budget) : library_(library), budget_(budget) {}

  void OnNode(Callback callback, const CUpti_ResourceData& data);

  // Fills in `captured_in` for the kernels of `records`.
  void AddTo(DeviceRecords& records);

 private:
  const Library& library_;
  Budget& budget_;
  std::mutex mutex_;
  std::set<std::string> texts_;
  std::map<uint64_t, const std::string*> nodes_;
};

}  // namespace tracegraph::inject::cupti
