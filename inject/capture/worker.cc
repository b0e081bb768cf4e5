#include "inject/capture/worker.h"

#include <pthread.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "inject/capture/guard.h"

namespace tracegraph::inject {

bool StartThread(std::function<void()> body) {
  // The new thread inherits this mask. Blocking SIGXFSZ also makes a write past the file size limit fail instead of
  // killing the program.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread([body = std::move(body)] {
      pthread_setname_np(pthread_self(), "tracegraph");
      Guarded(body);
    }).detach();
  } catch (const std::exception&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

void Latch::Set() {
  const std::scoped_lock lock(mutex_);
  set_ = true;
  changed_.notify_all();
}

void Latch::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return set_; });
}

bool Latch::WaitUntil(Deadline deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return set_; });
}

void Worker::Post(std::function<void()> job, Deadline not_before) {
  const std::scoped_lock lock(mutex_);
  jobs_.emplace(not_before, std::move(job));
  changed_.notify_all();
  if (!running_) running_ = StartThread([this] { RunJobs(); });
}

bool Worker::Finish(Deadline deadline) {
  std::unique_lock lock(mutex_);
  jobs_.erase(jobs_.upper_bound(Deadline{}), jobs_.end());
  changed_.notify_all();
  if (running_) return changed_.wait_until(lock, deadline, [this] { return !running_; });
  // No worker thread is running, so run any remaining jobs on this thread.
  running_ = true;
  lock.unlock();
  RunJobs();
  return true;
}

void Worker::RunJobs() {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    if (const Deadline due = jobs_.begin()->first; !Passed(due)) {
      changed_.wait_until(lock, due);
      continue;
    }
    const std::function<void()> job = std::move(jobs_.extract(jobs_.begin()).mapped());
    lock.unlock();
    Guarded(job);
    lock.lock();
  }
  running_ = false;
  changed_.notify_all();
}

}  // namespace tracegraph::inject
