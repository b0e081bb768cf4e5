#include "analyzer/link/source_index.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"
#include "schema/range_names.h"

namespace tracegraph {

using schema::CallerOf;

namespace {

// Before 3.12, Python runs a comprehension as a function, which the one that it stands in calls at once.
bool IsComprehension(const CodeLine& line) {
  return line.function == "<listcomp>" || line.function == "<dictcomp>" || line.function == "<setcomp>";
}

}  // namespace

SourceIndex::SourceIndex(const Trace& trace) : trace_(trace), pieces_(trace.threads.size()) {
  for (const StackNode& node : trace.stacks) {
    const std::string_view function = trace.names[node.function];
    SourceId caller = Of(node.caller);
    // nvcc calls this stub from a function that has the kernel's name and line. The launch is in that one's caller.
    if (caller && node.native && Holds(function, "__device_stub")) {
      if (!Holds(LineOf(caller).function, "__device_stub")) caller = frames_[caller].caller;
    }
    of_stack_.push_back(Child(caller, Line(trace.names[node.file], function, node.line, node.native)));
  }
  for (const CapturedSpan& each : trace.captured_spans) {
    const SourceId outer = Of(each.parent);
    of_captured_.push_back(each.is_frame ? Child(outer, ParseLine(trace.names[each.span.name])) : outer);
  }
  sampled() ? AddSamples() : AddFrames();
  AddOperators();
  AddCallers();
}

LineId SourceIndex::Line(std::string_view file, std::string_view function, int32_t line, bool native) {
  LineId& id = known_lines_[{file, function, line}];
  if (!id) {
    // A bare address names nothing.
    const CodeOwner most = function.empty() && line == 0 ? CodeOwner::kFramework : CodeOwner::kUser;
    id = lines_.Add({file, function, line, std::min(most, OwnerOfCode(file, function, native))});
  }
  return id;
}

// PyTorch writes "train.py(5): main", and JAX "$train.py:5 main".
LineId SourceIndex::ParseLine(std::string_view text) {
  const bool of_jax = text.starts_with('$');
  const size_t close = of_jax ? text.rfind(' ') : text.find("): ");
  const size_t open = close == std::string_view::npos ? close : text.rfind(of_jax ? ':' : '(', close);
  int32_t line = 0;
  if (open == std::string_view::npos || std::from_chars(&text[open + 1], &text[close], line).ptr != &text[close])
    return Line("", text, 0, /*native=*/false);
  const size_t first = of_jax ? 1 : 0;
  return Line(text.substr(first, open - first), text.substr(close + (of_jax ? 1 : 3)), line, /*native=*/false);
}

SourceId SourceIndex::Child(SourceId caller, LineId line) {
  if (caller && (IsComprehension(lines_[line]) || lines_[line].function == "<genexpr>")) {
    const CodeLine inner = lines_[line];
    const CodeLine around = LineOf(caller);
    if (inner.file == around.file && inner.line == around.line) return caller;
    // A generator's caller is whoever consumes it, so it keeps its own name.
    if (inner.file == around.file && IsComprehension(inner))
      line = Line(inner.file, around.function, inner.line, /*native=*/false);
  }
  SourceId& id = children_[{caller, line}];
  if (id) return id;
  id = SourceId(frames_.size());
  const SourceId outer = caller ? frames_[caller].source : SourceId();
  const CodeOwner owner = lines_[line].owner;
  const bool is_source = owner != CodeOwner::kFramework && (!outer || owner >= LineOf(outer).owner);
  return frames_.Add({caller, line, is_source ? id : outer, caller ? frames_[caller].depth + 1 : 0});
}

void SourceIndex::AddFrames() {
  Column<Name, LineId> lines(trace_.frames.empty() ? 0 : trace_.names.size());
  std::vector<std::pair<const Frame*, SourceId>> open;
  Nanos now = 0;
  const auto advance_to = [&](Nanos time) {
    if (!open.empty() && time > now) pieces_[open.back().first->thread].push_back({{now, time}, open.back().second});
    now = open.empty() ? time : std::max(now, time);
  };
  const auto close_before = [&](const Frame* next) {
    for (; !open.empty(); open.pop_back()) {
      const Frame& last = *open.back().first;
      if (next != nullptr && last.thread == next->thread && last.time.end > next->time.start) break;
      advance_to(last.time.end);
    }
  };
  for (const Frame& frame : trace_.frames) {
    close_before(&frame);
    advance_to(frame.time.start);
    if (!lines[frame.name]) lines[frame.name] = ParseLine(trace_.names[frame.name]);
    open.emplace_back(&frame, Child(open.empty() ? SourceId() : open.back().second, lines[frame.name]));
  }
  close_before(nullptr);
}

void SourceIndex::AddSamples() {
  Column<Thread, const StackSample*> last(trace_.threads.size(), nullptr);
  const auto end = [&](const StackSample* sample, Nanos time) {
    if (sample != nullptr && sample->stack && time > sample->time)
      pieces_[sample->thread].push_back({{sample->time, time}, Of(sample->stack), sample->state});
  };
  for (const StackSample& sample : trace_.samples) end(std::exchange(last[sample.thread], &sample), sample.time);
  for (const StackSample* sample : last) end(sample, trace_.extent.end);
}

void SourceIndex::AddOperators() {
  const bool any_stated = std::ranges::any_of(
      trace_.attributes, [this](const Attribute& each) { return trace_.names[each.key] == kCallStackKey; });
  if (!any_stated && trace_.frames.empty()) return;
  absl::flat_hash_map<NameId, SourceId> parsed;
  // Operators that make no autograd node show the number of the next one, so the last with a number is its maker.
  absl::flat_hash_map<int64_t, SourceId> forward;
  std::vector<std::pair<SpanId, int64_t>> backward;
  for (const SpanId id : trace_.spans.ids()) {
    const Span& span = trace_.spans[id];
    SourceId stack;
    if (const std::optional<NameId> text = AttributeOf<NameId>(trace_, span, kCallStackKey)) {
      const auto [known, added] = parsed.try_emplace(*text);
      for (std::string_view rest = added ? trace_.names[*text] : ""; !rest.empty();) {
        const size_t start = rest.rfind(';') + 1;
        if (start < rest.size()) known->second = Child(known->second, ParseLine(rest.substr(start)));
        rest = rest.substr(0, std::max<size_t>(start, 1) - 1);
      }
      stack = known->second;
      if (stack) stated_[id] = stack;
    }
    const std::optional<int64_t> seq = AttributeOf<int64_t>(trace_, span, "seq");
    if (!seq) continue;
    if (Holds(trace_.names[span.name], "Backward") || trace_.names[span.name].starts_with("autograd::")) {
      backward.emplace_back(id, *seq);
    } else if (const SourceId own = stack ? stack : FrameAt(span.thread, span.time.start); own && frames_[own].source) {
      forward[*seq] = own;
    }
  }
  for (const auto& [id, seq] : backward) {
    if (const auto found = forward.find(seq); found != forward.end()) stated_[id] = found->second;
  }
}

void SourceIndex::AddCallers() {
  for (const Caller& caller : trace_.callers)
    callers_[{caller.of, trace_.names[caller.span]}].push_back(Of(caller.stack));
  SkipRangeWrappers();
  // A range with a counter has another name in the timed step.
  auto exact = callers_;
  for (auto& [key, stacks] : exact) std::ranges::reverse(stacks);
  for (const Caller& caller : trace_.callers) {
    const std::string_view name = trace_.names[caller.span];
    std::vector<SourceId>& rest = exact[{caller.of, name}];
    const std::pair by_stem(caller.of, schema::RangeStem(name));
    if (!exact.contains(by_stem)) callers_[by_stem].push_back(rest.back());
    rest.pop_back();
  }
  for (const Operation& operation : trace_.operations) {
    if (!operation.stack) continue;
    const ProbePathId path = operation.origin.probe_path;
    const auto [known, added] =
        of_operators_.try_emplace(path ? trace_.names[trace_.probe_paths[path].name] : "", Of(operation.stack));
    known->second = Shared(known->second, Of(operation.stack));
  }
}

// Many programs open all their ranges in one class or helper. Its line opens ranges of several names for several
// callers, and those callers are the lines that matter.
void SourceIndex::SkipRangeWrappers() {
  const auto source_of = [this](SourceId stack) { return stack ? frames_[stack].source : SourceId(); };
  if (std::ranges::none_of(trace_.stacks, &StackNode::native)) return;
  for (bool again = true; std::exchange(again, false);) {
    absl::flat_hash_map<LineId, std::pair<absl::flat_hash_set<std::string_view>, absl::flat_hash_set<LineId>>> uses;
    for (const auto& [key, stacks] : callers_) {
      for (const SourceId stack : key.first == CallerOf::kRange ? std::span(stacks) : std::span<const SourceId>()) {
        const SourceId own = source_of(stack);
        const SourceId outer = own ? source_of(frames_[own].caller) : SourceId();
        if (!outer) continue;
        uses[frames_[own].line].first.insert(schema::RangeStem(key.second));
        uses[frames_[own].line].second.insert(frames_[outer].line);
      }
    }
    for (auto& [key, stacks] : callers_) {
      for (SourceId& stack : key.first == CallerOf::kRange ? std::span(stacks) : std::span<SourceId>()) {
        const SourceId own = source_of(stack);
        if (!own || !source_of(frames_[own].caller)) continue;
        const auto& [names, callers] = uses[frames_[own].line];
        if (names.size() < 2 || callers.size() < 2) continue;
        stack = frames_[own].caller;
        again = true;
      }
    }
  }
}

SourceLine SourceIndex::Describe(SourceId frame) const {
  const CodeLine& line = LineOf(frame);
  return {std::string(line.file), If(line.line > 0, int64_t{line.line}), std::string(line.function)};
}

std::optional<SourceLine> SourceIndex::SourceOf(SourceId stack) const {
  return stack && frames_[stack].source ? std::optional(Describe(frames_[stack].source)) : std::nullopt;
}

std::vector<std::string> SourceIndex::Texts(SourceId stack) const {
  std::vector<std::string> texts;
  for (SourceId id = stack; id; id = frames_[id].caller) {
    const auto& [file, function, line, owner] = LineOf(id);
    texts.push_back(file.empty() ? std::string(function)
                                 : fmt::format("{}{}: {}", file, line > 0 ? fmt::format("({})", line) : "", function));
  }
  return texts;
}

std::vector<std::string_view> SourceIndex::ModulesOn(SourceId stack) const {
  std::vector<std::string_view> modules;
  for (SourceId id = stack; id; id = frames_[id].caller) {
    if (LineOf(id).function.starts_with(kModuleFrame)) modules.push_back(LineOf(id).function);
  }
  return modules;
}

SourceId SourceIndex::Shared(SourceId a, SourceId b) const {
  // One line of a helper is one source, whoever called it.
  if (a && b && frames_[a].source && frames_[b].source && frames_[a].source != frames_[b].source &&
      frames_[frames_[a].source].line == frames_[frames_[b].source].line)
    return a;
  while (a && b && a != b) {
    SourceId& deeper = frames_[a].depth > frames_[b].depth ? a : b;
    deeper = frames_[deeper].caller;
  }
  return a == b ? a : SourceId();
}

SourceId SourceIndex::StatedFor(SpanId span) const {
  for (SpanId id = stated_.empty() ? SpanId() : span; id; id = trace_.spans[id].parent) {
    if (const auto found = stated_.find(id); found != stated_.end()) return found->second;
  }
  return {};
}

std::span<const StackPiece> SourceIndex::PiecesDuring(ThreadId thread, Interval time) const {
  if (!thread) return {};
  const std::vector<StackPiece>& all = pieces_[thread];
  const auto first =
      std::ranges::partition_point(all, [time](const StackPiece& each) { return each.time.end <= time.start; });
  return {first, std::partition_point(first, all.end(), [time](const StackPiece& each) {
            return each.time.start < std::max(time.end, time.start + 1);
          })};
}

SourceId SourceIndex::FrameAt(ThreadId thread, Nanos time) const {
  const std::span<const StackPiece> pieces = PiecesDuring(thread, {time, time});
  return sampled() || pieces.empty() ? SourceId() : pieces.front().stack;
}

std::span<const SourceId> SourceIndex::Callers(CallerOf of, std::string_view span) const {
  auto found = callers_.find({of, span});
  if (found == callers_.end() && !callers_.empty()) found = callers_.find({of, schema::RangeStem(span)});
  return found != callers_.end() ? std::span(found->second) : std::span<const SourceId>();
}

std::optional<SourceId> SourceIndex::SharedByOperators(std::string_view span) const {
  const auto found = of_operators_.find(span);
  return found != of_operators_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tracegraph
