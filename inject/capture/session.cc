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

}  // namespace

Session::Session(schema::CaptureOptions options, schema::Placement placement)
    : options_(std::move(options)),
      placement_(std::move(placement)),
      records_(options_.CapturesRank(placement_.rank.value_or(0))),
      pid_(getpid()),
      budget_(options_.max_memory_bytes),
      barrier_(options_.output, placement_, FileStem(placement_)),
      steps_(options_, records_, budget_),
      trigger_(options_, steps_) {
  capture_ = &captures_.emplace_back(options_, placement_, budget_, base_ns_);
}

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
  if (DeviceTracer* tracer = tracer_) capture().ArmTracer(*tracer);
}

void Session::AddProblem(Problem problem) {
  const std::scoped_lock lock(mutex_);
  problems_.push_back(std::move(problem));
}

ThreadLog* Session::NewLog() {
  if (!budget_.Take(sizeof(ThreadLog))) return nullptr;
  auto log = std::make_unique<ThreadLog>(budget_);
  const std::scoped_lock lock(mutex_);
  return capture().AddLog(std::move(log));
}

void Session::NameThread(uint32_t tid, std::string_view name) {
  if ((phase() == Phase::kDone && !surveyed_) || !budget_.Take(name.size() + sizeof(std::string))) return;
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
  Capture& written = capture();
  CaptureData data = written.Collect();
  WithOwnDescriptors([&] {
    const Standing standing = FindStanding();
    if (options_.stop_after) barrier_.Hold(standing);
    data.loader = standing == Standing::kLoader;
    data.driver = FindDriver();
    AddGuardedData(data);
    // A launcher or a helper process may have loaded us and done nothing.
    if (options_.choice.mode == Mode::kWhole && data.logs.empty() && data.device.calls.empty()) {
      ExplainMiss();
    } else {
      written.CreateDump(data, CudaAbsence(data.driver), probes_);
    }
  });
  written.StopTracer();
  {
    const std::scoped_lock lock(mutex_);
    written.NoteDone();
    phase_ = Phase::kDone;
  }
  for (const ThreadLog* log : data.logs) log->Release();
}

// Adds the data that the program's threads may still be changing, which needs the lock.
void Session::AddGuardedData(CaptureData& data) {
  const std::scoped_lock lock(mutex_);
  data.marker = steps_.marker_name();
  data.warmup_steps = StepsBeforeCapture();
  data.steps = steps_.TakeEnded();
  // A retake's dump gets all the steps of the dump that it replaces.
  if (const auto& history = steps_.history(); history && capture().is_retake()) data.steps = *history;
  data.names = names_;
  data.logs = capture().Logs();
  std::ranges::copy(problems_, std::back_inserter(data.device.problems));
  std::ranges::move(capture().TakeProblems(), std::back_inserter(data.device.problems));
}

void Session::AppendSteps(std::optional<schema::EndReason> end) {
  std::unique_lock lock(mutex_);
  Capture& written = capture();
  const std::vector<schema::StepBlock> blocks = steps_.TakeBlocks(/*all=*/end.has_value());
  const std::vector<StepTimes> steps = steps_.TakeEnded();
  const std::vector<Problem> problems = written.TakeProblems();
  lock.unlock();
  written.AppendToDump(steps, blocks, problems, probes_, end);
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
  if (phase() >= Phase::kWriting || capture().is_retake()) {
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
