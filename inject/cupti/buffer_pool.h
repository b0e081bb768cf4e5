// The buffers that CUPTI fills. CUPTI holds several at once, each with its own memory, and returns them in any order.
// Safe on any thread, and calls nothing while locked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "inject/capture/budget.h"

namespace tracegraph::inject::cupti {

class BufferPool {
 public:
  enum class Origin : uint8_t { kOurs, kScratch, kForeign };

  explicit BufferPool(Budget& budget) : budget_(budget) {}

  // Allocates a few buffers ahead, so that a launch in the timed step does not pay for their page faults. Undoes Close.
  void Open();

  // CUPTI before 12.9 crashes on a null buffer, so past the cap it gets a small scratch one, whose records are only
  // counted.
  std::span<uint8_t> Lend();
  Origin OriginOf(const uint8_t* buffer) const;
  void TakeBack(const uint8_t* buffer);

  // How many of the buffers lent up to `time` CUPTI still holds.
  size_t OutSince(int64_t time) const;

  // Frees the idle buffers, and each buffer that is returned afterwards.
  void Close();

 private:
  struct Loan {
    std::span<uint8_t> memory;
    int64_t time;
  };

  void Free(std::span<uint8_t> memory);

  Budget& budget_;
  mutable std::mutex mutex_;
  std::map<const uint8_t*, Loan> out_;
  std::vector<std::span<uint8_t>> idle_;
  bool closed_ = false;
};

}  // namespace tracegraph::inject::cupti
