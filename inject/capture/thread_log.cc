#include "inject/capture/thread_log.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "inject/capture/tid.h"

namespace tracegraph::inject {
namespace {

constexpr size_t kPageBytes = 4096;
// Chunks double up to this size. A larger one would put its page faults into a single span.
constexpr size_t kLargestChunkBytes = size_t{128} << 10;

size_t EventsFor(size_t text_bytes) { return (text_bytes + sizeof(Event) - 1) / sizeof(Event); }

// Hashes only the text's first and last 8 bytes, where names differ. A collision only costs a second copy of the text.
size_t QuickHash(std::string_view text) {
  uint64_t head = 0;
  uint64_t tail = 0;
  if (text.size() >= sizeof(head)) {
    std::memcpy(&head, text.data(), sizeof(head));
    std::memcpy(&tail, text.data() + text.size() - sizeof(tail), sizeof(tail));
  } else {
    for (const char c : text) head = (head << 8U) | static_cast<unsigned char>(c);
  }
  return ((((head + text.size()) * 0x9E3779B97F4A7C15U) ^ tail) * 0xD6E8FEB86659FD93U) >> 56U;
}

std::string CurrentThreadName() {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  return name.data();
}

}  // namespace

ThreadLog::ThreadLog(Budget& budget)
    : budget_(budget),
      tid_(CurrentTid()),
      pthread_id_(static_cast<uint32_t>(pthread_self())),
      name_(CurrentThreadName()) {}

ThreadLog::~ThreadLog() {
  for (const Chunk* chunk = first_.next; chunk != nullptr;) {
    munmap(chunk->space.data(), chunk->space.size_bytes());
    if (!chunk->released) budget_.Give(chunk->space.size_bytes());
    delete std::exchange(chunk, chunk->next);
  }
  budget_.Give(sizeof(ThreadLog));
}

TextRef ThreadLog::Remember(const Label& label) {
  if (label.registered != nullptr) return label.registered->index | kRegisteredBit;
  const std::string_view text = label.text;
  if (text.empty()) return kRegisteredBit;
  RecentText& recent = recent_[QuickHash(text)];
  if (recent.text == text) return recent.ref;

  const size_t events = 1 + EventsFor(text.size());
  if (static_cast<size_t>(limit_ - next_) < events && !Grow(events)) return kRegisteredBit;
  *next_ = {.value = static_cast<int64_t>(text.size()), .text = 0, .domain = 0, .type = EventType::kText};
  char* copy = reinterpret_cast<char*>(next_ + 1);
  std::memcpy(copy, text.data(), text.size());
  next_ += events;
  recent = {.text = {copy, text.size()}, .ref = texts_++};
  return recent.ref;
}

bool ThreadLog::Grow(size_t events) {
  limit_ = next_;
  if (full_) return false;
  const size_t usual = std::clamp(2 * last_->space.size_bytes(), kPageBytes, kLargestChunkBytes);
  const size_t bytes = std::max(usual, ((events * sizeof(Event)) + kPageBytes - 1) / kPageBytes * kPageBytes);
  void* pages = budget_.Take(bytes)
                    ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
                    : MAP_FAILED;
  full_ = pages == MAP_FAILED;
  if (full_) return false;

  auto* chunk = new Chunk{.space = {static_cast<Event*>(pages), bytes / sizeof(Event)}};
  chunk->end.store(chunk->space.data(), std::memory_order_relaxed);
  last_->end.store(next_, std::memory_order_release);
  last_->next.store(chunk, std::memory_order_release);
  last_ = chunk;
  next_ = chunk->space.data();
  limit_ = next_ + chunk->space.size();
  return true;
}

void ThreadLog::Visit(const std::function<void(const Event&, const TextOf&)>& visit) const {
  std::vector<const Event*> texts;
  const TextOf text_of = [&texts](TextRef ref) -> std::string_view {
    if ((ref & kRegisteredBit) != 0) return Registry::Strings().At(ref & ~kRegisteredBit).text;
    return {reinterpret_cast<const char*>(texts.at(ref) + 1), static_cast<size_t>(texts[ref]->value)};
  };
  for (const Chunk* chunk = &first_; chunk != nullptr;) {
    // Load `next` before `end`: once a chunk has a successor, its end is final.
    const Chunk* next = chunk->next.load(std::memory_order_acquire);
    const Event* end = chunk->end.load(std::memory_order_acquire);
    for (const Event* event = chunk->space.data(); event != end; ++event) {
      if (event->type != EventType::kText) {
        visit(*event, text_of);
        continue;
      }
      texts.push_back(event);
      event += EventsFor(static_cast<size_t>(event->value));
    }
    chunk = next;
  }
}

void ThreadLog::Release() {
  for (Chunk* chunk = first_.next.load(std::memory_order_acquire); chunk != nullptr;
       chunk = chunk->next.load(std::memory_order_acquire)) {
    madvise(chunk->space.data(), chunk->space.size_bytes(), MADV_DONTNEED);
    budget_.Give(chunk->space.size_bytes());
    chunk->released = true;
  }
}

}  // namespace tracegraph::inject
