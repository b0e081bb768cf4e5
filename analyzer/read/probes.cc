#include "analyzer/read/probes.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analyzer/base/format.h"
#include "analyzer/read/device_names.h"
#include "analyzer/read/incident_probes.h"
#include "analyzer/read/io/json_fields.h"
#include "analyzer/read/stack_probes.h"
#include "schema/probes.h"

namespace tracegraph {
namespace {

using schema::ProbeKind;

constexpr size_t kDeepestProbePath = 200;

class Decoder {
 public:
  Decoder(Trace& trace, bool reads_binaries) : trace_(trace), stacks_(trace, reads_binaries) {}

  void Decode() {
    FindProbedStep();
    int64_t unreadable = 0;
    for (const Mark& mark : trace_.probes) {
      const std::string_view text = trace_.names[mark.name];
      const std::optional<ProbeKind> kind = schema::KindOfProbe(text);
      const std::string_view json = text.substr(std::min(text.find(' '), text.size()));
      simdjson::dom::object object;
      const bool parsed = kind && parser_.parse(json.data(), json.size()).get(object) == simdjson::SUCCESS;
      origin_ = {.thread = mark.thread, .time = mark.time, .probed = begin_ && mark.time >= *begin_};
      // Skip the probes of an unfinished probed step: they would show gradients as missing and tensors as leaked.
      if (parsed && origin_.probed && !trace_.probed && !schema::IsLasting(*kind) && kind != ProbeKind::kAllocator &&
          kind != ProbeKind::kSample && kind != ProbeKind::kSampling)
        continue;
      if (!parsed || !Add(*kind, Fields(object))) ++unreadable;
    }
    stacks_.Finish();
    for (Gradient& each : trace_.gradients) {
      if (each.state == GradientState::kMissing && trained_.contains({each.root, each.key}))
        each.state = GradientState::kIdle;
    }
    trace_.gaps.Count(gap::kUnreadableProbes, unreadable, "probe", "of an unknown kind, or not in its form, skipped");
    if (!trace_.probed && (begin_ || trace_.provenance.tags.contains("torch")) && !trace_.IsUntraced())
      trace_.gaps.Add(gap::kNoProbedUpdate,
                      "no whole step followed the capture, or it captured a CUDA graph: no gradients or tensors");
    const auto phase = trace_.provenance.tags.find("phase");
    if (phase != trace_.provenance.tags.end() && (phase->second == "train" || phase->second == "infer"))
      trace_.provenance.phase = phase->second;
  }

 private:
  void FindProbedStep() {
    for (const Mark& mark : trace_.probes) {
      const std::optional<ProbeKind> kind = schema::KindOfProbe(trace_.names[mark.name]);
      if (kind == ProbeKind::kBeginProbing && !begin_) begin_ = mark.time;
      if (kind == ProbeKind::kEndProbing && begin_ && !trace_.probed) trace_.probed = ProbedStep{{*begin_, mark.time}};
      if (kind == ProbeKind::kEndWatch && trace_.probed && !trace_.probed->watched_until)
        trace_.probed->watched_until = mark.time;
    }
  }

  bool Add(ProbeKind kind, const Fields& fields) {
    using enum ProbeKind;
    ReadProbePath(fields);
    switch (kind) {
      case kTag:  // The first value of a key wins, so `--tag` overrides the program.
        if (fields.Text("key").empty()) return false;
        trace_.provenance.tags.try_emplace(fields.Text("key"), fields.Text("value"));
        return true;
      case kGap:
        AddGap(fields);
        return true;
      case kModule:
      case kParameter:
        AddPart(kind, fields);
        return true;
      case kPhase:
        trace_.phases.emplace_back(origin_, schema::ParseEnum<Phase>(fields.Text("phase")).value_or(Phase::kUnknown));
        return trace_.phases.back().second != Phase::kUnknown;
      case kTensor:
        AddTensor(fields);
        return true;
      case kOperation:
        AddOperation(fields);
        return true;
      case kGradient:
        return AddGradient(fields);
      case kStatistics:
        return AddStatistics(fields);
      case kAlloc:
      case kFree:
        return AddMemory(kind == kFree, fields);
      case kAllocator:
        trace_.allocator_samples.push_back({DeviceNumber(fields.Text("device")),
                                            fields.Count("reserved_bytes").value_or(0), fields.Count("peak_bytes"),
                                            origin_});
        return true;
      case kCollective:
      case kCollectiveEnd:
        AddCollective(kind == kCollectiveEnd, fields);
        return true;
      case kLink:
        if (!origin_.probed) trace_.links.push_back({origin_, fields.Text("key"), fields.Flag("caller")});
        return !fields.Text("key").empty();
      case kTrained:
        trained_.emplace(fields.Text("root"), fields.Text("key"));
        return true;
      case kStack:
        return stacks_.AddStack(fields);
      case kSample:
        return stacks_.AddSample(fields, origin_);
      case kSampling:
        return stacks_.AddSampling(fields, origin_);
      case kCaller:
        return stacks_.AddCaller(fields);
      case kCompilation:
        return stacks_.AddCompilation(fields);
      case kGraphBreak:
        return stacks_.AddGraphBreak(fields);
      case kSlowStep:
      case kOutOfMemory:
      case kNonFiniteLoss:
      case kStuck:
        return AddIncident(kind, fields, origin_, stacks_, trace_);
      case kOverhead:
        return AddOverhead(fields);
      default:
        return true;
    }
  }

