// The stack behind each span, call and kernel of the chosen steps, and the line that owns most of some time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "analyzer/analysis/stack_times.h"
#include "analyzer/analysis/time_model.h"
#include "analyzer/link/source_index.h"

namespace tracegraph {

class Analysis;

class ScopeSources {
 public:
  ScopeSources(const Analysis& analysis, const Scope& scope);

  const SourceIndex& index() const { return index_; }

  // Each is none where it is not known. A stack from a step that was not timed is taken only where the calls of the two
  // steps agree. Otherwise it is the part that all the candidates share.
  SourceId Of(SpanId span) const;
  SourceId Of(CallId call) const;
  SourceId Of(OpId op) const;
  // That of the path's longest span.
  SourceId Of(PathId path) const;

 private:
  void JoinCallers(const Step& step);
  void JoinRanges();
  StackTimes::Times SamplesIn(ThreadId thread, Interval time) const;
  SourceId Sampled(ThreadId thread, Interval time) const;

  const Analysis& analysis_;
  const Scope& scope_;
  const Trace& trace_;
  const SourceIndex& index_;
  absl::flat_hash_map<CallId, SourceId> joined_;
  absl::flat_hash_map<SpanId, SourceId> ranges_;
  mutable absl::flat_hash_map<PathId, SpanId> longest_;
  mutable absl::flat_hash_map<PathId, SourceId> of_paths_;  // Finding one may take a pass over the span's samples.
};

struct Blame {
  SourceLine source;
  std::optional<SourceLine> within;  // Below it, the line of an installed package that has half of the time.
  double share = 0;                  // Of all the time that was tallied.
  bool on_host = false;              // It is the line's own time, and not that of its kernels or CUDA calls.
  schema::ThreadState state{};       // In most of that time.
  bool few_samples = false;          // So `share` means little.
};

// Adds up time by stack, for one rank.
class SourceTally {
 public:
  explicit SourceTally(const ScopeSources& sources) : sources_(sources) {}

  void Add(SourceId stack, Nanos time);
  void Add(const StepGraph& step, const Edge& edge, Nanos length);

  // The deepest line that has half of the time, with what it calls. Without one, the heaviest if it has a fifth.
  std::optional<Blame> Heaviest() const;

 private:
  using Times = StackTimes::Times;

  struct Share {
    Nanos time = 0;
    Nanos on_host = 0;
    SourceId frame;
    std::map<schema::ThreadState, Nanos> states;
  };

  // The host's time by the threads' stacks, or nothing if their samples are too few to tell.
  Times OnHost() const;
  // Among the lines of each stack's highest owner or, given a line, among the packages' lines that it calls.
  std::optional<Share> Best(const Times& on_host, LineId below) const;

  const ScopeSources& sources_;
  StackTimes on_host_;
  Times by_span_;  // The same time by the spans that it is in, in case there are too few samples.
  Times others_;
  Nanos total_ = 0;
};

}  // namespace tracegraph
