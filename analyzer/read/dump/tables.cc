#include "analyzer/read/dump/tables.h"

#include <absl/strings/str_split.h>
#include <spdlog/fmt/fmt.h>

#include <charconv>
#include <cstdlib>
#include <limits>
#include <string>

#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"
#include "analyzer/read/kernel_demangler.h"
#include "schema/options.h"

namespace tracegraph {
namespace {

using schema::Field;
using schema::Kind;

// A time daemon slews the system clock by far less than 1 ms plus 1/500 of the elapsed time, so more than that is a
// jump.
constexpr Nanos kClockSlackNs = 1'000'000;
constexpr Nanos kClockSlewDivisor = 500;

Queue QueueOf(const DumpRecord& record) {
  return {record.Number(Field::kDevice), record.Number(Field::kContext), record.Number(Field::kStream)};
}

// A value that is negative or too large for `Narrow` is impossible on a GPU, and reads as kUnknown.
template <typename Narrow>
Narrow NarrowOrUnknown(int64_t number) {
  return static_cast<Narrow>(number >= 0 && number <= std::numeric_limits<Narrow>::max() ? number : kUnknown);
}

uint64_t AddressOf(const DumpRecord& record, Field field) {
  std::string_view text = record.Text(field);
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t address = 0;
  std::from_chars(text.begin(), text.end(), address, 16);
  return address;
}

schema::StepWork WorkOf(const DumpRecord& record) {
  using enum schema::Field;
  const auto count = [&record](schema::Field field) { return If(record.Has(field), record.Number(field)); };
  schema::StepWork work{count(kRequests), count(kTokens), count(kSamples),
                        schema::ParseEnum<schema::StepKind>(record.Text(kStepKind))};
  work.AddWords(record.Text(kChores));
  return work;
}

}  // namespace

[[gnu::flatten]] void DumpTables::Add(Kind kind, const DumpRecord& record, int64_t line) {
  kind_ = kind;
  line_ = line;
  const int64_t correlation = record.Number(Field::kCorrelation);
  switch (kind) {
    case Kind::kSpan:
      AddSpan(record);
      break;
    case Kind::kName:
      if (Require(record, {Field::kId, Field::kText})) {
        NameSlot& slot = SlotOf(record.Number(Field::kId));
        slot.defined = true;
        trace_.names.Define(slot.id, record.Text(Field::kText));
      }
      break;
    case Kind::kCall:
      AddCall(record);
      break;
    case Kind::kKernel:
      if (Require(record, {Field::kName})) AddWork(OpKind::kKernel, record);
      break;
    case Kind::kCopy:
    case Kind::kFill:
      AddWork(kind == Kind::kCopy ? OpKind::kCopy : OpKind::kFill, record);
      break;
    case Kind::kSync:
      trace_.syncs.push_back({record.Word<schema::SyncType>(Field::kType), QueueOf(record), correlation,
                              record.Number(Field::kEvent), record.Number(Field::kEventSync)});
      break;
    case Kind::kEventRecord:
      trace_.event_records.push_back(
          {QueueOf(record), correlation, record.Number(Field::kEvent), record.Number(Field::kEventSync)});
      break;
    case Kind::kMark:
      if (Require(record, {Field::kTid, Field::kName, Field::kTimeNs})) {
        trace_.marks.push_back({record.Number(Field::kTimeNs), NameOf(record, Field::kName),
                                NameOf(record, Field::kDomain), ThreadOf(record), AttributesOf(record)});
      }
      break;
    case Kind::kProbe:
      if (Require(record, {Field::kTid, Field::kText, Field::kTimeNs})) {
        const NameId text = trace_.names.Declare();
        trace_.names.Define(text, record.Text(Field::kText));
        trace_.probes.push_back({record.Number(Field::kTimeNs), text, {}, ThreadOf(record)});
      }
      break;
    case Kind::kAlloc:
    case Kind::kFree:
    case Kind::kPool:
      AddMemory(record);
      break;
    case Kind::kOverhead:
      if (const std::optional<Interval> time = TimesOf(record)) {
        trace_.overheads.push_back({*time, record.Word<schema::OverheadType>(Field::kType), ThreadOf(record)});
      }
      break;
    case Kind::kUpdate:
      AddStep(record);
      break;
    case Kind::kUpdateBlock:
      AddBlock(record);
      break;
    case Kind::kThread:
      if (Require(record, {Field::kTid})) trace_.threads[ThreadOf(record)].name = NameOf(record, Field::kName);
      break;
    case Kind::kDevice:
    case Kind::kContext:
    case Kind::kStream:
      AddHardware(record);
      break;
    case Kind::kClock:
      if (const auto raw = schema::ParseInteger(record.Text(Field::kRawNs));
          raw && *raw >= 0 && record.Has(Field::kTimeNs)) {
        clock_pairs_[record.Number(Field::kTimeNs)] = *raw;
      }
      break;
    case Kind::kGap:
      trace_.gaps.Add({std::string(record.Text(Field::kCode)), std::string(record.Text(Field::kText)),
                       std::string(AdviceForCaptureGap(record.Text(Field::kCode))), std::nullopt});
      break;
    case Kind::kHeader:
    case Kind::kSeal:
    case Kind::kEnd:
      break;
  }
}

void DumpTables::AddCapturedSpans() {
  constexpr int kDeepest = 256;
  absl::flat_hash_map<NameId, CapturedId> innermost;
  for (const auto& [op, text] : captured_in_) {
    const auto [entry, added] = innermost.try_emplace(text);
    if (added) {
      const std::vector<std::string> names =
          absl::StrSplit(std::string(trace_.names[text]), absl::MaxSplits('\n', kDeepest), absl::SkipEmpty());
      for (const std::string& name : names)
        entry->second = trace_.captured_spans.Add({{.name = trace_.names.Intern(name)}, entry->second});
    }
    trace_.ops[op].captured_in = entry->second;
  }
}

void DumpTables::Finish() {
  for (const auto& [number, slot] : names_) {
    if (slot.defined) continue;
    trace_.faults.Add(fault::kUnknownName, slot.first_use, "a record uses a name that no `name` record defines");
    trace_.names.Define(slot.id, fmt::format("(name {})", number));
  }
  for (const auto& [device, name] : device_names_) trace_.devices[device].name = trace_.names[name];
  for (const auto& [stream, name] : stream_names_) trace_.streams[stream].name = trace_.names[name];
  AddCapturedSpans();
  DemangleKernels(trace_);
  CheckClock();
}

bool DumpTables::Require(const DumpRecord& record, std::initializer_list<Field> fields) {
  for (const Field field : fields) {
    if (record.Has(field)) continue;
    const bool open_span = kind_ == Kind::kSpan && (field == Field::kStartNs || field == Field::kEndNs);
    faults_.Add(open_span ? fault::kOpenSpan : fault::kIncompleteRecord, line_,
                fmt::format("a `{}` record has no `{}`", schema::NameOf(kind_), schema::NameOf(field)));
    return false;
  }
  return true;
}

std::optional<Interval> DumpTables::TimesOf(const DumpRecord& record) {
  if (!Require(record, {Field::kStartNs, Field::kEndNs})) return std::nullopt;
  const Interval time{record.Number(Field::kStartNs), record.Number(Field::kEndNs)};
  if (time.length() >= 0) return time;
  faults_.Add(fault::kInconsistentTimes, line_,
              fmt::format("a `{}` record ends at {} ns, before its start at {} ns", schema::NameOf(kind_), time.end,
                          time.start));
  return std::nullopt;
}

DumpTables::NameSlot& DumpTables::SlotOf(int64_t id) {
  const auto [entry, added] = names_.try_emplace(id);
  if (added) entry->second = {.id = trace_.names.Declare(), .first_use = line_};
  return entry->second;
}

NameId DumpTables::NameOf(const DumpRecord& record, Field field) {
  if (!record.Has(field)) return {};
  const int64_t id = record.Number(field);
  auto& [cached_id, name] = recent_names_[static_cast<size_t>(id) % recent_names_.size()];
  if (!name || cached_id != id) name = SlotOf(cached_id = id).id;
  return name;
}

ThreadId DumpTables::ThreadOf(const DumpRecord& record) {
  const int64_t tid = record.Number(Field::kTid);
  if (tid == kUnknown) return {};
  if (tid != last_thread_.first) last_thread_ = {tid, trace_.ThreadOf(tid)};
  return last_thread_.second;
}

AttributeRange DumpTables::AttributesOf(const DumpRecord& record) {
  const AttributeRange range{static_cast<uint32_t>(trace_.attributes.size()),
                             static_cast<uint32_t>(record.members().size())};
  for (const auto& [key, value] : record.members()) {
    Attribute& attribute = trace_.attributes.emplace_back(Attribute{.key = trace_.names.Intern(key)});
    if (const auto* integer = std::get_if<int64_t>(&value)) attribute.value = *integer;
    if (const auto* real = std::get_if<double>(&value)) attribute.value = *real;
    if (const auto* text = std::get_if<std::string_view>(&value)) attribute.value = trace_.names.Intern(*text);
  }
  return range;
}

void DumpTables::AddSpan(const DumpRecord& record) {
  if (!Require(record, {Field::kId, Field::kTid, Field::kName})) return;
  const std::optional<Interval> time = TimesOf(record);
  if (!time) return;
  const int64_t tid = record.Number(Field::kTid);
  trace_.spans.Add({.time = *time,
                    .name = NameOf(record, Field::kName),
                    .domain = NameOf(record, Field::kDomain),
                    .thread = ThreadOf(record),
                    .attributes = AttributesOf(record),
                    .order = record.Number(Field::kId),
                    .cut = record.Word<schema::Cut>(Field::kCut),
                    .detached = record.Number(Field::kEndTid, tid) != tid});
  trace_.declarations.Add(
      {record.Has(Field::kParent) ? std::optional(record.Number(Field::kParent)) : std::nullopt, line_});
}

void DumpTables::AddCall(const DumpRecord& record) {
  if (!Require(record, {Field::kTid, Field::kName})) return;
  const std::optional<Interval> time = TimesOf(record);
  if (!time) return;
  trace_.calls.Add({.time = *time,
                    .name = NameOf(record, Field::kName),
                    .thread = ThreadOf(record),
                    .correlation = record.Number(Field::kCorrelation),
                    .api = record.Word<schema::Api>(Field::kApi),
                    .failed = record.Number(Field::kResult, 0) != 0});
}

void DumpTables::AddWork(OpKind kind, const DumpRecord& record) {
  const bool timed = !record.Has(Field::kUntimed);
  const std::optional<Interval> time = timed ? TimesOf(record) : Interval{};
  if (!time) return;
  const uint64_t node = record.Has(Field::kGraphNode) ? AddressOf(record, Field::kGraphNode) : 0;
  if (record.Has(Field::kCapturedIn))
    captured_in_.emplace_back(OpId(trace_.ops.size()), NameOf(record, Field::kCapturedIn));
  if (node != 0) trace_.graph_of_node.try_emplace(node, record.Number(Field::kGraph));
  trace_.ops.Add(
      {.time = *time,
       .queue = QueueOf(record),
       .correlation = record.Number(Field::kCorrelation),
       .bytes = record.Number(Field::kBytes),
       .graph_node = node,
       .mangled = NameOf(record, Field::kName),
       .grid = record.Triple(Field::kGrid),
       .block = record.Triple(Field::kBlock),
       .shared_bytes = NarrowOrUnknown<int32_t>(record.Number(Field::kSharedBytes)),
       .registers = NarrowOrUnknown<int16_t>(record.Number(Field::kRegisters)),
       .kind = kind,
       .timed = timed,
       .direction = record.Word<schema::CopyDirection>(Field::kDirection),
       .source = record.Word<schema::MemoryKind>(Field::kSource),
       .destination = record.Word<schema::MemoryKind>(kind == OpKind::kFill ? Field::kMemory : Field::kDestination)});
}

void DumpTables::AddMemory(const DumpRecord& record) {
  const auto time = record.Has(Field::kTimeNs) ? std::optional(record.Number(Field::kTimeNs)) : std::nullopt;
  if (time && record.Has(Field::kPoolBytes)) {
    const bool destroyed = record.Word<schema::PoolAction>(Field::kAction) == schema::PoolAction::kDestroyed;
    trace_.pools.push_back({*time, AddressOf(record, Field::kPool), destroyed ? 0 : record.Number(Field::kPoolBytes)});
  }
  if (kind_ == Kind::kPool || !Require(record, {Field::kAddress, Field::kBytes})) return;
  trace_.memory.push_back({.time = time,
                           .address = AddressOf(record, Field::kAddress),
                           .bytes = record.Number(Field::kBytes),
                           .device = record.Number(Field::kDevice),
                           .correlation = record.Number(Field::kCorrelation),
                           .memory = record.Word<schema::MemoryKind>(Field::kMemory),
                           .frees = kind_ == Kind::kFree,
                           .async = record.Number(Field::kAsync, 0) != 0});
}

void DumpTables::AddStep(const DumpRecord& record) {
  if (!Require(record, {Field::kNumber, Field::kState})) return;
  const std::optional<Interval> time = TimesOf(record);
  if (!time || !trace_.capture) return;
  trace_.capture->steps.push_back({.number = record.Number(Field::kNumber),
                                   .state = record.Word<schema::StepState>(Field::kState),
                                   .host = *time,
                                   .thread = ThreadOf(record),
                                   .work = WorkOf(record)});
}

void DumpTables::AddBlock(const DumpRecord& record) {
  if (!Require(record, {Field::kNumber, Field::kLastNumber, Field::kCount, Field::kTotalNs}) || !trace_.capture) return;
  const schema::StepWork work = WorkOf(record);
  schema::StepBlock block{record.Number(Field::kNumber),
                          record.Number(Field::kLastNumber),
                          record.Number(Field::kCount),
                          record.Number(Field::kTotalNs),
                          work.kind,
                          work.samples,
                          work.tokens};
  for (const auto& [key, value] : record.members()) {
    const std::optional<int64_t> number = schema::ParseInteger(key);
    if (const auto* count = std::get_if<int64_t>(&value); number && count != nullptr)
      block.buckets.push_back({*number, *count});
  }
  constexpr int64_t kMostBuckets = 1000;
  int64_t counted = 0;
  for (const auto& [bucket, count] : block.buckets)
    counted =
        SaturatingSum(counted, bucket >= 0 && bucket < kMostBuckets ? std::clamp<int64_t>(count, 0, kLargestTime) : 0);
  if (counted != block.count) {
    trace_.gaps.Add(gap::kBrokenBlock, fmt::format("the block of steps {} to {} contradicts itself, and is left out",
                                                   block.first, block.last));
    return;
  }
  if (block.count > 0) trace_.capture->blocks.push_back(std::move(block));
}

void DumpTables::AddHardware(const DumpRecord& record) {
  const Queue queue = QueueOf(record);
  if (kind_ == Kind::kDevice && Require(record, {Field::kDevice})) {
    device_names_[queue.device] = NameOf(record, Field::kName);
    Device& device = trace_.devices[queue.device];
    if (record.Has(Field::kBytes)) device.memory_bytes = record.Number(Field::kBytes);
    if (record.Has(Field::kMultiprocessors)) device.multiprocessors = record.Number(Field::kMultiprocessors);
    device.compute_capability = record.Text(Field::kComputeCapability);
  } else if (kind_ == Kind::kContext && record.Has(Field::kNullStream)) {
    trace_.streams[record.Number(Field::kNullStream)].type = schema::StreamType::kNull;
  } else if (kind_ == Kind::kStream && Require(record, {Field::kStream})) {
    if (record.Has(Field::kName)) stream_names_[queue.stream] = NameOf(record, Field::kName);
    schema::StreamType& type = trace_.streams[queue.stream].type;
    if (record.Has(Field::kType) && type != schema::StreamType::kNull)
      type = record.Word<schema::StreamType>(Field::kType);
  }
}

void DumpTables::CheckClock() {
  if (clock_pairs_.size() < 2) return;
  const Nanos elapsed = clock_pairs_.rbegin()->first - clock_pairs_.begin()->first;
  const Nanos steady =
      std::clamp(clock_pairs_.rbegin()->second - clock_pairs_.begin()->second, -kLargestTime, kLargestTime);
  if (const Nanos jump = std::abs(elapsed - steady); jump > kClockSlackNs + (elapsed / kClockSlewDivisor)) {
    trace_.gaps.Add(gap::kClockJump,
                    "the system clock was stepped during the capture; times that span the step are wrong");
  }
}

}  // namespace tracegraph