  void ReadProbePath(const Fields& fields) {
    size_t depth = 0;
    for (const Fields::Element item : fields.List("span")) {
      std::string_view name;
      if (item.get(name) != simdjson::SUCCESS || ++depth > kDeepestProbePath) break;
      const ProbePath part{origin_.probe_path, trace_.names.Intern(name)};
      ProbePathId& known = probe_paths_[{part.parent, part.name}];
      if (!known) known = trace_.probe_paths.Add(part);
      origin_.probe_path = known;
    }
  }

  bool AddOverhead(const Fields& fields) {
    const std::optional<Nanos> duration = fields.Count("duration_ns");
    if (duration && !origin_.probed && !trace_.nesting_is_declared) {
      trace_.spans.Add({.time = {std::max<Nanos>(origin_.time - *duration, 0), origin_.time},
                        .name = trace_.names.Intern(kOwnSpanName),
                        .thread = origin_.thread,
                        .order = -1 - std::ssize(trace_.spans),  // An id that no span of the file has.
                        .library = true});
      if (!trace_.declarations.empty()) trace_.declarations.Add({});
    }
    return duration.has_value();
  }

  void AddGap(const Fields& fields) {
    const std::string code = fields.Text("code");
    std::string_view advice = AdviceForCaptureGap(code);
    for (const GapKind& kind : {gap::kCompiledModel, gap::kGraphedUpdate, gap::kHookFailed, gap::kNoCollectives})
      advice = kind.code == code ? kind.advice : advice;
    trace_.gaps.Add({code, fields.Text("text"), std::string(advice), std::nullopt});
  }

  void AddPart(ProbeKind kind, const Fields& fields) {
    std::string root = fields.Text("root");
    std::string name = fields.Text("name");
    if (!parts_.emplace(kind, root, name).second) return;
    if (kind == ProbeKind::kModule) {
      trace_.modules.push_back({std::move(root), std::move(name), fields.Text("type"), fields.Text("span_name")});
    } else {
      trace_.parameters.push_back({std::move(root), std::move(name), fields.Text("dtype"), fields.Sizes("shape"),
                                   fields.Count("bytes"), fields.Flag("requires_grad"), fields.Flag("buffer"),
                                   fields.Text("tied_to")});
    }
  }

  void AddTensor(const Fields& fields) {
    const std::string category = fields.Text("category");
    const TensorId row = trace_.tensors.Add({origin_, fields.Text("name"), fields.Text("dtype"), fields.Text("device"),
                                             category.empty() ? "other" : category, fields.Sizes("shape"),
                                             fields.Count("bytes"), fields.Flag("requires_grad"), fields.Id("storage"),
                                             fields.Count("storage_bytes"), fields.Flag("held")});
    if (const std::optional<uint64_t> id = fields.Id("id")) tensors_[*id] = row;
  }

