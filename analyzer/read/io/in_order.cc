#include "analyzer/read/io/in_order.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "analyzer/base/parallel.h"

namespace tracegraph {
namespace {

// Extra blocks keep the other threads busy during a slow commit: growing a table takes as long as parsing several
// blocks.
constexpr size_t kSpareBlocks = 10;

class BlockQueue {
 public:
  struct Taken {
    Block* block;
    size_t number;
  };

  explicit BlockQueue(const std::vector<std::unique_ptr<Block>>& blocks) : parsed_(blocks.size()) {
    for (const std::unique_ptr<Block>& block : blocks) free_.push_back(block.get());
  }

  std::optional<Taken> Take() {
    const std::scoped_lock taking(taking_);
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [this] { return stopped_ || !free_.empty(); });
    if (stopped_) return std::nullopt;
    Block* block = free_.back();  // The block freed last is the most likely to be in the CPU cache.
    free_.pop_back();
    lock.unlock();
    if (!Attempt([block] { return block->Take(); })) return std::nullopt;
    return Taken{block, taken_++};
  }

  void Finish(Taken taken) {
    Attempt([&taken] { return taken.block->Parse(), true; });
    std::unique_lock lock(mutex_);
    parsed_[taken.number % parsed_.size()] = taken.block;
    // A block's slot is null while it is being committed, so only one thread at a time enters this loop.
    while (Block* block = std::exchange(parsed_[committed_ % parsed_.size()], nullptr)) {
      lock.unlock();
      Attempt([this, block] { return !failed_ && block->Commit(); });
      lock.lock();
      ++committed_;
      free_.push_back(block);
      freed_.notify_one();
    }
  }

  void Drain() {
    while (const std::optional<Taken> taken = Take()) Finish(*taken);
  }

  void ThrowIfFailed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // Runs a stage, and stops the queue if it returns false or throws. The exception is saved for later, so that the
  // caller still releases its block.
  template <typename Stage>
  bool Attempt(Stage stage) {
    try {
      if (stage()) return true;
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    stopped_ = true;
    return false;
  }

  std::mutex taking_;
  size_t taken_ = 0;

  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Block*> free_;
  std::vector<Block*> parsed_;  // A ring buffer, indexed by block number.
  size_t committed_ = 0;

  std::atomic<bool> stopped_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

Blocks::Blocks(size_t threads, const std::function<std::unique_ptr<Block>()>& make) : threads_(threads) {
  while (blocks_.size() < (threads > 1 ? threads + kSpareBlocks : 1)) blocks_.push_back(make());
}

void Blocks::ParseInOrder() {
  BlockQueue queue(blocks_);
  if (const std::optional<BlockQueue::Taken> first = queue.Take()) queue.Finish(*first);
  if (const std::optional<BlockQueue::Taken> second = queue.Take()) {
    ParallelFor(std::max<size_t>(threads_, 1), threads_, [&](size_t thread) {
      if (thread == 0) queue.Finish(*second);
      queue.Drain();
      return absl::OkStatus();
    }).IgnoreError();  // Failures are stored in the queue, and rethrown below.
  }
  queue.ThrowIfFailed();
}

}  // namespace tracegraph
