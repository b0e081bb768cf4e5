// The one clock of a dump. It starts as CLOCK_REALTIME, which is CUPTI's default, and follows CUPTI if that turns out
// to use another. Spans and launches then come from the same source, so no conversion can move a launch out of its
// range.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <deque>
#include <string_view>

namespace tracegraph::inject {

struct Interval {
  int64_t start = 0;
  int64_t end = 0;

  bool Contains(int64_t time) const { return start <= time && time < end; }
};

inline int64_t ReadClock(clockid_t id) {
  timespec now{};
  clock_gettime(id, &now);
  return (int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

class Clock {
 public:
  struct Source {
    clockid_t id;
    std::string_view name;
    int64_t offset;         // Keeps times continuous across a switch of source.
    int64_t vendor_offset;  // Add this to a CUPTI time to get the dump's time.
  };

  static int64_t Now() {
    const Source* source = current.load(std::memory_order_acquire);
    return ReadClock(source->id) + source->offset;
  }

  static const Source& source() { return *current.load(std::memory_order_acquire); }

  // Whether `read_vendor_clock` still agrees with the dump's clock.
  template <typename Read>
  static bool Follows(Read read_vendor_clock) {
    constexpr int64_t kToleranceNs = 1'000'000;  // A vendor clock that matches no system clock is aligned only roughly.
    const int64_t before = Now();
    const int64_t vendor = read_vendor_clock() + source().vendor_offset;
    return vendor >= before - kToleranceNs && vendor <= Now() + kToleranceNs;
  }

  // Switches to the system clock that `read_vendor_clock` reads. If it matches none, aligns the two clocks at this
  // instant and returns false. Only one thread at a time may call this.
  template <typename Read>
  static bool Follow(Read read_vendor_clock) {
    Source next = source();
    for (const Source& candidate :
         {kRealtime, Source{CLOCK_MONOTONIC_RAW, "monotonic_raw", 0, 0}, Source{CLOCK_MONOTONIC, "monotonic", 0, 0}}) {
      const int64_t before = ReadClock(candidate.id);
      const int64_t vendor = read_vendor_clock();
      if (vendor < before || vendor > ReadClock(candidate.id)) continue;
      if (candidate.id != next.id) next = {candidate.id, candidate.name, Now() - ReadClock(candidate.id), 0};
      next.vendor_offset = next.offset;
      Use(next);
      return true;
    }
    next.vendor_offset = Now() - read_vendor_clock();
    Use(next);
    return false;
  }

 private:
  // Other threads may be reading the earlier source, so none is ever changed or freed.
  static void Use(const Source& next) {
    static auto* const kSources = new std::deque<Source>;
    current.store(&kSources->emplace_back(next), std::memory_order_release);
  }

  static constexpr Source kRealtime{CLOCK_REALTIME, "realtime", 0, 0};
  static inline std::atomic<const Source*> current{&kRealtime};
};

// The dump's clock and CLOCK_MONOTONIC_RAW at one instant. Two such pairs show whether the dump's clock jumped between
// them.
struct ClockPair {
  int64_t time = Clock::Now();
  int64_t raw = ReadClock(CLOCK_MONOTONIC_RAW);
};

}  // namespace tracegraph::inject
