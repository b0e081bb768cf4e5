#include "inject/watch/range_ring.h"

#include <algorithm>
#include <cstring>

namespace tracegraph::inject {

void RangeRing::Close(uint64_t id, uint32_t tid, uint16_t domain, int64_t time) noexcept {
  const std::scoped_lock lock(lock_);
  if (too_deep_ > 0 && id == 0) {
    --too_deep_;
    return;
  }
  const size_t count = open_count_.load(std::memory_order_relaxed);
  size_t at = count;
  while (at > 0 && (open_[at - 1].id != id || (id == 0 && open_[at - 1].entry.domain != domain))) --at;
  if (at-- == 0) return;
  Entry& entry = entries_[written_++ % kEntries] = open_[at].entry;
  entry.end = std::max(time, entry.start);
  entry.end_tid = id != 0 ? tid : 0;
  entry.text = text_written_;
  std::memcpy(&text_[text_written_ % kTextBytes], open_[at].name.data(), entry.length);
  text_written_ += entry.length;
  if (at + 1 != count) std::copy_n(&open_[at + 1], count - 1 - at, &open_[at]);
  open_count_.store(count - 1, std::memory_order_relaxed);
}

void RangeRing::CloseAll() {
  const std::scoped_lock lock(lock_);
  open_count_ = 0;
  too_deep_ = 0;
}

void RangeRing::Read(Interval time, RecentRanges& out) const {
  const auto add = [&](const Entry& entry, const char* name) {
    if (entry.start < time.end)
      out.ranges.push_back({{entry.start, entry.end}, entry.tid, entry.end_tid, entry.domain, {name, entry.length}});
  };
  const std::scoped_lock lock(lock_);
  for (size_t i = 0, count = open_count_; i < count; ++i) add(open_[i].entry, open_[i].name.data());
  // Entries are in the order of their ends, so an outer range is read before those inside it.
  for (uint64_t number = written_; number > 0; --number) {
    const Entry& entry = entries_[(number - 1) % kEntries];
    const bool gone = written_ - number >= kEntries || text_written_ - entry.text > kTextBytes - kLongestName;
    out.overwritten |= gone;
    if (gone || entry.end <= time.start) break;
    add(entry, &text_[entry.text % kTextBytes]);
  }
}

RangeRing* RangeRings::Take() {
  const std::scoped_lock lock(mutex_);
  if (!free_.empty()) {
    RangeRing* ring = free_.back();
    free_.pop_back();
    return ring;
  }
  room_ -= static_cast<int64_t>(sizeof(RangeRing));
  refused_ |= room_ < 0 || !budget_.Take(sizeof(RangeRing));
  return refused_ ? nullptr : all_.emplace_back(std::make_unique_for_overwrite<RangeRing>()).get();
}

void RangeRings::GiveBack(RangeRing* ring) {
  ring->CloseAll();
  const std::scoped_lock lock(mutex_);
  free_.push_back(ring);
}

RecentRanges RangeRings::Read(Interval time) {
  const std::scoped_lock lock(mutex_);
  RecentRanges recent{.overwritten = refused_};
  for (const std::unique_ptr<RangeRing>& ring : all_) ring->Read(time, recent);
  return recent;
}

}  // namespace tracegraph::inject
