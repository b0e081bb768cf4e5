// What a Chrome trace says of its processes and tracks. Names may come after the events, so what a track holds is
// decided only at the end.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph::chrome {

using ProcessId = Id<struct Process>;

struct Process {
  std::string pid;
  std::string name;
  std::string labels;      // Kineto names every process after the program, and labels it "CPU" or "GPU 0".
  bool is_device = false;  // Its pid is the number of the device that its work ran on, as in Kineto's files.
};

struct Track {
  ProcessId process;
  std::string tid;
  std::string name;
  bool on_host = false;  // It has events of a category that only the host has.
};

// The arguments of a span that may turn out to be device work, or a call.
struct TaskDetails {
  int64_t connection = kUnknown;
  NameId type;
};

// One end of an arrow between two events.
struct FlowEnd {
  std::string key;  // The category and the id.
  ThreadId track;
  Nanos time = 0;
};

// Where a record of the device's stood in the file. In a merged file, that tells whose it is.
struct RecordPlace {
  ProcessId process;
  uint32_t calls_before = 0;
};

struct Layout {
  const Process& ProcessOf(ThreadId track) const { return processes[tracks[track].process]; }

  Table<Process> processes;
  Column<Thread, Track> tracks;  // One for each of the trace's threads.
  absl::flat_hash_map<SpanId, TaskDetails> tasks;
  std::vector<FlowEnd> flow_starts;
  std::vector<FlowEnd> flow_ends;
  // One for each row of the trace's table of that name.
  std::vector<RecordPlace> ops;
  std::vector<RecordPlace> syncs;
  std::vector<RecordPlace> event_records;
  std::vector<RecordPlace> collectives;
};

// The number that ends an id: "7" and "stream 7" give 7.
int64_t NumberIn(std::string_view id);

}  // namespace tracegraph::chrome
