// One thread's recorded range events. The owning thread appends without a lock. The dump's writer may read at any time,
// and sees only complete events.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "inject/capture/budget.h"
#include "inject/capture/registry.h"

namespace tracegraph::inject {

enum class EventType : uint8_t {
  kPush,  // `value` is the time, or 0 if the clock was not read when the range opened.
  kPop,
  kMark,
  kStart,    // Followed by its kRangeId.
  kEnd,      // Followed by its kRangeId.
  kRangeId,  // `value` is the id.
  kText,     // `value` is the length; the bytes follow. Texts are numbered in order.
  // Attributes of the preceding event: `text` is the key, and `value` holds the value's bits or its TextRef.
  kSigned,
  kUnsigned,
  kHex,
  kReal,
  kString,
};

// A thread's own text number, or a registered string's index with `kRegisteredBit` set.
using TextRef = uint32_t;
inline constexpr TextRef kRegisteredBit = 1U << 31U;

struct Event {
  int64_t value;
  TextRef text;
  uint16_t domain;
  EventType type;
};
static_assert(sizeof(Event) == 16);

class ThreadLog {
 public:
  // The log belongs to the thread that constructs it, which has taken its size from the budget.
  explicit ThreadLog(Budget& budget);
  ThreadLog(const ThreadLog&) = delete;
  ThreadLog& operator=(const ThreadLog&) = delete;
  ~ThreadLog();

  // Returns false if the budget is spent. Every later append fails too, so the log never has a hole.
  bool Append(const Event& event) {
    if (next_ == limit_ && !Grow(1)) return false;
    *next_++ = event;
    last_->end.store(next_, std::memory_order_release);
    return true;
  }

  // Copies the text into the log, unless it is registered or was copied recently. If that fails, so does the next
  // Append.
  TextRef Remember(const Label& label);

  // For the dump's writer. `text` resolves a TextRef of the event being visited.
  using TextOf = std::function<std::string_view(TextRef)>;
  void Visit(const std::function<void(const Event& event, const TextOf& text)>& visit) const;

  // Returns the pages to the system. They stay mapped, since the owner may be in the middle of an append.
  void Release();

  uint32_t tid() const { return tid_; }
  uint32_t pthread_id() const { return pthread_id_; }  // CUPTI's default thread id.
  const std::string& name() const { return name_; }

 private:
  struct Chunk {
    std::span<Event> space;
    std::atomic<const Event*> end{nullptr};
    std::atomic<Chunk*> next{nullptr};
    bool released = false;
  };
  struct RecentText {
    std::string_view text;
    TextRef ref = kRegisteredBit;  // The registry's first string is the empty one.
  };

  bool Grow(size_t events);

  Event* next_ = nullptr;
  Event* limit_ = nullptr;
  Chunk* last_ = &first_;
  Chunk first_;  // An empty head for the list of chunks.
  Budget& budget_;
  bool full_ = false;
  TextRef texts_ = 0;
  uint32_t tid_;
  uint32_t pthread_id_;
  std::string name_;
  std::array<RecentText, 256> recent_;
};

}  // namespace tracegraph::inject
