// The capture of one process: it follows the schedule, drives device tracing, and has the dump written off the
// program's threads. A session is never destroyed, and holds no lock across a call to the device tracer.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/census.h"
#include "inject/capture/device_tracer.h"
#include "inject/capture/dump_file.h"
#include "inject/capture/probe_log.h"
#include "inject/capture/schedule.h"
#include "inject/capture/stop_barrier.h"
#include "inject/capture/thread_log.h"
#include "inject/capture/worker.h"
#include "inject/capture/write_capture.h"
#include "schema/job.h"
#include "schema/options.h"

namespace tracegraph::inject {

class Session {
 public:
  // Null before the library has started, if its options are wrong, and in a forked child.
  static Session* Current() { return current.load(std::memory_order_acquire); }
  static void SetCurrent(Session* session) { current.store(session, std::memory_order_release); }

  Session(schema::CaptureOptions options, schema::Placement placement);

  // Begins what needs no marker: `--whole`, and arming for a first step.
  void Start();

  // The process is exiting. Finishes the dump, waiting for a bounded time, or explains why there is none.
  void Exit();

  // Markers. The first two return whether a step began; if so, EndStep must follow when the marker ends.
  bool BeginStep(const Marker& marker);
  bool PreferOuter(const Marker& outer, int inner_convention);
  void EndStep(int64_t time);
  // Markers that were taken to have missed their pop have been popped after all.
  void RetractMissedPops(int64_t count, bool before_capture_ended);
  // A marker is about to come, and the cost of arming can still stay out of its step.
  void ArmForNextStep();

  // See schema/probes.h.
  void AddProbe(std::string_view text);
  uint64_t Answer(std::string_view text, uint32_t tid);

  // CUDA has been initialised. `tracer` is null if device tracing is not to be had, and then `AddProblem` said why.
  void Attach(DeviceTracer* tracer);

  // Goes into the dump as a gap, or into the explanation of a miss.
  void AddProblem(Problem problem);

  // A log for the calling thread, or null if the budget is spent.
  ThreadLog* NewLog();
  void NameThread(uint32_t tid, std::string_view name);
  void NameStream(void* handle, std::string_view name);

  const schema::CaptureOptions& options() const { return options_; }
  const schema::Placement& placement() const { return placement_; }
  bool records() const { return records_; }
  const std::atomic<Phase>& phase() const { return schedule_.phase(); }
  // Rises when the capture is taken again, and threads then need new logs.
  int capture_number() const { return capture_number_.load(std::memory_order_relaxed); }
  Budget& budget() { return budget_; }
  // Null once the first step has come.
  Census* census() { return taking_census_.load(std::memory_order_relaxed) ? &census_ : nullptr; }

 private:
  // Between the worker and the thread that drains the tracer.
  struct Drain {
    Latch drained;
    Latch written;
    Latch stopped;
  };

  bool Advance(const std::function<Actions()>& change);
  void SayThatItGoesOn();
  void ArmTracer();
  void Postpone(int64_t steps, std::string_view reason);
  void RetakeIfDue();
  void WriteDump();
  void CollectDeviceRecords(DeviceTracer& tracer, const std::shared_ptr<Drain>& drain, Capture& capture);
  void CreateFile(Capture& capture);
  void AppendSteps(std::optional<schema::EndReason> end);
  Standing FindStanding();
  void Stop();
  void ExplainMiss();
  std::optional<Problem> CudaAbsence(const DriverInfo& driver) const;

  static inline std::atomic<Session*> current{nullptr};

  const schema::CaptureOptions options_;
  const schema::Placement placement_;
  const bool records_;
  const int pid_;
  const int64_t base_ns_ = Clock::Now();
  Budget budget_;
  Census census_;
  ProbeLog probes_{budget_};
  Worker worker_;
  DumpFile file_;                   // Used on the worker only.
  ThreadTimes threads_when_armed_;  // Likewise.
  StopBarrier barrier_;             // Likewise.
  std::atomic<bool> taking_census_{true};
  std::atomic<bool> cuda_initialized_{false};
  std::atomic<DeviceTracer*> tracer_{nullptr};
  std::atomic<bool> tracer_armed_{false};
  std::atomic<bool> probing_{false};
  std::atomic<bool> exiting_{false};
  std::atomic<bool> tracer_hung_{false};
  std::atomic<bool> retake_planned_{false};
  std::atomic<bool> cut_drain_short_{false};
  std::atomic<int> capture_number_{1};

  std::mutex mutex_;  // Guards what follows.
  Schedule schedule_;
  Deadline next_append_;
  int64_t steps_since_stop_ = 0;
  std::vector<std::unique_ptr<ThreadLog>> logs_;  // Never freed: their threads may be in the middle of an append.
  size_t first_log_ = 0;                          // Of this capture.
  GivenNames names_;
  std::vector<Problem> problems_;
  bool said_not_typical_ = false;
  std::vector<Problem> late_problems_;  // Of this capture alone. They go into the next segment that is written.
};

}  // namespace tracegraph::inject
