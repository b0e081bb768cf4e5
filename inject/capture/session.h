// The state that lasts as long as the process. The session counts steps, moves a capture through its phases as the
// trigger decides, and writes the dump on a worker thread. It is never destroyed, and holds no lock across a call to
// the GPU tracer.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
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
#include "inject/watch/pace.h"
#include "inject/watch/range_ring.h"
#include "inject/watch/slow_steps.h"
#include "inject/watch/watchdog.h"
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

  // The order waits for its step. One of each cause may wait: a snap replaces another, and the rest yield.
  void Place(const std::shared_ptr<Order>& order);
  // If its capture has begun, that ends with the open step.
  void Withdraw(const Order& order);
  // The open step's number, and the mean time from one step to the next.
  std::pair<int64_t, int64_t> Progress();

  // A log for the calling thread, or null if the budget is spent, and the serial number of the capture that it is in.
  std::pair<std::shared_ptr<ThreadLog>, uint64_t> NewLog();
  void NameThread(uint32_t tid, std::string_view name);
  void NameStream(void* handle, std::string_view name);

  const schema::CaptureOptions& options() const { return options_; }
  const schema::Placement& placement() const { return placement_; }
  bool records() const { return records_; }
  const std::atomic<Phase>& phase() const { return phase_; }
  // Rises with each capture, and threads then need new logs.
  uint64_t capture_serial() const { return capture_serial_.load(std::memory_order_acquire); }
  // Null without `--on-slow`.
  RangeRings* rings() { return rings_.get(); }
  Budget& budget() { return budget_; }
  // Null once the first step has come.
  Census* census() { return taking_census_.load(std::memory_order_relaxed) ? &census_ : nullptr; }

 private:
  // State changes caused by a marker or by the exit, which Advance acts on.
  struct Transitions {
    bool step_began = false;
    bool armed = false;
    bool wants_stacks = false;
    bool wants_watchdog = false;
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
  void GiveUpTracer();
  void SetCapture(std::shared_ptr<Capture> capture);
  void PostAppend(std::optional<schema::EndReason> end = std::nullopt);

  // Later captures. These need the lock too.
  void Enqueue(const std::shared_ptr<Order>& order);
  void StartOrderIfDue();
  void StartOrder(Order::Cause cause, int64_t first_step);
  void AddToLaterCapture(const StepTimes& step, bool captured);
  void CloseLaterCapture();
  void AskForSteps() const;

  // Slow steps and faults. These need the lock too.
  void WatchStep(const StepTimes& step);
  RunningStep FindRunningStep() const;
  void PostSlowStep(const StepTimes& step, int64_t median);
  void ForgetStuckStep();
  void OnFault(schema::ProbeKind kind);
  void PostFault(const std::string& folder, Interval time);
  bool FollowsNonFiniteLoss(const StepTimes& step) const;
  CaptureData UnrecordedData(Interval time) const;
  std::shared_ptr<Capture> CaptureInto(const std::string& folder);

  // The methods in this group take the lock themselves.
  void RestartByRequest(const Marker& marker);
  void CancelStep();
  void FinishSteps();
  void Postpone(int64_t steps, std::string_view reason);
  void RetakeIfDue();
  void AbandonSurvey();
  void AbandonSurveyOfStartUp();
  void ExplainMiss();
  std::shared_ptr<Capture> CurrentCapture();
  void StartWatchdog();
  // For `tracegraph.profile()`. EndBlock returns whether the dump is finished, and is called until it is.
  void BeginBlock(std::string_view folder);
  bool EndBlock(int64_t age_ns);

  // The methods in this group run on the thread that stays for the whole job, under `--on-demand` or `--on-slow`.
  void KeepWatch();
  Deadline TimeCapture();
  void LookForStuckStep();

  // The methods in this group run on the worker thread.
  void WriteDump();
  void DiscardSurvey();
  void AddGuardedData(CaptureData& data);
  // Whether the dump of the main capture is on disk, or is about to be. Needs the lock.
  bool MainIsWritten() const;
  void AppendSteps(std::optional<schema::EndReason> end);
  Standing FindStanding();
  void StopProcess();
  void WriteUnrecorded(Capture& capture, CaptureData data, const RecentRanges& recent, const Probes& probes);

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
  Watchdog watchdog_{sampler_, probes_,
                     [this] {
                       const std::scoped_lock lock(mutex_);
                       return FindRunningStep();
                     },
                     [this] { AskForSteps(); }};
  const std::unique_ptr<RangeRings> rings_;
  Budget unrecorded_losses_{0};  // Only counts, for the dumps of steps that no capture recorded.
  Latch stop_watching_;
  Latch stopped_watching_;
  bool keeps_watch_ = false;  // Set by Start.
  Worker worker_;
  StopBarrier barrier_;  // Used on the worker only.
  // These two change only under the lock. Every push and pop reads the phase, so it is kept here, one load away, and
  // not in the capture.
  std::atomic<Phase> phase_{Phase::kDormant};
  std::atomic<uint64_t> capture_serial_{0};
  // While this is set, the program's probes are kept even outside the recorded interval.
  std::atomic<bool> probing_{false};
  std::atomic<bool> has_order_{false};  // A copy of whether any order waits, readable without the lock.
  std::atomic<schema::SharedStepTimes*> shared_times_{nullptr};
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
  // The capture that the options name, whose dump also gets the times of all steps. Null under `--on-demand`.
  std::shared_ptr<Capture> main_;
  std::shared_ptr<Capture> capture_;                       // The current one.
  std::map<Order::Cause, std::shared_ptr<Order>> orders_;  // Waiting for their steps.
  bool later_capture_open_ = false;                        // The current capture is a later one, and still gets steps.
  Pace pace_;
  std::optional<SlowStepPolicy> slow_policy_;
  std::shared_ptr<Capture> stuck_;  // Set while the open step has a dump of its own, for not ending.
  std::shared_ptr<Capture> fault_;  // Has a dump that was written for a fault alone, with tracing off.
  // The step in which the loss was found not to be finite, up to that moment.
  struct NonFiniteStep {
    int64_t number = 0;
    Interval time;
    bool is_written = false;
  };
  std::optional<NonFiniteStep> non_finite_;
  std::string last_collective_;
  Deadline next_append_;
  int64_t steps_since_stop_ = 0;
  int64_t launches_ = 0;
  int64_t survey_steady_from_ = 0;
  GivenNames names_;
  std::vector<Problem> problems_;
};

}  // namespace tracegraph::inject
