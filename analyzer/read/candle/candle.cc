#include "analyzer/read/candle/candle.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/candle/checks.h"
#include "analyzer/read/device_names.h"
#include "analyzer/read/formats.h"
#include "schema/options.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

using candle::Record;
using candle::SpanRecord;

std::vector<int64_t> ShapeOf(const Record& record) {
  std::vector<int64_t> shape;
  for (const std::string& key : record.Items("shape")) shape.push_back(record.Number(key));
  return shape;
}

// The size in bytes. If the record has none, it is the element count times the width of the dtype ("bf16", "u8").
std::optional<int64_t> SizeOf(const Record& record, const char* old_field, const char* new_field) {
  if (const std::optional<int64_t> given = record.Get<int64_t>(record.Has(old_field) ? old_field : new_field))
    return given;
  static const std::map<std::string, int64_t> kWidths = {
      {"u8", 1},   {"i8", 1},  {"bool", 1}, {"f8", 1},  {"f8e4m3", 1}, {"u16", 2}, {"i16", 2}, {"f16", 2},
      {"bf16", 2}, {"u32", 4}, {"i32", 4},  {"f32", 4}, {"u64", 8},    {"i64", 8}, {"f64", 8}};
  const auto width = kWidths.find(absl::AsciiStrToLower(record.Text("dtype")));
  if (width == kWidths.end()) return std::nullopt;
  int64_t bytes = width->second;
  for (const int64_t extent : ShapeOf(record)) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kLargestTime) return std::nullopt;
  }
  return bytes;
}

class TraceBuilder {
 public:
  explicit TraceBuilder(candle::File& file)
      : file_(file), tree_(candle::BuildSpanTree(file)), thread_(trace_.ThreadOf(0)) {}

  Trace Build() && {
    AddProvenance();
    AddSpans();
    AddModel();
    AddMemory();
    AddDeviceTimes();
    candle::CheckEvents(file_, tree_);
    candle::CheckContract(file_, tree_);
    AddGaps();
    trace_.faults = file_.faults;
    return std::move(trace_);
  }

 private:
  void AddProvenance() {
    const Record& meta = file_.meta;
    Provenance& provenance = trace_.provenance;
    provenance.format = "candle_graph";
    if (meta.Text("phase") == "train" || meta.Text("phase") == "infer") provenance.phase = meta.Text("phase");
    provenance.time = meta.Get<std::string>("timestamp");
    provenance.job = meta.Get<std::string>("run_id");
    provenance.warmup_steps = meta.Get<int64_t>("warmup_steps");
    if (meta.Has("entrypoint")) provenance.command = {meta.Text("entrypoint")};
    for (const auto& [key, value] : meta.fields) {
      if (key.starts_with("tags.")) provenance.tags[std::string(key.substr(5))] = meta.Text(key);
    }
    if (tree_.measured == nullptr) return;
    const std::string marker(schema::RangeStem(tree_.measured->start->Text("name")));
    const LoggedStep step{std::max<int64_t>(meta.Number("capture_step"), 1), schema::StepState::kCaptured,
                          tree_.measured->time, thread_, tree_.measured->order};
    trace_.capture = {schema::Mode::kRange, marker, step.host, {step}};
  }

  void AddSpans() {
    trace_.nesting_is_declared = true;
    trace_.spans.reserve(tree_.spans.size());
    trace_.declarations.reserve(tree_.spans.size());
    for (const SpanRecord& span : tree_.spans) {
      AttributeRange attributes{static_cast<uint32_t>(trace_.attributes.size()), span.start->Has("step") ? 1U : 0U};
      if (const auto phase = schema::ParseEnum<Phase>(span.start->View("step")))
        trace_.phases.emplace_back(Origin{span.order}, *phase);
      if (attributes.count > 0)
        trace_.attributes.push_back({trace_.names.Intern("phase"), trace_.names.Intern(span.start->View("step"))});
      trace_.spans.Add({.time = span.time,
                        .name = trace_.names.Intern(span.start->View("name")),
                        .thread = thread_,
                        .attributes = attributes,
                        .order = span.order,
                        .cut = span.ended ? schema::Cut::kNone : schema::Cut::kEnd,
                        .library = span.start->View("span_kind") == "op"});
      trace_.declarations.Add(
          {span.parent != nullptr ? std::optional(span.parent->order) : std::nullopt, span.start->line});
    }
  }

  void AddModel() {
    std::map<std::string, TensorId> described;
    for (const Record& record : file_["tensor"]) {
      const SpanRecord* span = tree_.Find(file_, record);
      if (span == nullptr) continue;
      described[record.Text("tensor_id")] =
          trace_.tensors.Add({{span->order},
                              record.Get<std::string>("label").value_or(record.Text("tensor_id")),
                              record.Text("dtype"),
                              record.Text("device"),
                              record.Get<std::string>("category").value_or("other"),
                              ShapeOf(record),
                              SizeOf(record, "storage_bytes", "dense_bytes"),
                              record.Get<bool>("requires_grad").value_or(false)});
    }
    const auto use = [&](const std::string& id) { return TensorUse{trace_.names.Intern(id).index(), described[id]}; };
    for (const Record& record : file_["op"]) {
      const SpanRecord* span = tree_.Find(file_, record);
      if (span == nullptr) continue;
      Operation& operation = trace_.operations.emplace_back(Operation{
          {span->order}, record.Text("op_name"), record.Text("dtype"), ShapeOf(record), record.Number("duration_ns")});
      for (const std::string& key : record.Items("inputs")) operation.inputs.push_back(use(record.Text(key)));
      if (record.Has("output")) operation.outputs.push_back(use(record.Text("output")));
    }
    for (const Record& record : file_["gradient"]) {
      trace_.gradients.push_back(
          {record.Text("root"), record.Text("key"),
           schema::ParseEnum<GradientState>(record.Text("state")).value_or(GradientState::kMissing),
           record.Real("norm")});
    }
  }

