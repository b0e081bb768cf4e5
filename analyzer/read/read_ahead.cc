#include "analyzer/read/read_ahead.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace tracegraph {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr size_t kBlocks = 4;

class AheadSource final : public ByteSource {
 public:
  explicit AheadSource(std::unique_ptr<ByteSource> source)
      : source_(std::move(source)),
        compressed_(source_->compressed()),
        reader_([this](const std::stop_token& stop) { Produce(stop); }) {}

  bool compressed() const override { return compressed_; }

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return taken_ < filled_; });
    lock.unlock();
    const Block& block = blocks_[taken_ % kBlocks];
    if (block.size.value_or(0) == 0) return block.size;
    const size_t size = block.size.value_or(0);
    const size_t count = std::string_view(block.bytes.data(), size).copy(into.data(), into.size(), given_);
    given_ += count;
    if (given_ < size) return count;
    given_ = 0;
    lock.lock();
    ++taken_;
    changed_.notify_all();
    return count;
  }

 private:
  struct Block {
    std::vector<char> bytes = std::vector<char>(kBlockBytes);
    absl::StatusOr<size_t> size;  // The last has none, or the error.
  };

  void Produce(const std::stop_token& stop) {
    for (bool more = true; more;) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait(lock, stop, [this] { return filled_ - taken_ < kBlocks; })) return;
      lock.unlock();
      Block& block = blocks_[filled_ % kBlocks];
      block.size = source_->Read(block.bytes);
      more = block.size.value_or(0) > 0;
      lock.lock();
      ++filled_;
      changed_.notify_all();
    }
  }

  std::unique_ptr<ByteSource> source_;
  bool compressed_;
  std::array<Block, kBlocks> blocks_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t filled_ = 0;  // Each of these two is changed by one thread, under the lock.
  size_t taken_ = 0;
  size_t given_ = 0;     // Of the block that is being taken.
  std::jthread reader_;  // Last, so that it ends first.
};

}  // namespace

std::unique_ptr<ByteSource> ReadAhead(std::unique_ptr<ByteSource> source) {
  return std::make_unique<AheadSource>(std::move(source));
}

}  // namespace tracegraph
