// Puts a Chrome trace's events into one trace's tables. PyTorch's and JAX's device work, calls and memory events are
// recognised; any other complete or begin/end event is a host span.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/read/chrome/event.h"
#include "analyzer/read/chrome/layout.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::chrome {

class Tables {
 public:
  // Returns false if the event cannot be used.
  bool Add(const Event& event);

  // Closes open spans, and gives a trace for each process that is a rank, with its first event at 0.
  std::vector<Trace> Finish() &&;

 private:
  ProcessId ProcessOf(std::string_view pid);
  RecordPlace PlaceOf(const Event& event);
  ThreadId ThreadOf(const Event& event);
  void AddMetadata(const Event& event);
  bool AddComplete(const Event& event);
  bool AddInstant(const Event& event);
  bool EndSpan(const Event& event);
  SpanId AddSpan(const Event& event, Interval time);
  void AddWork(const Event& event, OpKind kind, Interval time);
  void AddSync(const Event& event);
  void AddFlowEnd(const Event& event);
  void NameThreads();

  using TrackKey = std::pair<std::string, std::string>;  // pid and tid.

  Trace trace_;
  Layout layout_;
  std::map<std::string, ProcessId, std::less<>> processes_;  // By pid.
  bool is_onnx_ = false;
  std::map<TrackKey, ThreadId> threads_;
  TrackKey last_track_;
  ThreadId last_thread_;
  std::map<TrackKey, std::string> thread_names_;
  std::map<std::string, int64_t, std::less<>> jax_devices_;  // By pid.
  std::map<ThreadId, std::vector<SpanId>> open_spans_;
  int64_t unmatched_ends_ = 0;
  int64_t async_events_ = 0;
};

}  // namespace tracegraph::chrome