  // From trace/9 on, tensors that share a storage are one allocation, and one free ends them all.
  void AddMemory() {
    std::vector<const Record*> records;
    for (const Record& record : file_["memory"]) records.push_back(&record);
    std::ranges::stable_sort(records, {}, [](const Record* record) { return record->Number("timestamp_ns"); });
    struct Live {
      uint64_t address;
      int64_t bytes;
      std::set<std::string> tensors;
    };
    std::map<std::pair<std::string, std::string>, Live> live;
    for (const Record* record : records) {
      const SpanRecord* span = tree_.Find(file_, *record);
      const std::pair key(record->Text("device"), record->Text(file_.version == 6 ? "tensor_id" : "storage_id"));
      const bool frees = record->Text("action") == "free";
      const int64_t bytes = record->Number("bytes");
      const bool was_live = live.contains(key);
      if (frees && !was_live)
        file_.Fail("unpaired_free", *record, Quote(key.second) + " is freed, and was not allocated");
      if (span == nullptr || (frees && !was_live)) continue;
      Live& storage = live.try_emplace(key, Live{trace_.memory.size() + 1, bytes, {}}).first->second;
      if (file_.version > 6 && bytes != storage.bytes) {
        file_.Fail("allocation_size_mismatch", *record,
                   fmt::format("{} has {} bytes here, and {} before", Quote(key.second), bytes, storage.bytes));
      }
      if (!frees && !storage.tensors.insert(record->Text("tensor_id")).second) {
        file_.Fail("duplicate_allocation", *record, Quote(key.second) + " is allocated again while it is live");
      }
      if (!frees && was_live) continue;
      const int64_t device = DeviceNumber(key.first);
      trace_.memory.push_back(
          {.time = record->Number("timestamp_ns"),
           .address = storage.address,
           .bytes = storage.bytes,
           .device = device,
           .origin = {span->order},
           .category = record->Has("category") ? trace_.names.Intern(record->Text("category")) : NameId(),
           .memory = device == kUnknown ? schema::MemoryKind::kPageable : schema::MemoryKind::kDevice,
           .measure = MemoryMeasure::kTensor,
           .frees = frees});
      if (frees) live.erase(key);
    }
  }

  // candle-graph's GPU intervals are on clocks of their own, so they give busy time but cannot be placed on the CPU
  // timeline.
  void AddDeviceTimes() {
    std::map<std::pair<std::string, std::string>, std::vector<Interval>> intervals;
    for (const Record& record : file_["device_interval"]) {
      if (tree_.Find(file_, record) == nullptr) continue;
      const Nanos start = record.Number("start_ns");
      intervals[{record.Text("device"), record.Text("clock_id")}].push_back(
          {start, start + record.Number("duration_ns")});
    }
    for (auto& [key, times] : intervals)
      trace_.unplaced_busy.push_back({DeviceNumber(key.first), IntervalSet(std::move(times)).length()});
  }

  void AddGaps() {
    Gaps& gaps = trace_.gaps;
    gaps.Count(gap::kUnknownRecords, file_.unknown_records, "record", "of an unknown kind skipped");
    if (tree_.failed)
      gaps.Add(gap::kCaptureFailed, "the capture failed: " + Quote(file_["terminal"].front().Text("reason")));
    if (!trace_.unplaced_busy.empty())
      gaps.Add(gap::kDeviceClockSeparate, "device times have a clock of their own, so only busy time is known");
    if (trace_.operations.empty()) gaps.Add(gap::kNoOperations, "no operations recorded");
    if (trace_.tensors.empty()) gaps.Add(gap::kNoTensors, "no tensors recorded");
    if (trace_.memory.empty()) gaps.Add(gap::kNoMemory, "no memory events recorded, so peak memory is unknown");
    if (trace_.gradients.empty() && trace_.provenance.phase == "train")
      gaps.Add(gap::kNoGradients, "no gradients recorded");
  }

  candle::File& file_;
  candle::SpanTree tree_;
  Trace trace_;
  ThreadId thread_;
};

}  // namespace

bool LooksLikeCandle(std::string_view head) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  const std::string_view line = head.substr(0, head.find('\n'));
  return line.starts_with('{') && has(line, R"("kind")") && !has(line, R"("traceEvents")") &&
         (has(head, R"("candle-graph)") || has(head, R"("span_start")"));
}

absl::StatusOr<Trace> ReadCandle(Input& input) {
  TG_ASSIGN_OR_RETURN(candle::File file, candle::ParseFile(input));
  return TraceBuilder(file).Build();
}

const Format kCandleFormat{.description = "a candle-graph trace",
                           .looks_like = LooksLikeCandle,
                           .read = [](const OpenFile& file, FileContents& contents) -> absl::Status {
                             TG_ASSIGN_OR_RETURN(contents.traces.emplace_back(), ReadCandle(file.input));
                             return absl::OkStatus();
                           }};

}  // namespace tracegraph
