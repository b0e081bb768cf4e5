// Tells which launches should have left a device record. The library waits for those, and the analyzer reports the
// ones that never came.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/api_names.h"

namespace tracegraph::schema {

// Feed it every call, in order of start. A launch into a stream that is being captured into a graph runs nothing, and
// call records do not name their stream, so every launch during any capture is excused.
template <typename Handle>
class ExpectedLaunches {
 public:
  void Add(ApiRole role, bool succeeded, Handle handle) {
    if (role == ApiRole::kBeginCapture && succeeded) {
      ++open_captures_;
    } else if (role == ApiRole::kEndCapture) {
      if (open_captures_ == 0) launches_.clear();  // The capture began before the recording.
      if (open_captures_ > 0) --open_captures_;
    } else if (AlwaysRunsWork(role) && succeeded && open_captures_ == 0) {
      launches_.push_back(handle);
    }
  }

  const std::vector<Handle>& launches() const { return launches_; }

 private:
  std::vector<Handle> launches_;
  int64_t open_captures_ = 0;
};

}  // namespace tracegraph::schema
