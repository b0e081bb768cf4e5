// Writes a dump's first segment: the header, and everything recorded for the selected steps.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inject/capture/clock.h"
#include "inject/capture/device_records.h"
#include "inject/capture/device_tracer.h"
#include "inject/capture/dump_file.h"
#include "inject/capture/process_info.h"
#include "inject/capture/step_counter.h"
#include "inject/capture/thread_log.h"
#include "schema/job.h"
#include "schema/options.h"

namespace tracegraph::inject {

// What the program has called its threads and streams.
struct GivenNames {
  std::map<uint32_t, std::string> threads;
  std::map<uint32_t, std::string> streams;
};

// What a capture and its session have gathered for the dump.
struct CaptureData {
  int64_t base_ns = 0;
  int64_t armed_at = 0;
  Interval host;
  schema::Mode mode{};
  std::string marker;
  int64_t warmup_steps = 0;
  bool loader = false;  // The process may be one of the program's data loaders.
  bool fixed_window = false;
  bool survey = false;  // It has no steps, and the analyzer is to find them.
  std::vector<ClockPair> clock_pairs;
  std::vector<StepTimes> steps;
  std::vector<const ThreadLog*> logs;
  GivenNames names;
  DriverInfo driver;
  ThreadTimes threads_when_armed;
  ThreadTimes threads;
  std::optional<TracerInfo> tracer;
  DeviceRecords device;
};

// Makes the capture's interval its only step, as under `--whole`.
void DescribeAsWhole(CaptureData& capture);

// Trims `capture.device` to the records that the dump keeps, and then writes the segment.
void WriteCapture(RecordWriter& out, const schema::CaptureOptions& options, const schema::Placement& placement,
                  Budget& budget, CaptureData& capture);

void WriteProblems(RecordWriter& out, std::span<const Problem> problems);
void WriteSteps(RecordWriter& out, std::span<const StepTimes> steps);
void WriteBlocks(RecordWriter& out, std::span<const schema::StepBlock> blocks);

}  // namespace tracegraph::inject
