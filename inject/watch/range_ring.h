// The most recent ranges, in a fixed amount of memory, for `--on-slow`. A thread writes to a ring of its own, and any
// thread may read it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/clock.h"

namespace tracegraph::inject {

struct RecentRange {
  Interval time;  // Its end is 0 while it is open.
  uint32_t tid = 0;
  uint32_t end_tid = 0;  // Only a start/end range has one.
  uint16_t domain = 0;
  std::string name;
};

struct RecentRanges {
  std::vector<RecentRange> ranges;
  bool overwritten = false;  // Some that were asked for are gone.
};

class RangeRing {
 public:
  // A push/pop range has the id 0. Neither call allocates, throws or sets errno.
  void Open(uint64_t id, uint32_t tid, uint16_t domain, std::string_view name, int64_t time) noexcept {
    // A thread's own ring has no other writer, and a reader looks at no range past the count.
    if (id != 0) lock_.lock();
    Add(id, tid, domain, name, time);
    if (id != 0) lock_.unlock();
  }

  // Ends the range with this id or, for 0, the innermost one of the domain.
  void Close(uint64_t id, uint32_t tid, uint16_t domain, int64_t time) noexcept;

  // Forgets the open ranges, for a thread that has ended.
  void CloseAll();

  // Adds the ranges that overlap `time`.
  void Read(Interval time, RecentRanges& out) const;

 private:
  static constexpr size_t kEntries = size_t{1} << 15U;
  static constexpr size_t kTextBytes = size_t{1} << 20U;
  static constexpr size_t kMostOpen = 256;
  static constexpr size_t kLongestName = 200;

  // Its owner takes it for each range, and a reader almost never, so a mutex would cost more than it saves.
  class SpinLock {
   public:
    void lock() noexcept {  // NOLINT(readability-identifier-naming)
      while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() noexcept { held_.store(false, std::memory_order_release); }  // NOLINT(readability-identifier-naming)

   private:
    std::atomic<bool> held_{false};
  };

  struct Entry {
    int64_t start;
    int64_t end;
    uint32_t text;  // A position in `text_`, counted modulo 2^32.
    uint32_t tid;
    uint32_t end_tid;
    uint16_t domain;
    uint16_t length;
  };
  struct OpenRange {
    uint64_t id;
    Entry entry;
    std::array<char, kLongestName> name;
  };

  void Add(uint64_t id, uint32_t tid, uint16_t domain, std::string_view name, int64_t time) noexcept {
    const size_t count = open_count_.load(std::memory_order_relaxed);
    if (count == kMostOpen) {
      too_deep_ += id == 0 ? 1 : 0;
      return;
    }
    OpenRange& range = open_[count];
    range.id = id;
    range.entry = {time, 0, 0, tid, 0, domain, static_cast<uint16_t>(name.copy(range.name.data(), kLongestName))};
    open_count_.store(count + 1, std::memory_order_release);
  }

  mutable SpinLock lock_;
  std::atomic<size_t> open_count_{0};
  size_t too_deep_ = 0;
  uint64_t written_ = 0;
  uint32_t text_written_ = 0;
  // Left uninitialised, so that a thread with few ranges touches few pages.
  std::array<OpenRange, kMostOpen> open_;
  std::array<Entry, kEntries> entries_;
  std::array<char, kTextBytes + kLongestName> text_;  // A name may run past the end instead of wrapping.
};

// The rings of a process. One that a thread gives back goes to the next new thread, and keeps its ranges.
class RangeRings {
 public:
  explicit RangeRings(Budget& budget) : budget_(budget), shared_(Take()) {}

  // Null once the rings have a quarter of the memory cap.
  RangeRing* Take();
  void GiveBack(RangeRing* ring);
  // For start/end ranges, which may end on any thread.
  RangeRing* shared() const { return shared_; }

  RecentRanges Read(Interval time);

 private:
  Budget& budget_;
  std::mutex mutex_;
  int64_t room_ = budget_.left() / 4;
  bool refused_ = false;
  std::vector<std::unique_ptr<RangeRing>> all_;
  std::vector<RangeRing*> free_;
  RangeRing* shared_;
};

}  // namespace tracegraph::inject
