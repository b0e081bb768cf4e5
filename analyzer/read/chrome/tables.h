// Puts a Chrome trace's events into one trace's tables. PyTorch's and JAX's device work, calls and memory events are
// recognised; any other complete or begin/end event is a host span.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/read/chrome/event.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::chrome {

class Tables {
 public:
  // Returns false if the event cannot be used.
  bool Add(const Event& event);

  // Closes open spans, and moves all times so that the first event is at 0.
  Trace Finish() &&;

 private:
  ThreadId ThreadOf(const Event& event);
  void AddMetadata(const Event& event);
  bool AddComplete(const Event& event);
  bool AddInstant(const Event& event);
  bool EndSpan(const Event& event);
  SpanId AddSpan(const Event& event, Interval time);
  void AddWork(const Event& event, OpKind kind, Interval time);
  void AddSync(const Event& event);
  void DropWildTimes();
  void Rebase();

  using Track = std::pair<std::string, std::string>;  // pid and tid.

  Trace trace_;
  std::map<Track, ThreadId> threads_;
  Track last_track_;
  ThreadId last_thread_;
  std::map<Track, std::string> thread_names_;
  std::map<std::string, int64_t, std::less<>> jax_devices_;  // By pid.
  std::map<ThreadId, std::vector<SpanId>> open_spans_;
  int64_t unmatched_ends_ = 0;
  int64_t async_events_ = 0;
};

}  // namespace tracegraph::chrome
