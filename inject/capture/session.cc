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
#include "inject/capture/timeouts.h"
#include "schema/range_names.h"

namespace tracegraph::inject {
namespace {

using namespace std::chrono_literals;
using schema::CaptureGap;
using schema::Mode;
using std::chrono::nanoseconds;

// Registered strings and domains get at most 1/N of `--max-memory`. They come before the capture and are never freed,
// so they must leave most of it to the capture.
constexpr int64_t kStringsShare = 4;
constexpr int64_t kDomainsShare = 16;

// A long job may name new threads or streams for ever.
constexpr size_t kMostGivenNames = 10'000;

void KeepName(std::map<uint32_t, std::string>& names, uint32_t id, std::string_view name, Budget& budget) {
  if (const auto old = names.extract(id)) budget.Give(old.mapped().size() + sizeof(std::string));
  if (names.size() < kMostGivenNames && budget.Take(name.size() + sizeof(std::string))) names[id] = name;
}

}  // namespace

Session::Session(schema::CaptureOptions options, schema::Placement placement)
    : options_(std::move(options)),
      placement_(std::move(placement)),
      records_(options_.CapturesRank(placement_.rank.value_or(0))),
      pid_(getpid()),
      budget_(options_.max_memory_bytes),
      rings_(options_.slow_factor && records_ ? std::make_unique<RangeRings>(budget_) : nullptr),
      barrier_(options_.output, placement_, FileStem(placement_)),
      steps_(options_, records_, budget_),
      trigger_(options_, steps_) {
  SetCapture(std::make_shared<Capture>(options_, placement_, budget_, base_ns_));
  if (rings_ != nullptr) slow_policy_.emplace(options_.slow_factor.value_or(1));
  if (!options_.on_demand) return;
  main_.reset();
  phase_ = Phase::kDone;
}

void Session::SetCapture(std::shared_ptr<Capture> capture) {
  capture_ = std::move(capture);
  if (capture_->order() == nullptr) main_ = capture_;
  probing_ = false;
  ++capture_serial_;
}

std::shared_ptr<Capture> Session::CurrentCapture() {
  const std::scoped_lock lock(mutex_);
  return capture_;
}

void Session::Start() {
  Registry::Strings().ChargeTo(budget_, static_cast<size_t>(options_.max_memory_bytes / kStringsShare));
  Registry::Domains().ChargeTo(budget_, static_cast<size_t>(options_.max_memory_bytes / kDomainsShare));
  keeps_watch_ = options_.stays_on() && StartThread([this] { KeepWatch(); });
  if (options_.on_demand) return;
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
    when_counting_starts([this] { Advance([this](Transitions& transitions) { Arm(transitions); }); });
  }
}

void Session::Attach(DeviceTracer* tracer) {
  cuda_initialized_ = true;
  tracer_ = tracer;
  if (const Phase now = phase(); now == Phase::kArmed || now == Phase::kRecording) ArmTracer();
  // A preloaded library begins a `--whole` capture before Python has started.
  if (options_.stacks && is_python_ && phase() == Phase::kRecording) sampler_.Start(/*may_run_python=*/false);
}

PythonSampler::Task Session::SamplersTask() const {
  using enum PythonSampler::Task;
  if (exiting_) return kStop;
  if (phase() == Phase::kArmed) return kRehearse;
  return phase() == Phase::kRecording ? kSample : kStop;
}

void Session::ArmTracer() {
  if (DeviceTracer* tracer = tracer_) CurrentCapture()->ArmTracer(*tracer);
}

void Session::AddProblem(Problem problem) {
  const std::scoped_lock lock(mutex_);
  problems_.push_back(std::move(problem));
}

std::pair<std::shared_ptr<ThreadLog>, uint64_t> Session::NewLog() {
  const auto log = budget_.Take(sizeof(ThreadLog)) ? std::make_shared<ThreadLog>(budget_) : nullptr;
  const std::scoped_lock lock(mutex_);
  if (log != nullptr) capture_->AddLog(log);
  return {log, capture_serial_};
}

void Session::NameThread(uint32_t tid, std::string_view name) {
  if (phase() == Phase::kDone && !surveyed_ && !options_.stays_on()) return;
  const std::scoped_lock lock(mutex_);
  KeepName(names_.threads, tid, name, budget_);
}

void Session::NameStream(void* handle, std::string_view name) {
  DeviceTracer* tracer = tracer_;
  if (tracer == nullptr || (phase() >= Phase::kWriting && !options_.stays_on())) return;
  const std::optional<uint32_t> stream = tracer->StreamId(handle);
  const std::scoped_lock lock(mutex_);
  if (stream) KeepName(names_.streams, *stream, name, budget_);
}