  void AddOperation(const Fields& fields) {
    const auto uses = [&](std::string_view key) {
      std::vector<TensorUse> list;
      for (const Fields::Element item : fields.List(key)) {
        if (const std::optional<uint64_t> id = Fields::IdOf(item)) list.push_back({*id, tensors_[*id]});
      }
      return list;
    };
    Operation operation{.origin = origin_,
                        .name = fields.Text("name"),
                        .duration_ns = fields.Count("duration_ns"),
                        .inputs = uses("inputs"),
                        .outputs = uses("outputs"),
                        .phase = schema::ParseEnum<Phase>(fields.Text("phase")).value_or(Phase::kUnknown),
                        .sizes = fields.Text("sizes"),
                        .dtypes = fields.Text("dtypes"),
                        .scalars = fields.Text("scalars"),
                        .seq = fields.Count("seq"),
                        .forward_seq = fields.Count("forward_seq"),
                        .stack = stacks_.StackIn(fields),
                        .autocast = fields.Flag("autocast")};
    if (!operation.outputs.empty() && operation.outputs.front().tensor) {
      const Tensor& output = trace_.tensors[operation.outputs.front().tensor];
      operation.dtype = output.dtype;
      operation.shape = output.shape;
    }
    trace_.operations.push_back(std::move(operation));
  }

  bool AddGradient(const Fields& fields) {
    using enum GradientState;
    const std::optional<double> norm = fields.Real("norm");
    const bool finite = norm && std::isfinite(*norm);
    GradientState state = norm ? kNonFinite : kMissing;
    if (finite) state = *norm == 0 ? kZero : kPresent;
    if (fields.Flag("idle") && (state == kMissing || state == kZero)) state = kIdle;
    if (fields.Text("key").empty() || (finite && *norm < 0)) return false;
    trace_.gradients.push_back({fields.Text("root"), fields.Text("key"), state, finite ? norm : std::nullopt,
                                fields.Get<double>("loss_scale"), fields.Flag("input"), origin_, fields.Text("model"),
                                schema::ParseEnum<TrainingFault>(fields.Text("fault")).value_or(TrainingFault::kNone)});
    return true;
  }

  bool AddStatistics(const Fields& fields) {
    const std::optional<uint64_t> id = fields.Id("id");
    const TensorId tensor = id ? tensors_[*id] : TensorId();
    if (!tensor) return false;
    trace_.tensors[tensor].statistics = {fields.Get<double>("min"), fields.Get<double>("max"),
                                         fields.Get<double>("mean"), fields.Count("nans").value_or(0),
                                         fields.Count("infinities").value_or(0)};
    return true;
  }

  bool AddMemory(bool frees, const Fields& fields) {
    const std::optional<uint64_t> address = fields.Id("address");
    const std::optional<int64_t> bytes = fields.Count("bytes");
    if (!address || (!bytes && !frees)) return false;
    const int64_t device = DeviceNumber(fields.Text("device"));
    const std::string category = fields.Text("category");
    trace_.memory.push_back({.time = origin_.time,
                             .address = *address,
                             .bytes = bytes.value_or(0),
                             .device = device,
                             .origin = origin_,
                             .category = category.empty() ? NameId() : trace_.names.Intern(category),
                             .memory = device == kUnknown ? schema::MemoryKind::kPageable : schema::MemoryKind::kDevice,
                             .measure = MemoryMeasure::kTensor,
                             .frees = frees,
                             .existing = fields.Flag("existing")});
    return true;
  }

  void AddCollective(bool ends, const Fields& fields) {
    const std::pair key(fields.Text("group"), fields.Count("sequence"));
    if (ends) {
      if (const auto open = collectives_.extract(key)) trace_.collectives[open.mapped()].end = origin_.time;
    } else if (!origin_.probed) {
      collectives_[key] = trace_.collectives.size();
      trace_.collectives.push_back(
          {origin_, fields.Text("name"), key.first, key.second, fields.Count("bytes"), fields.Count("ranks")});
    }
  }

  Trace& trace_;
  StackProbes stacks_;
  simdjson::dom::parser parser_;
  std::optional<Nanos> begin_;
  Origin origin_;
  absl::flat_hash_map<std::pair<ProbePathId, NameId>, ProbePathId> probe_paths_;
  absl::flat_hash_map<uint64_t, TensorId> tensors_;
  std::set<std::tuple<ProbeKind, std::string, std::string>> parts_;
  std::set<std::pair<std::string, std::string>> trained_;
  std::map<std::pair<std::string, std::optional<int64_t>>, size_t> collectives_;
};

}  // namespace

void DecodeProbes(Trace& trace, bool reads_binaries) {
  std::erase_if(trace.marks, [&trace](const Mark& mark) {
    const bool probe = trace.names[mark.domain] == schema::kProbeDomain;
    if (probe) trace.probes.push_back(mark);
    return probe;
  });
  if (trace.probes.empty()) return;
  std::ranges::stable_sort(trace.probes, {}, &Mark::time);
  Decoder(trace, reads_binaries).Decode();
  trace.probes = {};
}

}  // namespace tracegraph
