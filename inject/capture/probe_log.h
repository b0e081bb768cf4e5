// The probes that are waiting to be written. There are far fewer probes than ranges, so one lock serves all threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "inject/capture/budget.h"
#include "inject/capture/dump_file.h"

namespace tracegraph::inject {

class ProbeLog {
 public:
  explicit ProbeLog(Budget& budget) : budget_(budget), room_for_stacks_(budget.left() / kStacksOneIn) {}

  // A lasting probe (see schema::IsLasting) is kept once, however often it is sent.
  void Add(std::string_view text, bool lasting);
  // For the library's own stacks. They get a small part of the budget, so that they never crowd out ranges and kernels.
  void AddIfRoom(std::string_view text, bool lasting);

  // Writes the probes added since the last call, and forgets them.
  void Write(RecordWriter& out);
  bool empty();

  // Prepares for a retake's dump, which gets the lasting probes again and none of the others.
  void StartAgain();

 private:
  struct Probe {
    int64_t time;
    uint32_t tid;
    std::string text;
  };

  static constexpr int64_t kStacksOneIn = 16;

  Budget& budget_;
  std::atomic<int64_t> room_for_stacks_;
  std::mutex mutex_;
  std::deque<Probe> waiting_;
  std::unordered_map<std::string, std::pair<int64_t, uint32_t>> lasting_;  // Each lasting probe's position and thread.
};

}  // namespace tracegraph::inject