void Session::WriteDump() {
  const std::shared_ptr<Capture> written = CurrentCapture();
  CaptureData data = written->Collect();
  bool created = false;
  WithOwnDescriptors([&] {
    const Standing standing = FindStanding();
    if (options_.stop_after) barrier_.Hold(standing);
    data.loader = standing == Standing::kLoader;
    data.driver = FindDriver();
    AddGuardedData(data);
    // A launcher or a helper process may have loaded us and done nothing.
    if (options_.choice.mode == Mode::kWhole && !options_.on_demand && data.logs.empty() && data.device.calls.empty()) {
      ExplainMiss();
    } else {
      created = written->CreateDump(data, CudaAbsence(data.driver), probes_);
    }
  });
  written->StopTracer();
  std::unique_lock lock(mutex_);
  written->NoteDone();
  const std::vector<std::shared_ptr<ThreadLog>> logs = written->TakeLogs();
  if (written->tracer_hung()) GiveUpTracer();
  phase_ = Phase::kDone;
  if (Order* order = written->order())
    order->state = created ? schema::SnapState::kWritten : schema::SnapState::kFailed;
  if (written->is_timed() && !options_.torch) CloseLaterCapture();
  lock.unlock();
  for (const std::shared_ptr<ThreadLog>& log : logs) log->Release();
}

void Session::GiveUpTracer() {
  tracer_ = nullptr;
  problems_.push_back({CaptureGap::kCuptiError, "CUPTI hung when tracing was switched off earlier in this run"});
}

// Adds the data that the program's threads may still be changing, which needs the lock.
void Session::AddGuardedData(CaptureData& data) {
  const std::scoped_lock lock(mutex_);
  data.marker = steps_.marker_name();
  data.warmup_steps = StepsBeforeCapture();
  data.steps = capture_ == main_ ? steps_.TakeEnded() : capture_->TakeSteps();
  // A retake's dump gets all the steps of the dump that it replaces.
  if (const auto& history = steps_.history(); history && capture_->is_retake()) data.steps = *history;
  if (capture_->is_timed()) DescribeAsWhole(data);
  data.names = names_;
  data.logs = capture_->Logs();
  std::ranges::copy(problems_, std::back_inserter(data.device.problems));
  std::ranges::move(capture_->TakeProblems(), std::back_inserter(data.device.problems));
}

void Session::PostAppend(std::optional<schema::EndReason> end) {
  worker_.Post([this, end] { AppendSteps(end); });
}

bool Session::MainIsWritten() const {
  return main_ && (phase_ >= Phase::kWriting || capture_ != main_ || main_->is_retake());
}

void Session::AppendSteps(std::optional<schema::EndReason> end) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Capture> main = main_;
  if (main == nullptr) return;
  Segment segment{.problems = main->TakeProblems(), .end = end};
  // The dump of a fault covers only that moment, and a capture that replaces it will need the steps.
  if (main != fault_ || MainIsWritten()) {
    segment.blocks = steps_.TakeBlocks(/*all=*/end.has_value());
    segment.steps = steps_.TakeEnded();
  }
  if (capture_ == main) segment.probes = probes_.TakeWaiting();
  lock.unlock();
  main->AppendToDump(segment, probes_);
}

Standing Session::FindStanding() {
  if (cuda_initialized_ || !schema::UsesRanges(options_.choice.mode) || !SpawnedByProgram()) return Standing::kTrainer;
  const std::scoped_lock lock(mutex_);
  if (steps_.by_request()) return Standing::kTrainer;
  const bool guessed = options_.choice.mode == Mode::kAuto;
  return guessed && schema::SuitsLoader(steps_.marker_name()) ? Standing::kLoader : Standing::kSpawned;
}

void Session::StopProcess() {
  AppendSteps(schema::EndReason::kStopAfter);
  FlushProgramOutput();  // Flush before releasing the barrier, after which another rank's exit may kill this process.
  bool stops = false;
  WithOwnDescriptors([&] {
    barrier_.Hold(FindStanding());
    barrier_.Release();
    stops = barrier_.MayStop(In(nanoseconds(options_.device_wait_ns) + kPeerPatience), exiting_) &&
            !LeaveNote(schema::kStopNote);
  });
  // Not exit(): the program's threads are still running, and would use destroyed statics.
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

  AbandonSurveyOfStartUp();
  FinishSteps();
  std::unique_lock lock(mutex_);
  CloseLaterCapture();
  // Many programs stop at a NaN, before any capture can follow it.
  if (non_finite_ && !non_finite_->is_written && !fault_)
    PostFault(std::string(schema::kNanFolder) + std::to_string(non_finite_->number), non_finite_->time);
  const bool has_dump = !main_ || MainIsWritten() || fault_;
  if (has_dump) PostAppend(schema::EndReason::kExit);
  lock.unlock();
  if (!has_dump && records_) ExplainMiss();
  if (!worker_.Finish(In(nanoseconds(options_.device_wait_ns) + kWritePatience))) {
    Tell("gave up waiting for the dump to be written to " + schema::Printable(options_.output));
  }
  stop_watching_.Set();
  if (keeps_watch_) stopped_watching_.WaitUntil(In(kVendorPatience));
  if (options_.stop_after) barrier_.Release();
}

void Session::ExplainMiss() {
  Miss miss;
  miss.elapsed_ns = Clock::Now() - base_ns_;
  miss.seen = census_.Rows();
  {
    const std::scoped_lock lock(mutex_);
    if (options_.choice.mode != Mode::kWhole) miss.steps_seen = steps_.count();
    miss.markers_before_after = StepsBeforeCapture() >= options_.first_step();
    miss.marker_open = steps_.marker_open();
    miss.marker = steps_.marker_name();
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
