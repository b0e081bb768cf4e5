// Runs jobs one at a time, off the program's threads. Its thread exists only while there are jobs, so an idle capture
// neither keeps the process alive nor makes it multi-threaded.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

namespace tracegraph::inject {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline In(std::chrono::nanoseconds delay) { return std::chrono::steady_clock::now() + delay; }
inline bool Passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

// Starts a detached thread that takes none of the program's signals. Returns false if the system refuses.
bool StartThread(std::function<void()> body);

// A flag that is set once and can be waited for.
class Latch {
 public:
  void Set();
  void Wait();
  bool WaitUntil(Deadline deadline);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool set_ = false;
};

class Worker {
 public:
  // Jobs without a time run first, in the order posted.
  void Post(std::function<void()> job, Deadline not_before = {});

  // Drops the jobs that have a time, and waits for the rest. Returns false if they outlast `deadline`.
  bool Finish(Deadline deadline);

 private:
  void RunJobs();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Deadline, std::function<void()>> jobs_;
  bool running_ = false;
};

}  // namespace tracegraph::inject
