#include "inject/capture/write_capture.h"

#include <unistd.h>

#include <array>
#include <ctime>

#include "inject/capture/device_selection.h"
#include "inject/capture/write_device.h"
#include "inject/capture/write_ranges.h"
#include "schema/redact.h"
#include "schema/system.h"

namespace tracegraph::inject {
namespace {

using schema::Field;
using schema::Kind;

// GPU times may be off by microseconds. Times that are off by more than this come from another clock.
constexpr int64_t kClockMarginNs = 1'000'000'000;

std::string UtcText(int64_t epoch_ns) {
  const time_t seconds = epoch_ns / 1'000'000'000;
  tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

void WriteHeader(RecordWriter& out, const schema::CaptureOptions& options, const schema::Placement& placement,
                 const CaptureData& capture) {
  using enum schema::HeaderField;
  std::string tags = "{}";
  for (const auto& [key, value] : schema::Redacted(options.tags)) RecordWriter::AddMember(tags, key, value);
  const schema::Mode mode = capture.mode;
  out.Begin(Kind::kHeader)
      .Put(kSchema, schema::kDumpSchema)
      .Put(kTracegraphVersion, TRACEGRAPH_VERSION)
      .Put(kBaseNs, std::to_string(capture.base_ns))
      .Put(kClock, Clock::source().name)
      .Put(kTime, UtcText(capture.host.start))
      .Put(kMode, mode == schema::Mode::kAuto && !capture.survey ? schema::Mode::kBetween : mode)
      .PutIf(!capture.marker.empty(), kMarker, capture.marker)
      .PutTime(kStartNs, capture.host.start)
      .PutTime(kEndNs, capture.host.end)
      .Put(kWarmupUpdates, capture.warmup_steps)
      .PutIf(options.choice.after_ns > 0, kAfterNs, options.choice.after_ns)
      .Put(kHost, HostName())
      .Put(kBootId, BootId())
      .Put(kPid, getpid())
      .PutIf(!placement.job.empty(), kJob, placement.job)
      .Put(kRank, placement.rank)
      .Put(kLocalRank, placement.local_rank)
      .Put(kWorldSize, placement.world_size)
      .PutIf(capture.loader, kLoader, true)
      .PutIf(capture.fixed_window, kFixedWindow, true)
      .Put(kCores, schema::UsableCores())
      .PutIf(!capture.threads.busy_ns.empty(), kThreads, std::ssize(capture.threads.busy_ns))
      .Put(kBusyThreads, capture.threads.BusySince(capture.threads_when_armed))
      .Put(kDriverVersion, capture.driver.version)
      .Put(kCudaVersion, capture.driver.cuda_version)
      .Put(kDeviceTracing, capture.tracer.has_value());
  if (capture.tracer)
    out.Put(kCuptiVersion, capture.tracer->library_version).Put(kCuptiPath, capture.tracer->library_path);
  out.PutJson(kTags, tags).Put(kCommand, CommandLine()).End();
}

// If CUPTI would not give system thread ids, those of the threads that used NVTX can still be recovered.
void TranslateThreadIds(CaptureData& capture) {
  std::map<uint32_t, uint32_t> system_ids;
  for (const ThreadLog* log : capture.logs) system_ids[log->pthread_id()] = log->tid();
  const auto translate = [&system_ids](uint32_t& tid) {
    if (const auto found = system_ids.find(tid); found != system_ids.end()) tid = found->second;
  };
  for (CallRecord& call : capture.device.calls) translate(call.tid);
  for (OverheadRecord& overhead : capture.device.overheads) translate(overhead.tid);
}

// Prefers a name given through NVTX, then the thread's current OS name, then the name that it had when it began to
// record.
void CompleteThreadNames(CaptureData& capture) {
  std::map<uint32_t, std::string> names;
  for (const ThreadLog* log : capture.logs) names[log->tid()] = log->name();
  for (const CallRecord& call : capture.device.calls) names.try_emplace(call.tid);
  for (auto& [tid, name] : names) {
    if (const auto given = capture.names.threads.find(tid); given != capture.names.threads.end()) {
      name = given->second;
    } else if (std::string current = ThreadName(tid); !current.empty()) {
      name = std::move(current);
    }
  }
  capture.names.threads = std::move(names);
}

}  // namespace

void DescribeAsWhole(CaptureData& capture) {
  capture.mode = schema::Mode::kWhole;
  capture.fixed_window = true;
  capture.marker.clear();
  capture.warmup_steps = 0;
  capture.steps = {{.number = 1, .host = capture.host, .state = schema::StepState::kCaptured}};
}

void WriteCapture(RecordWriter& out, const schema::CaptureOptions& options, const schema::Placement& placement,
                  Budget& budget, CaptureData& capture) {
  const Interval plausible{capture.armed_at - kClockMarginNs,
                           std::max(Clock::Now(), capture.host.end) + kClockMarginNs};
  if (capture.mode == schema::Mode::kBetweenKernel) {
    SnapToLaunches(capture.device, capture.steps, capture.host);
  }
  budget.CountLoss(schema::Loss::kImplausibleCalls, KeepCapture(capture.device, capture.host, plausible));
  if (std::optional<Problem> why = ExplainNoKernels(capture.device)) capture.device.problems.push_back(*std::move(why));
  if (capture.tracer && !capture.tracer->system_thread_ids) TranslateThreadIds(capture);
  CompleteThreadNames(capture);

  WriteHeader(out, options, placement, capture);
  WriteProblems(out, capture.device.problems);
  for (const ClockPair& pair : capture.clock_pairs) {
    out.Begin(Kind::kClock).PutTime(Field::kTimeNs, pair.time).Put(Field::kRawNs, std::to_string(pair.raw)).End();
  }
  for (const auto& [tid, text] : capture.names.threads) {
    if (text.empty()) continue;
    const int64_t name = out.Name(text);
    out.Begin(Kind::kThread).Put(Field::kTid, tid).Put(Field::kName, name).End();
  }
  WriteSteps(out, capture.steps);
  WriteRanges(out, capture.logs, capture.armed_at, capture.host);
  WriteDeviceRecords(out, capture.device, capture.names.streams, plausible);
}

void WriteProblems(RecordWriter& out, std::span<const Problem> problems) {
  for (const Problem& problem : problems) {
    out.Begin(Kind::kGap).Put(Field::kCode, problem.code).Put(Field::kText, problem.text).End();
  }
}

void WriteSteps(RecordWriter& out, std::span<const StepTimes> steps) {
  for (const StepTimes& step : steps) {
    out.Begin(Kind::kUpdate)
        .Put(Field::kNumber, step.number)
        .Put(Field::kState, step.state)
        .PutIf(step.tid != 0, Field::kTid, step.tid)
        .PutTime(Field::kStartNs, step.host.start)
        .PutTime(Field::kEndNs, step.host.end)
        .Put(Field::kStepKind, step.work.kind)
        .Put(Field::kRequests, step.work.requests)
        .Put(Field::kTokens, step.work.tokens)
        .Put(Field::kSamples, step.work.samples)
        .PutIf(step.work.chores != 0, Field::kChores, step.work.ChoresText())
        .End();
  }
}

void WriteBlocks(RecordWriter& out, std::span<const schema::StepBlock> blocks) {
  for (const schema::StepBlock& block : blocks) {
    std::string buckets = "{}";
    for (const auto& [number, count] : block.buckets) RecordWriter::AddMember(buckets, std::to_string(number), count);
    out.Begin(Kind::kUpdateBlock)
        .Put(Field::kNumber, block.first)
        .Put(Field::kLastNumber, block.last)
        .Put(Field::kCount, block.count)
        .Put(Field::kTotalNs, block.total_ns)
        .Put(Field::kStepKind, block.kind)
        .Put(Field::kTokens, block.tokens)
        .Put(Field::kSamples, block.samples)
        .PutJson(Field::kBuckets, buckets)
        .End();
  }
}

}  // namespace tracegraph::inject
