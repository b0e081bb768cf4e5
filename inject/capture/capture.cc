#include "inject/capture/capture.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <utility>

#include "inject/capture/descriptors.h"
#include "inject/capture/launcher_link.h"
#include "inject/capture/message.h"
#include "inject/capture/timeouts.h"
#include "schema/text.h"

namespace tracegraph::inject {

using schema::CaptureGap;

Capture::Capture(const schema::CaptureOptions& options, const schema::Placement& placement, Budget& budget,
                 int64_t base_ns, const Capture* replaces)
    : options_(options),
      placement_(placement),
      budget_(budget),
      base_ns_(base_ns),
      is_retake_(replaces != nullptr),
      file_(replaces != nullptr ? replaces->file_
                                : std::make_shared<DumpFile>(options.output, FileStem(placement), base_ns, budget)) {}

Capture::Capture(const schema::CaptureOptions& options, const schema::Placement& placement, Budget& budget,
                 int64_t base_ns, std::shared_ptr<Order> order, const std::filesystem::path& folder)
    : options_(options),
      placement_(placement),
      budget_(budget),
      base_ns_(base_ns),
      order_(std::move(order)),
      file_(std::make_shared<DumpFile>(folder, FileStem(placement), base_ns, budget)) {}

void Capture::ArmTracer(DeviceTracer& tracer) {
  if (tracer_.exchange(&tracer) == nullptr) tracer.Arm();
}

void Capture::StartRecording(int64_t time) {
  recorded_.start = time;
  armed_at_ = std::min(armed_at_, time);
  clock_pairs_.emplace_back();
}

void Capture::ExtendRecording(int64_t time) { recorded_.end = std::max(time, recorded_.start); }

void Capture::StopRecording() { clock_pairs_.emplace_back(); }

std::vector<const ThreadLog*> Capture::Logs() const {
  std::vector<const ThreadLog*> logs;
  logs.reserve(logs_.size());
  for (const std::shared_ptr<ThreadLog>& log : logs_) logs.push_back(log.get());
  return logs;
}

bool Capture::MarkNotTypical(int64_t step, std::string_view reason) {
  if (std::exchange(not_typical_, true)) return false;
  problems_.push_back(
      {CaptureGap::kNotTypical, "step " + std::to_string(step) + " is not typical: " + std::string(reason)});
  return true;
}

std::vector<Problem> Capture::TakeProblems() { return std::exchange(problems_, {}); }

void Capture::SampleThreadsWhenArmed() {
  WithOwnDescriptors([this] { threads_when_armed_ = ThreadTimes::Now(); });
}

CaptureData Capture::Collect() {
  CaptureData data{.base_ns = base_ns_,
                   .armed_at = armed_at_,
                   .host = recorded_,
                   .mode = options_.choice.mode,
                   .clock_pairs = clock_pairs_,
                   .threads_when_armed = threads_when_armed_};
  WithOwnDescriptors([&data] { data.threads = ThreadTimes::Now(); });
  if (DeviceTracer* tracer = tracer_) DrainTracer(*tracer, data);
  return data;
}

void Capture::DrainTracer(DeviceTracer& tracer, CaptureData& data) {
  drain_began_ = true;
  const Deadline deadline = In(std::chrono::nanoseconds(options_.device_wait_ns));
  const auto drain = [this, &tracer, deadline] {
    tracer.Drain(recorded_, [&] { return drain_cut_short_ || Passed(deadline); });
    drained_.Set();
  };
  const auto stop = [this, &tracer] {
    tracer.Stop();
    stopped_.Set();
  };
  const bool started = StartThread([this, self = shared_from_this(), drain, stop] {
    drain();
    may_stop_.WaitUntil(In(kWritePatience));
    stop();
  });
  if (!started) drain();
  const bool drained = drained_.WaitUntil(deadline + kVendorPatience);
  data.tracer = tracer.info();
  data.device = tracer.Take();
  if (!started) stop();
  if (!drained) data.device.problems.push_back({CaptureGap::kCuptiError, "CUPTI did not finish flushing its records"});
}

bool Capture::CreateDump(CaptureData& data, const std::optional<Problem>& no_cuda, ProbeLog& probes) {
  const bool first_dump = !file_->in_place() && order_ == nullptr;
  if (no_cuda) {
    if (first_dump && !data.loader) Tell(no_cuda->text + "; the dump has NVTX ranges only");
    data.device.problems.push_back(*no_cuda);
  }
  const schema::Mode mode = data.mode;
  data.survey = is_survey_;
  if (data.survey) data.warmup_steps = 0;
  if (data.tracer && !data.survey && data.warmup_steps == 0 &&
      (schema::IsChained(mode) || mode == schema::Mode::kProfilerApi))
    data.device.problems.push_back({CaptureGap::kNotWarmedUp, "no step ran under tracing before this one"});
  const Probes waiting = probes.TakeWaiting();  // First, so that every stack that they name is among the lasting ones.
  return CreateFile([&](RecordWriter& out) { WriteCapture(out, options_, placement_, budget_, data); }, waiting,
                    probes);
}

bool Capture::CreateFile(const DumpFile::Fill& fill, const Probes& waiting, ProbeLog& probes) {
  const bool is_new = !file_->in_place();
  const Probes lasting = probes.Lasting(0);
  if (!file_->Create([&](RecordWriter& out) {
        fill(out);
        WriteProbes(out, lasting);
        WriteProbes(out, waiting);
      }))
    return false;
  file_->lasting_probes = lasting.size();
  const bool known = order_ != nullptr ? order_->cause == Order::Cause::kSnap
                                       : !is_new || LeaveNote(schema::kDumpNote, file_->path().string());
  if (!known) Tell("wrote " + schema::Printable(file_->path().string()));
  return true;
}

void Capture::RemoveDump() {
  if (!file_->in_place()) return;
  std::error_code ignored;
  std::filesystem::remove(file_->path(), ignored);
  if (order_ == nullptr) WithdrawNote(schema::kDumpNote);
}

void Capture::StopTracer() {
  may_stop_.Set();
  tracer_hung_ = drain_began_ && !stopped_.WaitUntil(In(kVendorPatience));
}

void Capture::AppendToDump(const Segment& segment, ProbeLog& probes) {
  if (!file_->in_place()) return;
  const Probes lasting = probes.Lasting(file_->lasting_probes);
  if (segment.steps.empty() && segment.blocks.empty() && segment.problems.empty() && segment.probes.empty() &&
      !segment.end && lasting.empty())
    return;
  file_->lasting_probes += lasting.size();
  const auto fill = [&](RecordWriter& out) {
    WriteProblems(out, segment.problems);
    WriteSteps(out, segment.steps);
    WriteBlocks(out, segment.blocks);
    WriteProbes(out, lasting);
    WriteProbes(out, segment.probes);
  };
  WithOwnDescriptors([&] { file_->Append(fill, segment.end); });
}

}  // namespace tracegraph::inject
