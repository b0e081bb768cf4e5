// What lasts as long as the process. It counts steps, takes a capture through its phases when the trigger says so, and
// has the dump written off the program's threads. A session is never destroyed, and holds no lock across a call to the
// device tracer.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/capture.h"
#include "inject/capture/census.h"
#include "inject/capture/device_tracer.h"
#include "inject/capture/probe_log.h"
#include "inject/capture/step_counter.h"
#include "inject/capture/stop_barrier.h"
#include "inject/capture/thread_log.h"
#include "inject/capture/trigger.h"
#include "inject/capture/worker.h"
#include "inject/capture/write_capture.h"
#include "schema/job.h"
#include "schema/options.h"

namespace tracegraph::inject {

// Of the current capture.
enum class Phase : uint8_t {
  kDormant,    // Steps are counted. No other range reads the clock.
  kArmed,      // Device tracing is on, and pushes are timed in case they are still open when recording starts.
  kRecording,  // Everything is kept.
  kWriting,    // The device work is awaited and the dump written. Only the ends of recorded ranges are kept.
  kDone,       // As dormant.
};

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
  // The range taken for the step has turned up inside `outer`, which has a conventional name too. Unless recording
  // has begun, counting starts again from `outer`.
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

  // A log of the current capture for the calling thread, or null if the budget is spent.
  ThreadLog* NewLog();
  void NameThread(uint32_t tid, std::string_view name);
  void NameStream(void* handle, std::string_view name);

  const schema::CaptureOptions& options() const { return options_; }
  const schema::Placement& placement() const { return placement_; }
  bool records() const { return records_; }
  const std::atomic<Phase>& phase() const { return phase_; }
  // A retake is another capture, and threads then need new logs.
  Capture& capture() { return *capture_.load(std::memory_order_acquire); }
  Budget& budget() { return budget_; }
  // Null once the first step has come.
  Census* census() { return taking_census_.load(std::memory_order_relaxed) ? &census_ : nullptr; }

 private:
  // What a marker or the exit has caused, for Advance to follow up.
  struct Transitions {
    bool step_began = false;
    bool armed = false;
    bool recording_stopped = false;
    bool reached_stop_after = false;
  };

  // Runs `change` under the lock, and starts the work that follows from it. Returns whether a step began.
  bool Advance(const std::function<void(Transitions&)>& change);

  // These need the lock.
  void OpenStep(const Marker& marker, Transitions& transitions);
  void CloseStep(int64_t time, uint32_t correlation, bool partial, Transitions& transitions);
  void RestartCount(const Marker& marker, int convention, Transitions& transitions);
  void Arm(Transitions& transitions);
  void StopRecording(Transitions& transitions);
  schema::StepState StateOf(const StepTimes& step) const;
  int64_t StepsBeforeCapture() const { return steps_.uncounted() + trigger_.first_step() - 1; }
  void SayThatItGoesOn();

  // These take it.
  void RestartByRequest(const Marker& marker);
  void CancelStep();
  void FinishSteps();
  void Postpone(int64_t steps, std::string_view reason);
  void RetakeIfDue();
  void ExplainMiss();

  // These run on the worker.
  void WriteDump();
  void AddGuardedData(CaptureData& data);
  void AppendSteps(std::optional<schema::EndReason> end);
  Standing FindStanding();
  void StopProcess();

  void ArmTracer();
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
  StopBarrier barrier_;  // Used on the worker only.
  // These two change only under the lock. Every push and pop reads the phase, so it is here, one load away, and not in
  // the capture.
  std::atomic<Phase> phase_{Phase::kDormant};
  std::atomic<Capture*> capture_{nullptr};
  std::atomic<bool> taking_census_{true};
  std::atomic<bool> cuda_initialized_{false};
  std::atomic<DeviceTracer*> tracer_{nullptr};
  std::atomic<bool> exiting_{false};
  std::atomic<bool> retake_planned_{false};  // The trigger's answer, for those who do not hold the lock.

  std::mutex mutex_;  // Guards what follows.
  StepCounter steps_;
  Trigger trigger_;
  std::deque<Capture> captures_;  // The last is the current one.
  Deadline next_append_;
  int64_t steps_since_stop_ = 0;
  GivenNames names_;
  std::vector<Problem> problems_;
};

}  // namespace tracegraph::inject
