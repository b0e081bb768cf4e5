// Writes a dump of steps that no capture recorded, from what is always at hand: step times, the ring of recent ranges
// and the lasting probes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "inject/capture/dump_file.h"
#include "inject/watch/range_ring.h"
#include "inject/watch/watchdog.h"

namespace tracegraph::inject {

// Ranges that reach past `time` are cut to it.
void WriteRecentRanges(RecordWriter& out, std::vector<RecentRange> ranges, Interval time);

// The text of a `stuck` probe. `collective` is that of the program's latest `collective` probe, if there was one.
std::string StuckProbe(const RunningStep& step, int64_t now, std::span<const RecentRange> ranges,
                       std::span<const ThreadSample> threads, std::string_view collective);

}  // namespace tracegraph::inject
