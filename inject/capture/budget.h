// The cap on the capture's memory, and counters of the data lost to that cap or to anything else. Safe on any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "schema/dump.h"

namespace tracegraph::inject {

class Budget {
 public:
  explicit Budget(int64_t bytes) : left_(bytes) {}

  bool Take(size_t bytes) {
    const auto wanted = static_cast<int64_t>(bytes);
    if (left_.fetch_sub(wanted, std::memory_order_relaxed) >= wanted) return true;
    Give(bytes);
    return false;
  }

  // Charges memory even past the cap, for data with a limit of its own. An NVTX handle is valid for ever, so it must
  // not be refused because the capture is full.
  void Charge(size_t bytes) { left_.fetch_sub(static_cast<int64_t>(bytes), std::memory_order_relaxed); }

  void Give(size_t bytes) { left_.fetch_add(static_cast<int64_t>(bytes), std::memory_order_relaxed); }

  int64_t left() const { return left_.load(std::memory_order_relaxed); }

  void CountLoss(schema::Loss loss, int64_t count = 1) {
    losses_[static_cast<size_t>(loss)].fetch_add(count, std::memory_order_relaxed);
  }

  // Returns the count since the last call, so that each seal holds its own segment's losses.
  int64_t TakeLosses(schema::Loss loss) {
    return losses_[static_cast<size_t>(loss)].exchange(0, std::memory_order_relaxed);
  }

 private:
  std::atomic<int64_t> left_;
  std::array<std::atomic<int64_t>, schema::kNamesOf<schema::Loss>.size()> losses_{};
};

}  // namespace tracegraph::inject
