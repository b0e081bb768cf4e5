#include "analyzer/read/in_order.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

namespace tracegraph {
namespace {

class Turns {
 public:
  // The block's number.
  std::optional<int> Take(BlockWorker& worker) {
    const std::scoped_lock lock(taking_);
    if (stopped_ || !Attempt([&worker] { return worker.Take(); })) return std::nullopt;
    return taken_++;
  }

  void Finish(BlockWorker& worker, int number) {
    Attempt([&worker] { return worker.Parse(), true; });
    for (int turn = 0; (turn = committed_) != number;) committed_.wait(turn);
    Attempt([this, &worker] { return !failed_ && worker.Commit(); });
    ++committed_;
    committed_.notify_all();
  }

  void Drain(BlockWorker& worker) {
    while (const std::optional<int> number = Take(worker)) Finish(worker, *number);
  }

  void ThrowIfFailed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // A stage that throws still gives up its turn.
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
  int taken_ = 0;
  std::atomic<int> committed_ = 0;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void ParseInOrder(const std::vector<std::unique_ptr<BlockWorker>>& workers) {
  Turns turns;
  BlockWorker& own = *workers.front();
  if (const std::optional<int> first = turns.Take(own)) turns.Finish(own, *first);
  if (const std::optional<int> second = turns.Take(own)) {
    std::vector<std::jthread> helpers;
    try {
      for (size_t i = 1; i < workers.size(); ++i) helpers.emplace_back([&, i] { turns.Drain(*workers[i]); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the work.
    }
    turns.Finish(own, *second);
    turns.Drain(own);
  }
  turns.ThrowIfFailed();
}

}  // namespace tracegraph
