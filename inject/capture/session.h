// The state that lasts as long as the process. The session counts steps, moves a capture through its phases as the
// trigger decides, and writes the dump on a worker thread. It is never destroyed, and holds no lock across a call to
// the GPU tracer.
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
#include "inject/stacks/native_callers.h"
#include "inject/stacks/python_sampler.h"
#include "schema/job.h"
#include "schema/options.h"

namespace tracegraph::inject {

// The phase of the current capture.
enum class Phase : uint8_t {
  kDormant,    // Steps are counted. Ranges other than step markers do not read the clock.
  kArmed,      // Device tracing is on, and pushes are timed in case they are still open when recording starts.
  kRecording,  // Everything is kept.
  kWriting,    // Waiting for GPU work and writing the dump. Only the ends of recorded ranges are kept.
  kDone,       // Behaves like kDormant.
};

class Session {
 public:
  // Null before the library has started, if its options are wrong, and in a forked child.
  static Session* Current() { return current.load(std::memory_order_acquire); }
  static void SetCurrent(Session* session) { current.store(session, std::memory_order_release); }

  Session(schema::CaptureOptions options, schema::Placement placement);

  // Starts what needs no step marker: a `--whole` capture, or arming when step 1 is the one to capture.
  void Start();

  // The process is exiting. Finishes the dump, waiting for a bounded time, or explains why there is none.
  void Exit();

  // BeginStep and PreferOuter return whether a step began. If so, EndStep must follow when the marker range ends.
  bool BeginStep(const Marker& marker);
  // The range that was taken as the step marker has appeared inside `outer`, which has a conventional name too. Unless
  // recording has begun, counting restarts with `outer` as the marker.
  bool PreferOuter(const Marker& outer, int inner_convention);
  void EndStep(int64_t time);
  // Withdraws `count` missed pops: markers that were assumed to lack a pop have been popped after all.
  void RetractMissedPops(int64_t count, bool before_capture_ended);
  // Call just before a step marker, so that the cost of arming stays out of that step.
  void ArmForNextStep();

  // A program that launches kernels and has no ranges gets a survey: a short recording in which the analyzer looks for
  // the steps. If a step's marker comes after all, the survey is thrown away.
  bool MaySurvey() const;
  // Call on each launch while it returns true. A graph's launch has the `weight` of many.
  bool CountLaunch(int64_t weight);

  // See schema/probes.h.
  void AddProbe(std::string_view text);
  uint64_t Answer(std::string_view text, uint32_t tid);

  // Whether the open step is the one before the capture, in a program that is not Python's. If so, call NoteCaller for
  // each range and CUDA call.
  bool notes_callers() const { return notes_callers_.load(std::memory_order_relaxed); }
  void NoteCaller(schema::CallerOf of, std::string_view name) { callers_.Note(of, name); }

  // CUDA has been initialised. `tracer` is null if GPU tracing is unavailable, and then AddProblem has said why.
  void Attach(DeviceTracer* tracer);

  // The problem goes into the dump as a gap, or into the message about why nothing was captured.
  void AddProblem(Problem problem);

  // A log of the current capture for the calling thread, or null if the budget is spent.
  ThreadLog* NewLog();
  void NameThread(uint32_t tid, std::string_view name);
  void NameStream(void* handle, std::string_view name);

  const schema::CaptureOptions& options() const { return options_; }
  const schema::Placement& placement() const { return placement_; }
  bool records() const { return records_; }
  const std::atomic<Phase>& phase() const { return phase_; }
  // The current capture. A retake replaces it, and threads then need new logs.
  Capture& capture() { return *capture_.load(std::memory_order_acquire); }
  Budget& budget() { return budget_; }
  // Null once the first step has come.
  Census* census() { return taking_census_.load(std::memory_order_relaxed) ? &census_ : nullptr; }

 private:
  // State changes caused by a marker or by the exit, which Advance acts on.
  struct Transitions {
    bool step_began = false;
    bool armed = false;
    bool wants_stacks = false;
    bool recording_stopped = false;
    bool reached_stop_after = false;
  };

  // Runs `change` under the lock, and starts the work that follows from it. Returns whether a step began.
  bool Advance(const std::function<void(Transitions&)>& change);

  // The methods in this group need the lock.
  void OpenStep(const Marker& marker, Transitions& transitions);
  void CloseStep(int64_t time, uint32_t correlation, bool partial, Transitions& transitions);
  void RestartCount(const Marker& marker, int convention, Transitions& transitions);
  void Arm(Transitions& transitions);
  void StopRecording(Transitions& transitions);
  schema::StepState StateOf(const StepTimes& step) const;
  int64_t StepsBeforeCapture() const { return steps_.uncounted() + trigger_.first_step() - 1; }
  void SayThatItGoesOn();

  // The methods in this group take the lock themselves.
  void RestartByRequest(const Marker& marker);
  void CancelStep();
  void FinishSteps();
  void Postpone(int64_t steps, std::string_view reason);
  void RetakeIfDue();
  void AbandonSurvey();
  void AbandonSurveyOfStartUp();
  void ExplainMiss();

  // The methods in this group run on the worker thread.
  void WriteDump();
  void DiscardSurvey();
  void AddGuardedData(CaptureData& data);
  void AppendSteps(std::optional<schema::EndReason> end);
  Standing FindStanding();
  void StopProcess();

  void ArmTracer();
  PythonSampler::Task SamplersTask() const;
  std::optional<Problem> CudaAbsence(const DriverInfo& driver) const;

  static inline std::atomic<Session*> current{nullptr};

  const schema::CaptureOptions options_;
  const schema::Placement placement_;
  const bool records_;
  const int pid_;
  const bool is_python_ = HasPython();
  const int64_t base_ns_ = Clock::Now();
  Budget budget_;
  Census census_;
  ProbeLog probes_{budget_};
  NativeCallers callers_{probes_};
  PythonSampler sampler_{probes_, [this] { return SamplersTask(); }};
  Worker worker_;
  StopBarrier barrier_;  // Used on the worker only.
  // `phase_` and `capture_` change only under the lock. Every push and pop reads the phase, so it is kept here, one
  // load away, and not in the capture.
  std::atomic<Phase> phase_{Phase::kDormant};
  std::atomic<Capture*> capture_{nullptr};
  std::atomic<bool> taking_census_{true};
  std::atomic<bool> cuda_initialized_{false};
  std::atomic<DeviceTracer*> tracer_{nullptr};
  std::atomic<bool> notes_callers_{false};
  std::atomic<bool> exiting_{false};
  std::atomic<bool> retake_planned_{false};        // A copy of the trigger's state, readable without the lock.
  std::atomic<bool> surveyed_{false};              // The current capture is a survey.
  std::atomic<bool> survey_missed_ranges_{false};  // It ended before any range had repeated.

  std::mutex mutex_;  // Guards what follows.
  StepCounter steps_;
  Trigger trigger_;
  std::deque<Capture> captures_;  // The last is the current one.
  Deadline next_append_;
  int64_t steps_since_stop_ = 0;
  int64_t launches_ = 0;
  int64_t survey_steady_from_ = 0;
  GivenNames names_;
  std::vector<Problem> problems_;
};

}  // namespace tracegraph::inject
