// Turns the threads' range events into `span` and `mark` records.
#pragma once

#include <cstdint>
#include <span>

#include "inject/capture/clock.h"
#include "inject/capture/dump_file.h"
#include "inject/capture/thread_log.h"

namespace tracegraph::inject {

// The spans always form a sound hierarchy: a range that began before `armed_at`, or has not ended, is marked as cut,
// and a thread's times never run backwards, even if the clock did.
void WriteRanges(RecordWriter& out, std::span<const ThreadLog* const> logs, int64_t armed_at, Interval capture);

}  // namespace tracegraph::inject
