// Finds a trace's collectives and their details, from Kineto's arguments, a probe, or NCCL's own NVTX range.
#include <algorithm>
#include <map>
#include <set>

#include "analyzer/analysis/ranks/facts.h"
#include "analyzer/base/format.h"
#include "analyzer/link/span_tree.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

using enum schema::CollectiveKind;

constexpr int kMostAncestors = 6;
constexpr size_t kLongestPath = 1000;

class PartFinder {
 public:
  PartFinder(const Scope& scope, const Paths& paths)
      : scope_(scope), trace_(scope.trace()), list_(scope.list()), paths_(paths) {
    for (const Collective& each : trace_.collectives) {
      if (each.correlation) {
        by_correlation_[*each.correlation] = &each;
      } else if (const SpanId span = InnermostSpan(trace_, each.origin.thread, {each.origin.time, each.origin.time})) {
        by_span_[span] = &each;
      }
    }
  }

  std::vector<RankCollective> Find() && {
    std::vector<OpId> ops;
    std::set<int64_t> streams;
    for (const OpId id : trace_.ops.ids()) {
      if (!trace_.ops[id].communication || !trace_.ops[id].timed) continue;
      ops.push_back(id);
      streams.insert(trace_.ops[id].queue.stream);
    }
    if (!ops.empty()) NumberFromCreation();
    for (const OpId id : ops) {
      const DeviceOp& op = trace_.ops[id];
      RankCollective part{
          .group = fmt::format("stream#{}", std::distance(streams.begin(), streams.find(op.queue.stream)) + 1),
          .time = op.time,
          .op = id};
      Identify(op, part);
      part.pairs &= op.queue.device == trace_.ops[ops.front()].queue.device;
      Add(std::move(part), op.launched_at, scope_.PlaceOf(id).path);
    }
    for (const Collective& each : trace_.collectives) {
      if (each.correlation || on_device_.contains(&each)) continue;
      RankCollective part{.time = {each.origin.time, std::max(each.origin.time, each.end.value_or(0))},
                          .ended = each.end.has_value(),
                          .on_host = true};
      Take(each, part);
      part.proves = part.ended && (part.bytes > 0 || part.kind == kBarrier);
      Add(std::move(part), each.origin.time, scope_.PathOf(each.origin));
    }
    return std::move(parts_);
  }

 private:
  // Other tools' traces have no sequence numbers, so count each communicator's collectives if the trace shows its
  // creation.
  void NumberFromCreation() {
    std::vector<SpanId> spans;
    for (const SpanId id : trace_.spans.ids()) {
      if (trace_.spans[id].attributes.count > 0 && trace_.names[trace_.spans[id].domain] == schema::kNcclDomain)
        spans.push_back(id);
    }
    std::ranges::stable_sort(spans, {}, [this](SpanId id) { return trace_.spans[id].time.start; });
    std::map<NameId, int64_t> counts;
    for (const SpanId id : spans) {
      const Span& span = trace_.spans[id];
      const std::optional<NameId> communicator = AttributeOf<NameId>(trace_, span, "communicator");
      if (!communicator) continue;
      const std::string_view name = trace_.names[span.name];
      if (name.starts_with("ncclCommInit") || name == "ncclCommSplit") counts[*communicator] = 0;
      if (const auto size = AttributeOf<int64_t>(trace_, span, "ranks")) sizes_[*communicator] = *size;
      if (counts.contains(*communicator) && schema::IsCounted(schema::CollectiveKindOf(name)))
        sequences_[id] = ++counts[*communicator];
    }
  }

  static void Take(const Collective& said, RankCollective& part) {
    part.kind = schema::CollectiveKindOf(said.name);
    if (!said.group.empty()) part.group = said.group;
    part.sequence = !said.group.empty() && schema::IsCounted(part.kind) ? said.sequence : std::nullopt;
    part.bytes = said.bytes;
    part.bytes_per_rank = false;
    part.group_size = said.ranks;
  }

  // Inside an NCCL group, kernels are launched by ncclGroupEnd. The last NCCL range before it stands for the whole
  // group.
  SpanId NcclRange(SpanId id) const {
    if (trace_.names[trace_.spans[id].name] != "ncclGroupEnd" || id.index() == 0) return id;
    const Span& before = trace_.spans[SpanId(id.index() - 1)];
    return before.thread == trace_.spans[id].thread && before.domain == trace_.spans[id].domain ? SpanId(id.index() - 1)
                                                                                                : id;
  }

