// Samples a Python program's stacks once a step has run too long, and keeps the result for the slowest steps. An
// ordinary step is never sampled.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "inject/capture/probe_log.h"
#include "inject/capture/step_times.h"
#include "inject/stacks/python_sampler.h"

namespace tracegraph::inject {

struct RunningStep {
  int64_t number = 0;
  int64_t start = 0;  // 0 if no step is open.
  uint32_t tid = 0;
  int64_t median = 0;  // 0 if it is not known yet.
  bool recorded = false;
};

class Watchdog {
 public:
  // `open_step` is called on the watchdog's thread. `on_overrun` is called there before each sample.
  Watchdog(PythonSampler& sampler, ProbeLog& probes, std::function<RunningStep()> open_step,
           std::function<void()> on_overrun)
      : sampler_(sampler), probes_(probes), open_step_(std::move(open_step)), on_overrun_(std::move(on_overrun)) {}

  // Does nothing the second time. The thread ends with the interpreter.
  void Start();

  // Call with each step that ends. If it was sampled, its stacks become `slow_step` probes, unless enough steps like it
  // have some already and it is not `wanted`. A `median` of 0 discards its samples.
  void Explain(const StepTimes& step, int64_t median, bool wanted);

  // Every thread at the latest sample, if that was taken after `time`.
  std::vector<ThreadSample> ThreadsSince(int64_t time);

 private:
  struct Sample {
    Interval time;  // What it stands for.
    uint64_t stack = 0;
    schema::ThreadState state{};
  };
  struct Kept {
    int64_t count = 0;
    int64_t longest = 0;
  };

  void Run();

  PythonSampler& sampler_;
  ProbeLog& probes_;
  const std::function<RunningStep()> open_step_;
  const std::function<void()> on_overrun_;
  std::atomic<bool> started_{false};
  std::atomic<bool> has_samples_{false};
  std::atomic<int64_t> alert_until_{0};

  std::mutex mutex_;  // Guards what follows.
  std::deque<Sample> samples_;
  std::vector<ThreadSample> threads_;
  int64_t threads_at_ = 0;
  std::map<uint64_t, Kept> kept_;  // By the stack that a step spent most time in.
};

}  // namespace tracegraph::inject
