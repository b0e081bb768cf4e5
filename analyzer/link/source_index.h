// All the call stacks of a trace as one tree, whether they come from probes, Python frames or operators' arguments.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/trace.h"
#include "analyzer/trace/user_code.h"

namespace tracegraph {

// A frame stands for the stack that ends in it.
using SourceId = Id<struct SourceFrame>;
using LineId = Id<struct CodeLine>;

struct CodeLine {
  std::string_view file;
  std::string_view function;  // For a frame without a file, all of its text.
  int32_t line = 0;
  CodeOwner owner{};
};

struct SourceFrame {
  SourceId caller;
  LineId line;
  SourceId source;  // This frame or a caller: the innermost of the highest owner. None if all are frameworks'.
  uint32_t depth = 0;
};

// A time in which a thread's stack stays the same.
struct StackPiece {
  Interval time;
  SourceId stack;
  schema::ThreadState state{};
};

class SourceIndex {
 public:
  // `trace` must be linked, and outlive the index. Takes time linear in the trace's spans, frames and stacks.
  explicit SourceIndex(const Trace& trace);

  bool empty() const { return frames_.empty(); }
  // Whether the pieces come from samples, and so are right only on average.
  bool sampled() const { return !trace_.samples.empty(); }

  const SourceFrame& operator[](SourceId id) const { return frames_[id]; }
  const CodeLine& LineOf(SourceId id) const { return lines_[frames_[id].line]; }
  SourceLine Describe(SourceId frame) const;
  std::optional<SourceLine> SourceOf(SourceId stack) const;
  // Each frame as PyTorch's profiler writes it, the innermost first.
  std::vector<std::string> Texts(SourceId stack) const;
  // The texts of the frames that stand for calls of modules, the innermost first.
  std::vector<std::string_view> ModulesOn(SourceId stack) const;
  // The innermost frame that both stacks have. Two that differ only inside a framework keep their source.
  SourceId Shared(SourceId a, SourceId b) const;

  SourceId Of(StackId stack) const { return stack ? of_stack_[stack] : SourceId(); }
  SourceId Of(CapturedId captured) const { return captured ? of_captured_[captured] : SourceId(); }
  // What the format itself says of the span or of one around it. A backward operator has the stack of its forward one.
  SourceId StatedFor(SpanId span) const;

  // Those that overlap `time`, in order.
  std::span<const StackPiece> PiecesDuring(ThreadId thread, Interval time) const;
  // None if the stacks are only sampled.
  SourceId FrameAt(ThreadId thread, Nanos time) const;

  // The stacks that were noted in a step that is not timed, in order, for ranges with this name or calls inside them.
  std::span<const SourceId> Callers(schema::CallerOf of, std::string_view span) const;
  // What the probed step's operators inside ranges with this name share.
  std::optional<SourceId> SharedByOperators(std::string_view span) const;

 private:
  LineId Line(std::string_view file, std::string_view function, int32_t line, bool native);
  LineId ParseLine(std::string_view text);
  SourceId Child(SourceId caller, LineId line);
  void AddFrames();
  void AddSamples();
  void AddOperators();
  void AddCallers();
  void SkipRangeWrappers();

  const Trace& trace_;
  Table<CodeLine> lines_;
  Table<SourceFrame> frames_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, int32_t>, LineId> known_lines_;
  absl::flat_hash_map<std::pair<SourceId, LineId>, SourceId> children_;
  Column<StackNode, SourceId> of_stack_;
  Column<CapturedSpan, SourceId> of_captured_;
  Column<Thread, std::vector<StackPiece>> pieces_;
  absl::flat_hash_map<SpanId, SourceId> stated_;
  absl::flat_hash_map<std::pair<schema::CallerOf, std::string_view>, std::vector<SourceId>> callers_;
  absl::flat_hash_map<std::string_view, SourceId> of_operators_;
};

}  // namespace tracegraph
