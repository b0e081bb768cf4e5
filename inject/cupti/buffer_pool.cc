#include "inject/cupti/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "inject/capture/clock.h"

namespace tracegraph::inject::cupti {
namespace {

// CUPTI zeroes a buffer on the program's thread, and withholds it until all its records are complete. Both favour the
// low end of the 1 to 10 MB that it suggests.
constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr size_t kScratchBytes = size_t{32} << 10;

// Two each for the program's thread and the autograd thread.
constexpr size_t kReadyBuffers = 4;

// Not from malloc, which would keep the freed buffers of each capture in one arena after another.
std::span<uint8_t> MapBuffer(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<uint8_t*>(pages), bytes};
}

}  // namespace

void BufferPool::Open() {
  const std::scoped_lock lock(mutex_);
  closed_ = false;
  // Under a tight cap, the memory is better spent on records.
  const bool has_room = std::cmp_greater(budget_.left(), 4 * kReadyBuffers * kBufferBytes);
  while (has_room && idle_.size() < kReadyBuffers && budget_.Take(kBufferBytes))
    idle_.emplace_back(MapBuffer(kBufferBytes));
}

std::span<uint8_t> BufferPool::Lend() {
  const std::scoped_lock lock(mutex_);
  std::span<uint8_t> memory;
  if (!idle_.empty()) {
    memory = idle_.back();
    idle_.pop_back();
  } else {
    const size_t bytes = budget_.Take(kBufferBytes) ? kBufferBytes : kScratchBytes;
    memory = MapBuffer(bytes);
  }
  out_.emplace(memory.data(), Loan{memory, Clock::Now()});
  return memory;
}

BufferPool::Origin BufferPool::OriginOf(const uint8_t* buffer) const {
  const std::scoped_lock lock(mutex_);
  const auto loan = out_.find(buffer);
  if (loan == out_.end()) return Origin::kForeign;
  return loan->second.memory.size() == kScratchBytes ? Origin::kScratch : Origin::kOurs;
}

void BufferPool::TakeBack(const uint8_t* buffer) {
  const std::scoped_lock lock(mutex_);
  const auto loan = out_.extract(buffer);
  if (loan.empty()) return;
  const std::span<uint8_t> memory = loan.mapped().memory;
  closed_ || memory.size() == kScratchBytes ? Free(memory) : idle_.push_back(memory);
}

size_t BufferPool::OutSince(int64_t time) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<size_t>(
      std::ranges::count_if(out_, [time](const auto& loan) { return loan.second.time <= time; }));
}

void BufferPool::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const std::span<uint8_t> memory : std::exchange(idle_, {})) Free(memory);
}

void BufferPool::Free(std::span<uint8_t> memory) {
  if (memory.size() == kBufferBytes) budget_.Give(kBufferBytes);
  munmap(memory.data(), memory.size());
}

}  // namespace tracegraph::inject::cupti
