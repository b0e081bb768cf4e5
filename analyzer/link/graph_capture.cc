#include "analyzer/link/graph_capture.h"

#include <absl/container/flat_hash_map.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "analyzer/base/error.h"
#include "analyzer/base/format.h"
#include "analyzer/link/frame_tree.h"
#include "schema/demangle.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"
#include "schema/step_work.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

struct CapturedGraph {
  std::vector<CallId> launches;
  std::vector<std::string_view> shapes;  // Of each launch's operator.
  std::optional<int64_t> tokens;         // vLLM captures a graph for each size, in a range such as "capture_32_FULL".
};

std::optional<int64_t> CapturedSize(const Trace& trace, SpanId span) {
  constexpr std::string_view kPrefix = "capture_";
  for (; span; span = trace.spans[span].parent) {
    const std::string_view name = trace.names[trace.spans[span].name];
    if (name.starts_with(kPrefix))
      return schema::ParseInteger(name.substr(kPrefix.size(), name.find('_', kPrefix.size()) - kPrefix.size()));
  }
  return std::nullopt;
}

std::optional<int64_t> ServedTokens(const Trace& trace, SpanId span) {
  for (; span; span = trace.spans[span].parent) {
    if (const auto work = schema::ParseServingStep(trace.names[trace.spans[span].name])) return work->tokens;
  }
  return std::nullopt;
}

enum class Match : uint8_t { kJoined, kNone, kAmbiguous };

class GraphJoiner {
 public:
  GraphJoiner(const Trace& capture, Trace& trace)
      : capture_(capture),
        trace_(trace),
        frames_(capture),
        names_(capture.launched_kernels.begin(), capture.launched_kernels.end()) {
    for (const CallId id : capture.calls.ids()) {
      const Call& call = capture.calls[id];
      if (call.role == schema::ApiRole::kBeginCapture && (graphs_.empty() || !graphs_.back().launches.empty()))
        graphs_.emplace_back();
      if (!call.captured) continue;
      if (graphs_.back().launches.empty()) graphs_.back().tokens = CapturedSize(capture, call.span);
      graphs_.back().launches.push_back(id);
      graphs_.back().shapes.push_back(call.span ? SizesOf(capture, capture.spans[call.span]) : "");
    }
    std::erase_if(graphs_, [](const CapturedGraph& graph) { return graph.launches.empty(); });
  }

  const std::vector<CapturedGraph>& graphs() const { return graphs_; }

  // A model's layers give graphs that are alike. They are replayed in the order of their capture, so the search goes on
  // from the last match. Of several sizes, a step replays the smallest that holds it.
  Match Join(CallId launch, const std::vector<OpId>& kernels) {
    const std::optional<int64_t> tokens = ServedTokens(trace_, trace_.calls[launch].span);
    std::optional<size_t> best;
    bool ambiguous = false;
    for (size_t turn = 0; turn < graphs_.size(); ++turn) {
      const size_t row = (next_ + turn) % graphs_.size();
      const CapturedGraph& graph = graphs_[row];
      const bool sized = tokens && graph.tokens;
      if (sized && (graph.tokens < tokens || (best && graph.tokens >= graphs_[*best].tokens))) continue;
      if (!sized && best && graph.shapes == graphs_[*best].shapes) continue;
      if (!std::ranges::equal(graph.launches, kernels,
                              [this](CallId call, OpId op) { return Fits(capture_.calls[call], trace_.ops[op]); }))
        continue;
      ambiguous |= best && !sized;
      best = row;
    }
    if (!best || ambiguous) return ambiguous ? Match::kAmbiguous : Match::kNone;
    next_ = *best + 1;
    for (size_t i = 0; i < kernels.size(); ++i) trace_.ops[kernels[i]].captured_in = Import(graphs_[*best].launches[i]);
    return Match::kJoined;
  }

 private:
  bool Fits(const Call& launch, const DeviceOp& kernel) const {
    if (const auto named = names_.find(launch.correlation); named != names_.end()) {
      const std::string_view name = capture_.names[named->second];
      return name == trace_.names[kernel.name] || name == trace_.names[kernel.mangled] ||
             (name.starts_with("_Z") && schema::Demangle(std::string(name)) == trace_.names[kernel.name]);
    }
    const std::string_view name =
        launch.span ? schema::SplitOperatorText(capture_.names[capture_.spans[launch.span].name]).name : "";
    const auto is_among = [name](const auto& names) { return std::ranges::count(names, name) > 0; };
    if (kernel.class_by_name == schema::KernelClass::kOther) return true;
    if (is_among(schema::Names("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm")))
      return schema::MultipliesMatrices(kernel.class_by_name) ||
             kernel.class_by_name == schema::KernelClass::kReduction ||
             !Holds(trace_.names[kernel.name], "at::native::");
    return !schema::MultipliesMatrices(kernel.class_by_name) || !name.starts_with("aten::") ||
           std::ranges::any_of(schema::Names("mm", "mv", "dot", "conv", "attention", "linear", "matmul", "rnn", "lstm",
                                             "gru", "linalg", "fft", "transformer"),
                               [name](std::string_view word) { return Holds(name, word); });
  }