  void TakeNccl(SpanId id, RankCollective& part) const {
    const Span& span = trace_.spans[id];
    part.kind = schema::CollectiveKindOf(trace_.names[span.name]);
    part.bytes = AttributeOf<int64_t>(trace_, span, "bytes");
    part.bytes_per_rank = part.kind == kAllGather || part.kind == kReduceScatter || part.kind == kAllToAll;
    part.root = AttributeOf<int64_t>(trace_, span, "root");
    const std::optional<NameId> communicator = AttributeOf<NameId>(trace_, span, "communicator");
    if (!communicator) return;
    part.group = trace_.names[*communicator];
    part.sequence = sequences_.contains(id) ? sequences_.at(id) : AttributeOf<int64_t>(trace_, span, "sequence");
    if (sizes_.contains(*communicator)) part.group_size = sizes_.at(*communicator);
  }

  // Fills in a kernel's collective from the spans around its launch. Outer spans override inner ones, since they show
  // the intent: an all-to-all runs as many sends.
  void Identify(const DeviceOp& op, RankCollective& part) {
    const schema::CollectiveKind of_kernel = schema::CollectiveKindOf(schema::ShortKernelName(trace_.names[op.name]));
    part.kind = kOther;
    const Call* call = op.call ? &trace_.calls[op.call] : nullptr;
    SpanId id = call != nullptr ? call->span : SpanId();
    for (int level = 0; id && level < kMostAncestors; ++level, id = trace_.spans[id].parent) {
      const std::string_view name = trace_.names[trace_.spans[id].name];
      if (const auto probe = by_span_.find(id); probe != by_span_.end()) {
        on_device_.insert(probe->second);
        Take(*probe->second, part);
        break;
      }
      if (level == 0 && trace_.names[trace_.spans[id].domain] == schema::kNcclDomain) TakeNccl(NcclRange(id), part);
      if (name.starts_with("nccl:") && !schema::IsCounted(part.kind)) {
        part.kind = schema::CollectiveKindOf(name);
        part.bytes.reset();
      }
    }
    if (const auto said = by_correlation_.find(op.correlation); said != by_correlation_.end())
      Take(*said->second, part);
    if (part.kind == kOther) part.kind = of_kernel;
    if (part.bytes) part.bytes = std::clamp<int64_t>(*part.bytes, 0, kLargestTime);
    part.pairs = part.kind != kSend && part.kind != kRecv;
    part.proves = (of_kernel == part.kind || of_kernel == kOther || of_kernel == kAllReduce) && part.bytes != 0 &&
                  part.group_size != 1;
  }

  // Identifies a step across ranks: by a dump's step number, which counts from the program's start, or by the program's
  // own counter in the marker's name.
  std::string StepKey(Nanos launched) const {
    const auto after =
        std::ranges::upper_bound(list_.steps, launched, {}, [](const Step& step) { return step.owns.start; });
    if (list_.mode == schema::Mode::kWhole || after == list_.steps.begin() || !after[-1].owns.Contains(launched))
      return "";
    if (list_.basis == StepBasis::kCapture) return std::to_string(after[-1].number);
    const std::string_view name = after[-1].marker ? trace_.names[trace_.spans[after[-1].marker].name] : "";
    return std::string(name.substr(schema::StripCounter(name).size()));
  }

  bool SameCall(OpId a, OpId b) const {
    const auto span_of = [this](OpId id) {
      return id && trace_.ops[id].call ? trace_.calls[trace_.ops[id].call].span : SpanId();
    };
    return span_of(a) && span_of(a) == span_of(b);
  }

  void Add(RankCollective part, Nanos launched, PathId path) {
    // One collective call may launch several kernels, which are merged.
    if (part.sequence && !parts_.empty() && parts_.back().sequence == part.sequence &&
        SameCall(parts_.back().op, part.op)) {
      parts_.back().time = parts_.back().time.Hull(part.time);
      return;
    }
    part.step_key = StepKey(launched);
    if (path) part.path = Shorten(paths_.Text(path), kLongestPath);
    parts_.push_back(std::move(part));
  }

  const Scope& scope_;
  const Trace& trace_;
  const StepList& list_;
  const Paths& paths_;
  std::map<int64_t, const Collective*> by_correlation_;
  std::map<SpanId, const Collective*> by_span_;
  std::set<const Collective*> on_device_;
  std::map<SpanId, int64_t> sequences_;
  std::map<NameId, int64_t> sizes_;
  std::vector<RankCollective> parts_;
};

}  // namespace

std::vector<RankCollective> FindParts(const Scope& scope, const Paths& paths) {
  return PartFinder(scope, paths).Find();
}

}  // namespace tracegraph
