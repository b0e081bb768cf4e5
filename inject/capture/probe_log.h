// The probes that are waiting to be written. There are far fewer probes than ranges, so one lock serves all threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/dump_file.h"

namespace tracegraph::inject {

struct Probe {
  int64_t time;
  uint32_t tid;
  std::string text;
};
using Probes = std::deque<Probe>;

void WriteProbes(RecordWriter& out, const Probes& probes);

// A lasting probe (see schema::IsLasting) goes into every dump, and any other into the current capture's.
class ProbeLog {
 public:
  explicit ProbeLog(Budget& budget) : budget_(budget), room_for_stacks_(budget.left() / kStacksOneIn) {}

  // A lasting probe is kept once, however often it is sent.
  void Add(std::string_view text, bool lasting);
  // For the library's own stacks. They get a small part of the budget, so that they never crowd out ranges and kernels.
  void AddIfRoom(std::string_view text, bool lasting);

  // The lasting probes, less the first `skipped`.
  Probes Lasting(size_t skipped);
  // Returns the others that were added since the last call.
  Probes TakeWaiting();

 private:
  static constexpr int64_t kStacksOneIn = 16;

  Budget& budget_;
  std::atomic<int64_t> room_for_stacks_;
  std::atomic<int64_t> waiting_stack_bytes_{0};
  std::mutex mutex_;
  Probes waiting_;
  Probes lasting_;
  std::unordered_set<std::string_view> lasting_texts_;
};

}  // namespace tracegraph::inject
