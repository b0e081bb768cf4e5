// One recording: its interval, its threads' logs, its use of the GPU tracer, and its dump. Captures and logs are
// shared, since a thread may be in the middle of an append to a log, or hung in CUPTI, when the next capture begins.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/clock.h"
#include "inject/capture/device_records.h"
#include "inject/capture/device_tracer.h"
#include "inject/capture/dump_file.h"
#include "inject/capture/order.h"
#include "inject/capture/probe_log.h"
#include "inject/capture/process_info.h"
#include "inject/capture/step_counter.h"
#include "inject/capture/thread_log.h"
#include "inject/capture/worker.h"
#include "inject/capture/write_capture.h"
#include "schema/job.h"
#include "schema/options.h"

namespace tracegraph::inject {

// What is added to a dump after its first segment.
struct Segment {
  std::vector<StepTimes> steps;
  std::vector<schema::StepBlock> blocks;
  std::vector<Problem> problems;
  Probes probes;  // Without the lasting ones.
  std::optional<schema::EndReason> end;
};

class Capture : public std::enable_shared_from_this<Capture> {
 public:
  // A retake (a second capture, of a later step) passes the capture that it `replaces`, and takes over its file. The
  // old dump is still appended to until the retake has written its own.
  Capture(const schema::CaptureOptions& options, const schema::Placement& placement, Budget& budget, int64_t base_ns,
          const Capture* replaces = nullptr);
  // A later capture, whose dump goes to `folder`.
  Capture(const schema::CaptureOptions& options, const schema::Placement& placement, Budget& budget, int64_t base_ns,
          std::shared_ptr<Order> order, const std::filesystem::path& folder);

  // The methods in this group are safe on any thread. The caller of ArmTracer must hold none of the library's locks.

  // Null for the capture that the options name.
  Order* order() const { return order_.get(); }
  bool is_timed() const { return order_ != nullptr && order_->duration_ns > 0; }
  bool is_retake() const { return is_retake_; }
  // A survey has no steps of its own. Mark it before it is armed.
  void MarkSurvey() { is_survey_ = true; }
  // Does nothing the second time.
  void ArmTracer(DeviceTracer& tracer);
  // Gives up the wait for device work that is still running.
  void CutDrainShort() { drain_cut_short_ = true; }
  bool tracer_hung() const { return tracer_hung_; }

  // The methods in this group need the session's lock.

  void NoteArmed() { armed_at_ = Clock::Now(); }
  void StartRecording(int64_t time);
  void ExtendRecording(int64_t time);
  void StopRecording();
  void NoteDone() { done_at_ = Clock::Now(); }
  int64_t done_at() const { return done_at_; }
  Interval recorded() const { return recorded_; }

  void AddLog(std::shared_ptr<ThreadLog> log) { logs_.push_back(std::move(log)); }
  std::vector<const ThreadLog*> Logs() const;
  std::vector<std::shared_ptr<ThreadLog>> TakeLogs() { return std::exchange(logs_, {}); }

  // A later capture keeps the steps around its own.
  void AddStep(const StepTimes& step) { steps_.push_back(step); }
  std::vector<StepTimes> TakeSteps() { return std::exchange(steps_, {}); }

  // Adds a problem to the dump's next segment, saying that `step` is not typical. A second call adds nothing and
  // returns false.
  bool MarkNotTypical(int64_t step, std::string_view reason);
  std::vector<Problem> TakeProblems();

  // The methods in this group run on the worker thread, without the lock. Those that say so must be called through
  // WithOwnDescriptors.

  void SampleThreadsWhenArmed();
  // Call once recording has stopped. Waits a bounded time for the GPU's records.
  CaptureData Collect();
  // Call through WithOwnDescriptors. If CUDA was never initialised, `no_cuda` says why the dump has no GPU work.
  bool CreateDump(CaptureData& data, const std::optional<Problem>& no_cuda, ProbeLog& probes);
  // Call these two through WithOwnDescriptors. The first writes the dump from `fill`, the lasting probes and `waiting`.
  bool CreateFile(const DumpFile::Fill& fill, const Probes& waiting, ProbeLog& probes);
  void RemoveDump();
  // Switching tracing off may hang, so call this only once the dump is on disk.
  void StopTracer();
  void AppendToDump(const Segment& segment, ProbeLog& probes);
  bool has_dump() const { return file_->in_place(); }

 private:
  void DrainTracer(DeviceTracer& tracer, CaptureData& data);

  const schema::CaptureOptions& options_;
  const schema::Placement& placement_;
  Budget& budget_;
  const int64_t base_ns_;
  const bool is_retake_ = false;
  const std::shared_ptr<Order> order_;

  std::atomic<DeviceTracer*> tracer_{nullptr};  // Null until ArmTracer.
  std::atomic<bool> drain_cut_short_{false};
  std::atomic<bool> tracer_hung_{false};
  std::atomic<bool> is_survey_{false};

  // Guarded by the session's lock. The first three do not change once recording has stopped.
  int64_t armed_at_ = 0;
  Interval recorded_;
  std::vector<ClockPair> clock_pairs_;
  int64_t done_at_ = 0;
  std::vector<std::shared_ptr<ThreadLog>> logs_;
  std::vector<StepTimes> steps_;
  bool not_typical_ = false;
  std::vector<Problem> problems_;

  // Used on the worker only.
  const std::shared_ptr<DumpFile> file_;
  ThreadTimes threads_when_armed_;
  bool drain_began_ = false;

  // Signals between the worker and the thread that drains and stops the tracer.
  Latch drained_;
  Latch may_stop_;
  Latch stopped_;
};

}  // namespace tracegraph::inject