  NameId Copy(NameId name) { return name ? trace_.names.Intern(capture_.names[name]) : NameId(); }

  CapturedId Add(CapturedId parent, const Span& span, bool is_frame) {
    const auto first = static_cast<uint32_t>(trace_.attributes.size());
    for (Attribute attribute : capture_.AttributesOf(span.attributes)) {
      attribute.key = Copy(attribute.key);
      if (auto* text = std::get_if<NameId>(&attribute.value)) *text = Copy(*text);
      trace_.attributes.push_back(attribute);
    }
    const Span copy{.name = Copy(span.name), .domain = Copy(span.domain), .attributes = {first, span.attributes.count}};
    return trace_.captured_spans.Add({copy, parent, is_frame});
  }

  // The launch's spans and frames, as one chain in order of their starts.
  CapturedId Import(CallId launch) {
    const auto [known, added] = launches_.try_emplace(launch);
    if (!added) return known->second;
    const Call& call = capture_.calls[launch];
    std::vector<std::tuple<Nanos, bool, size_t>> levels;  // Start, whether it is a span, and row.
    for (const size_t row : frames_.StackAt(call.thread, call.time.start))
      levels.emplace_back(capture_.frames[row].time.start, false, row);
    for (SpanId id = call.span; id; id = capture_.spans[id].parent)
      levels.emplace_back(capture_.spans[id].time.start, true, id.index());
    std::ranges::sort(levels);
    CapturedId parent;
    for (const auto& [start, is_span, row] : levels) {
      CapturedId& own = levels_[{parent, is_span, row}];
      if (!own)
        own = Add(parent, is_span ? capture_.spans[SpanId(row)] : Span{.name = capture_.frames[row].name}, !is_span);
      parent = own;
    }
    return known->second = parent;
  }

  const Trace& capture_;
  Trace& trace_;
  FrameTree frames_;
  absl::flat_hash_map<int64_t, NameId> names_;
  std::vector<CapturedGraph> graphs_;
  size_t next_ = 0;
  absl::flat_hash_map<CallId, CapturedId> launches_;
  absl::flat_hash_map<std::tuple<CapturedId, bool, size_t>, CapturedId> levels_;
};

absl::Status GraphMismatch(const Trace& capture, const std::string& why) {
  return InputError("graph_capture_mismatch",
                    fmt::format("{} cannot be joined to this trace's graphs: {}", Quote(capture.provenance.file), why));
}

}  // namespace

absl::Status JoinGraphCapture(const Trace& capture, bool salvage, Trace& trace) {
  std::map<CallId, std::vector<OpId>> replays;
  for (const OpId id : trace.ops.ids()) {
    const DeviceOp& op = trace.ops[id];
    if (op.kind == OpKind::kKernel && op.call && trace.calls[op.call].role == schema::ApiRole::kGraphLaunch)
      replays[op.call].push_back(id);
  }
  if (replays.empty()) return GraphMismatch(capture, "the trace has no kernels of a replayed graph");
  GraphJoiner joiner(capture, trace);
  if (joiner.graphs().empty()) return GraphMismatch(capture, "it captures no kernel into a graph");
  int64_t unmatched = 0;
  for (const auto& [launch, kernels] : replays) {
    const Match match = joiner.Join(launch, kernels);
    if (match == Match::kJoined) continue;
    ++unmatched;
    if (salvage) continue;
    if (match == Match::kAmbiguous)
      return GraphMismatch(capture,
                           "several of its graphs fit a replay, with different shapes\n  try: record the capture of "
                           "only the size that is replayed");
    const bool same_count = std::ranges::any_of(
        joiner.graphs(), [&](const CapturedGraph& graph) { return graph.launches.size() == kernels.size(); });
    return GraphMismatch(capture, fmt::format("a replay runs {}, and no graph of the {} captured has {}\n  try: "
                                              "--salvage, to join the replays that do match",
                                              Counted(std::ssize(kernels), "kernel"), joiner.graphs().size(),
                                              same_count ? "the same ones, for that size of batch" : "as many"));
  }
  trace.gaps.Count(gap::kUnmatchedGraphs, unmatched, "graph launch",
                   "left without operators, since no captured graph matches");
  return absl::OkStatus();
}

}  // namespace tracegraph
