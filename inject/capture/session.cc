#include "inject/capture/session.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <thread>
#include <utility>

#include "inject/capture/descriptors.h"
#include "inject/capture/launcher_link.h"
#include "inject/capture/message.h"
#include "inject/capture/miss_message.h"
#include "inject/capture/process_info.h"
#include "inject/capture/program_output.h"
#include "inject/capture/registry.h"
#include "schema/range_names.h"

namespace tracegraph::inject {
namespace {

using namespace std::chrono_literals;
using schema::CaptureGap;
using schema::Mode;
using std::chrono::nanoseconds;

constexpr auto kAppendPeriod = 1s;    // The most step times that a kill can lose.
constexpr auto kVendorPatience = 2s;  // How long past its deadline a CUPTI call may take before we go on without it.
constexpr auto kGoesOnPeriod = 100ms;
constexpr auto kWritePatience = 120s;
constexpr auto kPeerPatience = 20s;
// Usually enough for the stop to come before the program is in the middle of another step.
constexpr auto kPauseAtStop = 100ms;
// How long the program is held up for a dump that is about to be replaced: for its device work, and then for its write.
constexpr auto kRetakeDrainPatience = 1s;
constexpr auto kRetakeWritePatience = 5s;

// Registered strings come before the capture and never go, so they must leave most of `--max-memory` to it.
constexpr int64_t kStringsShare = 4;
constexpr int64_t kDomainsShare = 16;

std::string FileStem(const schema::Placement& placement) {
  const std::string rank = placement.rank ? "rank" + std::to_string(*placement.rank) + "-" : "";
  return rank + schema::FileNamePart(HostName()) + "-" + std::to_string(getpid());
}

}  // namespace

Session::Session(schema::CaptureOptions options, schema::Placement placement)
    : options_(std::move(options)),
      placement_(std::move(placement)),
      records_(options_.CapturesRank(placement_.rank.value_or(0))),
      pid_(getpid()),
      budget_(options_.max_memory_bytes),
      file_(options_.output, FileStem(placement_), base_ns_, budget_),
      barrier_(options_.output, placement_, FileStem(placement_)),
      schedule_(options_, records_, budget_) {}

void Session::Start() {
  Registry::Strings().ChargeTo(budget_, static_cast<size_t>(options_.max_memory_bytes / kStringsShare));
  Registry::Domains().ChargeTo(budget_, static_cast<size_t>(options_.max_memory_bytes / kDomainsShare));
  const schema::StepChoice& choice = options_.choice;
  const auto when_counting_starts = [&](const std::function<void()>& job) {
    choice.after_ns == 0 ? job() : worker_.Post(job, In(nanoseconds(choice.after_ns)));
  };
  if (choice.mode == Mode::kWhole) {
    when_counting_starts([this] { BeginStep({.time = Clock::Now()}); });
    if (choice.duration_ns) {
      worker_.Post([this] { EndStep(Clock::Now()); }, In(nanoseconds(choice.after_ns + *choice.duration_ns)));
    }
  } else if (options_.first_step() == 1 && choice.mode != Mode::kProfilerApi) {
    when_counting_starts([this] { Advance([this] { return schedule_.Arm(); }); });
  }
}

bool Session::BeginStep(const Marker& marker) {
  if (retake_planned_) RetakeIfDue();
  return Advance([&] {
    if (schedule_.finished() && !exiting_) SayThatItGoesOn();
    return schedule_.Begin(marker);
  });
}

// From this `run` can tell that a launcher has not passed its SIGTERM on.
void Session::SayThatItGoesOn() {
  ++steps_since_stop_;
  if (!Passed(next_append_)) return;
  next_append_ = In(kGoesOnPeriod);
  worker_.Post([count = steps_since_stop_] { LeaveNote(schema::kGoesOnNote, std::to_string(count)); });
}

void Session::RetractMissedPops(int64_t count, bool before_capture_ended) {
  budget_.CountLoss(schema::Loss::kMissedPops, -count);
  if (before_capture_ended) Postpone(1, "a range inside its marker, and of the same name, was taken for an update");
}

bool Session::PreferOuter(const Marker& outer, int inner_convention) {
  return Advance([&] { return schedule_.PreferOuter(outer, inner_convention); });
}

void Session::EndStep(int64_t time) {
  Advance([&] { return schedule_.End(time); });
}

void Session::ArmForNextStep() {
  Advance([this] { return schedule_.ArmForNext(); });
}

bool Session::Advance(const std::function<Actions()>& change) {
  Actions actions;
  {
    // Jobs are posted under the lock, so that an exit on another thread cannot slip its own in before them.
    const std::scoped_lock lock(mutex_);
    actions = change();
    if (actions.first) {
      taking_census_ = false;
      if (options_.stop_after && records_)
        worker_.Post([this] { WithOwnDescriptors([this] { barrier_.Hold(FindStanding()); }); });
    }
    if (actions.arm) worker_.Post([this] { WithOwnDescriptors([this] { threads_when_armed_ = ThreadTimes::Now(); }); });
    if (actions.write) worker_.Post([this] { WriteDump(); });
    if (actions.stop) {
      next_append_ = {};
      worker_.Post([this] { Stop(); });
    } else if (actions.counted && phase() == Phase::kDone && Passed(next_append_)) {
      next_append_ = In(kAppendPeriod);
      worker_.Post([this] { AppendSteps(std::nullopt); });
    }
  }
  if (actions.arm) ArmTracer();
  if (actions.stop && options_.choice.mode != Mode::kWhole) std::this_thread::sleep_for(kPauseAtStop);
  return actions.counted;
}

void Session::Attach(DeviceTracer* tracer) {
  cuda_initialized_ = true;
  tracer_ = tracer;
  if (const Phase now = phase(); now == Phase::kArmed || now == Phase::kRecording) ArmTracer();
}

void Session::ArmTracer() {
  if (DeviceTracer* tracer = tracer_; tracer != nullptr && !tracer_armed_.exchange(true)) tracer->Arm();
}

void Session::Postpone(int64_t steps, std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  const bool too_early = schedule_.Postpone(steps);
  retake_planned_ = schedule_.retake_planned();
  if (!too_early || !records_ || std::exchange(said_not_typical_, true)) return;
  late_problems_.push_back({CaptureGap::kNotTypical, "update " + std::to_string(schedule_.first_step()) +
                                                         " is not typical: " + std::string(reason)});
  if (phase() >= Phase::kWriting) worker_.Post([this] { AppendSteps(std::nullopt); });
}

// The wait falls in the step that arms, which is not timed.
void Session::RetakeIfDue() {
  {
    const std::scoped_lock lock(mutex_);
    if (!schedule_.RetakeDue() || !retake_planned_.exchange(false)) return;
  }
  cut_drain_short_ = !worker_.Finish(In(kRetakeDrainPatience));
  const bool written = worker_.Finish(In(kRetakeWritePatience));
  const std::scoped_lock lock(mutex_);
  if (!written || tracer_hung_) schedule_.DropRetake();
  if (!schedule_.Retake()) return;
  cut_drain_short_ = tracer_armed_ = probing_ = said_not_typical_ = false;
  late_problems_.clear();
  probes_.StartAgain();
  first_log_ = logs_.size();
  ++capture_number_;
}

void Session::AddProblem(Problem problem) {
  const std::scoped_lock lock(mutex_);
  problems_.push_back(std::move(problem));
}

ThreadLog* Session::NewLog() {
  if (!budget_.Take(sizeof(ThreadLog))) return nullptr;
  auto log = std::make_unique<ThreadLog>(budget_);
  const std::scoped_lock lock(mutex_);
  return logs_.emplace_back(std::move(log)).get();
}

void Session::NameThread(uint32_t tid, std::string_view name) {
  if (phase() == Phase::kDone || !budget_.Take(name.size() + sizeof(std::string))) return;
  const std::scoped_lock lock(mutex_);
  names_.threads[tid] = name;
}

void Session::NameStream(void* handle, std::string_view name) {
  DeviceTracer* tracer = tracer_;
  if (tracer == nullptr || phase() >= Phase::kWriting) return;
  const std::optional<uint32_t> stream = tracer->StreamId(handle);
  if (!stream || !budget_.Take(name.size() + sizeof(std::string))) return;
  const std::scoped_lock lock(mutex_);
  names_.streams[*stream] = name;
}

void Session::WriteDump() {
  Capture capture;
  capture.base_ns = base_ns_;
  capture.threads_when_armed = threads_when_armed_;
  WithOwnDescriptors([&capture] { capture.threads = ThreadTimes::Now(); });
  {
    const std::scoped_lock lock(mutex_);
    capture.host = schedule_.capture();
  }
  const auto drain = std::make_shared<Drain>();
  DeviceTracer* tracer = tracer_armed_ ? tracer_.load() : nullptr;
  if (tracer != nullptr) CollectDeviceRecords(*tracer, drain, capture);
  WithOwnDescriptors([&] { CreateFile(capture); });

  drain->written.Set();
  tracer_hung_ = tracer != nullptr && !drain->stopped.WaitUntil(In(kVendorPatience));
  {
    const std::scoped_lock lock(mutex_);
    schedule_.TracingStopped(Clock::Now());
  }
  for (const ThreadLog* log : capture.logs) log->Release();
}

void Session::CollectDeviceRecords(DeviceTracer& tracer, const std::shared_ptr<Drain>& drain, Capture& capture) {
  const Deadline deadline = In(nanoseconds(options_.device_wait_ns));
  const auto flush = [this, &tracer, drain, host = capture.host, deadline] {
    tracer.Drain(host, [&] { return cut_drain_short_ || Passed(deadline); });
    drain->drained.Set();
  };
  const auto stop = [&tracer, drain] {
    tracer.Stop();
    drain->stopped.Set();
  };
  const bool started = StartThread([flush, stop, drain] {
    flush();
    drain->written.WaitUntil(In(kWritePatience));
    stop();
  });
  if (!started) flush();
  const bool drained = drain->drained.WaitUntil(deadline + kVendorPatience);
  capture.tracer = tracer.info();
  capture.device = tracer.Take();
  if (!started) stop();
  if (!drained)
    capture.device.problems.push_back({CaptureGap::kCuptiError, "CUPTI did not finish flushing its records"});
}

void Session::CreateFile(Capture& capture) {
  const Mode mode = options_.choice.mode;
  const Standing standing = FindStanding();
  if (options_.stop_after) barrier_.Hold(standing);
  capture.loader = standing == Standing::kLoader;
  capture.driver = FindDriver();
  std::vector<Problem>& problems = capture.device.problems;
  {
    const std::scoped_lock lock(mutex_);
    capture.armed_at = schedule_.armed_at();
    capture.marker = schedule_.marker_name();
    capture.warmup_steps = schedule_.steps_before_capture();
    capture.clock_pairs = schedule_.clock_pairs();
    capture.steps = schedule_.TakeStepsForDump();
    capture.names = names_;
    for (size_t i = first_log_; i < logs_.size(); ++i) capture.logs.push_back(logs_[i].get());
    problems.insert(problems.end(), problems_.begin(), problems_.end());
    std::ranges::move(std::exchange(late_problems_, {}), std::back_inserter(problems));
  }

  // A launcher or a helper process may have loaded us and done nothing.
  if (mode == Mode::kWhole && capture.logs.empty() && capture.device.calls.empty()) {
    ExplainMiss();
    return;
  }
  const bool first_dump = !file_.in_place();
  if (const std::optional<Problem> absence = CudaAbsence(capture.driver)) {
    if (first_dump && !capture.loader) Tell(absence->text + "; the dump has NVTX ranges only");
    problems.push_back(*absence);
  }
  if (capture.tracer && capture.warmup_steps == 0 && (schema::IsChained(mode) || mode == Mode::kProfilerApi))
    problems.push_back({CaptureGap::kNotWarmedUp, "no update ran under tracing before this one"});
  const bool created = file_.Create([&](RecordWriter& out) {
    WriteCapture(out, options_, placement_, budget_, capture);
    probes_.Write(out);
  });
  if (created && first_dump && !LeaveNote(schema::kDumpNote, file_.path().string()))
    Tell("wrote " + schema::Printable(file_.path().string()));
}

void Session::AppendSteps(std::optional<schema::EndReason> end) {
  std::vector<StepTimes> steps;
  std::vector<Problem> problems;
  {
    const std::scoped_lock lock(mutex_);
    steps = schedule_.TakeSteps();
    problems.swap(late_problems_);
  }
  if (steps.empty() && problems.empty() && !end && probes_.empty()) return;
  const auto fill = [&](RecordWriter& out) {
    WriteProblems(out, problems);
    WriteSteps(out, steps);
    probes_.Write(out);
  };
  WithOwnDescriptors([&] { file_.Append(fill, end); });
}

Standing Session::FindStanding() {
  if (cuda_initialized_ || !schema::UsesRanges(options_.choice.mode) || !SpawnedByProgram()) return Standing::kTrainer;
  const std::scoped_lock lock(mutex_);
  if (schedule_.by_request()) return Standing::kTrainer;
  const bool guessed = options_.choice.mode == Mode::kAuto;
  return guessed && schema::SuitsLoader(schedule_.marker_name()) ? Standing::kLoader : Standing::kSpawned;
}

void Session::Stop() {
  AppendSteps(schema::EndReason::kStopAfter);
  FlushProgramOutput();  // Before the release, after which another rank may end this one.
  bool stops = false;
  WithOwnDescriptors([&] {
    barrier_.Hold(FindStanding());
    barrier_.Release();
    stops = barrier_.MayStop(In(nanoseconds(options_.device_wait_ns) + kPeerPatience), exiting_) &&
            !LeaveNote(schema::kStopNote);
  });
  // Not exit(): the program's threads are still running, and would meet destroyed statics.
  if (stops) _exit(0);
}

void Session::Exit() {
  // The pid differs in a child that was made without the fork handlers.
  if (getpid() != pid_ || exiting_.exchange(true)) return;
  // exit() from a signal handler may have interrupted this very thread while it held the lock.
  for (const Deadline deadline = In(kVendorPatience); !mutex_.try_lock(); std::this_thread::sleep_for(1ms)) {
    if (Passed(deadline)) return;
  }
  mutex_.unlock();

  Advance([this] { return schedule_.Exit(Clock::Now()); });
  if (phase() >= Phase::kWriting || capture_number() > 1) {
    worker_.Post([this] { AppendSteps(schema::EndReason::kExit); });
  } else if (records_) {
    ExplainMiss();
  }
  if (!worker_.Finish(In(nanoseconds(options_.device_wait_ns) + kWritePatience))) {
    Tell("gave up waiting for the dump to be written to " + schema::Printable(options_.output));
  }
  if (options_.stop_after) barrier_.Release();
}

void Session::ExplainMiss() {
  Miss miss;
  miss.elapsed_ns = Clock::Now() - base_ns_;
  miss.seen = census_.Rows();
  {
    const std::scoped_lock lock(mutex_);
    if (options_.choice.mode != Mode::kWhole) miss.steps_seen = schedule_.count();
    miss.markers_before_after = schedule_.steps_before_capture() >= options_.first_step();
    miss.marker_open = schedule_.marker_open();
    miss.marker = schedule_.marker_name();
    miss.problems = problems_;
  }
  if (!schema::UsesRanges(options_.choice.mode)) {
    if (const std::optional<Problem> absence = CudaAbsence(FindDriver())) miss.problems.push_back(*absence);
  }
  int64_t weight = miss.steps_seen << 32U;
  for (const Census::Row& row : miss.seen) weight += row.count;
  ReportMiss(MissMessage(options_, miss), weight);
}

std::optional<Problem> Session::CudaAbsence(const DriverInfo& driver) const {
  if (cuda_initialized_) return std::nullopt;
  if (!driver.present) return Problem{CaptureGap::kNoDriver, "no NVIDIA driver was found"};
  return Problem{CaptureGap::kCudaNotInitialized, "the program had not initialised CUDA"};
}

}  // namespace tracegraph::inject
