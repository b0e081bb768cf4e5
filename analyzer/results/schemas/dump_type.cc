#include "analyzer/results/schemas/dump_type.h"

#include <algorithm>
#include <map>

#include "analyzer/results/document.h"
#include "schema/dump.h"
#include "schema/selection.h"
#include "schema/step_work.h"
#include "schema/vocabulary.h"

namespace tracegraph {
namespace {

template <typename T, typename Name>
FieldSpec DumpField(Name name, std::string_view meaning, Unit unit = {}) {
  return {{schema::NameOf(name), unit, kMayLack}, meaning, TypeOf<T>()};
}

RecordType HeaderFields() {
  using enum schema::HeaderField;
  RecordType fields = {
      DumpField<std::string>(kSchema, "The kind of document, and its version."),
      DumpField<std::string>(kTracegraphVersion, "The release that wrote it."),
      DumpField<std::string>(kBaseNs,
                             "The clock's reading that all times count from. It is text, since it passes 2^53.", kNs),
      DumpField<std::string>(kClock, "The clock that the times are on."),
      DumpField<std::string>(kTime, "The date and time of the recording."),
      DumpField<std::vector<std::string>>(kCommand, "The program's command line, without credentials."),
      DumpField<NamedValues>(kTags, "What `--tag` recorded."),
      DumpField<std::string>(kHost, "The machine that it ran on."),
      DumpField<std::string>(kBootId, "The kernel's id for this boot. Processes with the same one share a clock."),
      DumpField<int64_t>(kPid, "The process id."),
      DumpField<std::string>(kJob, "The launcher's id for the job."),
      DumpField<int64_t>(kRank, "The rank."),
      DumpField<int64_t>(kLocalRank, "The rank among those of its machine."),
      DumpField<int64_t>(kWorldSize, "How many ranks the job has."),
      DumpField<double>(kCores, "The CPU cores that the process could use."),
      DumpField<int64_t>(kThreads, "How many threads it had."),
      DumpField<double>(kBusyThreads, "How many were running or ready to, on average, around the capture."),
      DumpField<std::string>(kDriverVersion, "The version of the GPU driver."),
      DumpField<std::string>(kCudaVersion, "The version of CUDA."),
      DumpField<int64_t>(kCuptiVersion, "The API version of the CUPTI that recorded it."),
      DumpField<std::string>(kCuptiPath, "The file of that CUPTI."),
      DumpField<bool>(kDeviceTracing, "GPU work was being recorded, so none means none."),
      DumpField<bool>(kSimulated, "The figures come from a simulation, not from a GPU."),
      DumpField<schema::Mode>(kMode, "How the run was divided into steps."),
      DumpField<std::string>(kMarker, "The range or the kernel that marks a step."),
      DumpField<int64_t>(kWarmupUpdates, "How many steps ran before the capture."),
      DumpField<int64_t>(kAfterNs, "The `--after` that the capture waited out.", kNs),
      DumpField<int64_t>(kStartNs, "When recording began on the host.", kNs),
      DumpField<int64_t>(kEndNs, "When it ended.", kNs),
      DumpField<bool>(kLoader, "The process may be a data loader that the program spawned."),
      DumpField<bool>(kFixedWindow, "The one step is all of the recorded interval, however few events it has."),
  };
  fields.front().type.words = {schema::kDumpSchema};
  for (const schema::HeaderField required : {kSchema, kMode, kStartNs, kEndNs})
    std::ranges::find(fields, schema::NameOf(required), &FieldSpec::name)->traits = kPlain;
  return fields;
}

// A field has one meaning in every kind of record that has it.
RecordType BodyFields() {
  using enum schema::Field;
  return {
      DumpField<int64_t>(kId, "Its number among the records of its kind."),
      DumpField<int64_t>(kParent, "The id of the span that was open in its domain on its thread."),
      DumpField<int64_t>(kTid, "The id of the thread."),
      DumpField<int64_t>(kEndTid, "For a start/end range, the id of the thread that ended it."),
      DumpField<int64_t>(kName, "The id of the `name` record that has its name."),
      DumpField<int64_t>(kDomain, "The id of the `name` record of its NVTX domain, unless that is the default one."),
      DumpField<std::string>(kText, "The name, the gap's message, or the probe as it was sent."),
      DumpField<int64_t>(kStartNs, "When it began.", kNs),
      DumpField<int64_t>(kEndNs, "When it ended.", kNs),
      DumpField<int64_t>(kTimeNs, "When it happened.", kNs),
      DumpField<std::string>(kRawNs, "CLOCK_MONOTONIC_RAW at that instant. It is text, since it can pass 2^53.", kNs),
      DumpField<schema::Cut>(kCut, "Which of its ends lie outside the recording."),
      DumpField<NamedValues>(kAttrs, "Its payload and category."),
      DumpField<schema::Api>(kApi, "The API that it belongs to."),
      DumpField<int64_t>(kCorrelation, "Ties a call to the records that it led to."),
      DumpField<int64_t>(kResult, "The call's error code, if it failed."),
      DumpField<schema::Untimed>(kUntimed, "Why it has no times."),
      DumpField<int64_t>(kDevice, "The GPU's number in the process."),
      DumpField<int64_t>(kContext, "The id of the CUDA context."),
      DumpField<int64_t>(kStream, "The id of the stream."),
      DumpField<std::array<int64_t, 3>>(kGrid, "Blocks in each of three dimensions."),
      DumpField<std::array<int64_t, 3>>(kBlock, "Threads of a block in each of three dimensions."),
      DumpField<int64_t>(kRegisters, "Registers of each thread."),
      DumpField<int64_t>(kSharedBytes, "Shared memory of each block, static and dynamic.", Unit::kBytes),
      DumpField<int64_t>(kGraph, "The id of the CUDA graph that launched it."),
      DumpField<std::string>(kGraphNode, "The id of its node in that graph, in hexadecimal."),
      DumpField<int64_t>(kCapturedIn,
                         "The id of a name that lists, one a line and the outermost first, the ranges that were open "
                         "when the node was captured."),
      DumpField<int64_t>(kBytes, "The size of the memory that is moved, set, allocated or freed, or of a GPU's.",
                         Unit::kBytes),
      DumpField<schema::CopyDirection>(kDirection, "From where to where it copies."),
      DumpField<schema::MemoryKind>(kSource, "The kind of memory that it reads."),
      DumpField<schema::MemoryKind>(kDestination, "The kind of memory that it writes."),
      DumpField<int64_t>(kSourceDevice, "The GPU that it reads from."),
      DumpField<int64_t>(kDestinationDevice, "The GPU that it writes to."),
      DumpField<int64_t>(kCopies, "How many memcpys of a batch the record stands for."),
      DumpField<bool>(kAsync, "It was asked for on a stream, without waiting."),
      DumpField<schema::MemoryKind>(kMemory, "The kind of memory."),
      DumpField<std::string>(kType, "The kind of sync, overhead or stream."),
      DumpField<int64_t>(kEvent, "The id of the CUDA event."),
      DumpField<int64_t>(kEventSync, "Pairs a wait with the record of the event that it waits for."),
      DumpField<std::string>(kAddress, "The memory's address, in hexadecimal."),
      DumpField<std::string>(kPool, "The address of the stream-ordered allocator's pool, in hexadecimal."),
      DumpField<int64_t>(kPoolBytes, "What that pool holds.", Unit::kBytes),
      DumpField<int64_t>(kPoolUsedBytes, "How much of that is in use.", Unit::kBytes),
      DumpField<schema::PoolAction>(kAction, "What happened to the pool."),
      DumpField<int64_t>(kMultiprocessors, "How many streaming multiprocessors the GPU has."),
      DumpField<std::string>(kComputeCapability, "Its compute capability, such as `9.0`."),
      DumpField<std::string>(kUuid, "Its UUID."),
      DumpField<int64_t>(kNullStream, "The id of the context's default stream."),
      DumpField<int64_t>(kPriority, "The stream's priority. Lower runs first."),
      DumpField<int64_t>(kNumber, "The step's number, from 1."),
      DumpField<schema::StepState>(kState, "What was recorded of the step, and whether it is whole."),
      DumpField<schema::StepKind>(kStepKind, "What kind of work the step does."),
      DumpField<int64_t>(kRequests, "How many requests it serves."),
      DumpField<int64_t>(kTokens, "How many tokens it processes; in a block, the sum."),
      DumpField<int64_t>(kSamples, "How many samples it processes; in a block, the sum."),
      DumpField<std::string>(kChores, "What else happened in it, as words with spaces between, such as `checkpoint`."),
      DumpField<int64_t>(kLastNumber, "The number of the block's last step."),
      DumpField<int64_t>(kCount, "How many steps the block sums up."),
      DumpField<int64_t>(kTotalNs, "The sum of their host times.", kNs),
      DumpField<std::map<std::string, int64_t>>(
          kBuckets, "How many of them fall in each bucket. Bucket N starts at 2^(N/16) ns."),
      DumpField<schema::CaptureGap>(kCode, "A stable name for what could not be recorded."),
      DumpField<int64_t>(kRecords, "How many records the segment has."),
      DumpField<std::map<std::string, int64_t>>(kLosses, "How many things of each kind were lost."),
      DumpField<schema::EndReason>(kReason, "Why the dump ends."),
  };
}

struct RecordForm {
  schema::Kind kind;
  std::vector<schema::Field> required;
  std::vector<schema::Field> optional;
  std::vector<std::string_view> types;  // The values that the record's `type` field can take.
};

std::vector<RecordForm> RecordForms() {
  using enum schema::Field;
  using schema::Kind;
  return {
      {Kind::kName, {kId, kText}, {}},
      {Kind::kThread, {kTid, kName}, {}},
      {Kind::kSpan, {kId, kTid, kName, kStartNs, kEndNs}, {kParent, kEndTid, kDomain, kAttrs, kCut}},
      {Kind::kMark, {kTid, kName, kTimeNs}, {kDomain, kAttrs}},
      {Kind::kCall, {kTid, kName, kStartNs, kEndNs}, {kCorrelation, kResult, kApi}},
      {Kind::kKernel,
       {kName},
       {kCorrelation, kDevice, kContext, kStream, kStartNs, kEndNs, kGraph, kGraphNode, kCapturedIn, kRegisters,
        kSharedBytes, kGrid, kBlock, kUntimed}},
      {Kind::kCopy,
       {},
       {kCorrelation, kDevice, kContext, kStream, kStartNs, kEndNs, kGraph, kGraphNode, kBytes, kCopies, kAsync,
        kSourceDevice, kDestinationDevice, kDirection, kSource, kDestination, kUntimed}},
      {Kind::kFill,
       {},
       {kCorrelation, kDevice, kContext, kStream, kStartNs, kEndNs, kGraph, kGraphNode, kBytes, kMemory, kUntimed}},
      {Kind::kSync,
       {kType},
       {kCorrelation, kDevice, kContext, kStream, kStartNs, kEndNs, kEvent, kEventSync},
       TypeOf<schema::SyncType>().words},
      {Kind::kEventRecord, {}, {kCorrelation, kDevice, kContext, kStream, kEvent, kEventSync}},
      {Kind::kAlloc,
       {kAddress, kBytes},
       {kCorrelation, kDevice, kContext, kStream, kTimeNs, kAsync, kPool, kPoolBytes, kPoolUsedBytes, kMemory}},
      {Kind::kFree,
       {kAddress, kBytes},
       {kCorrelation, kDevice, kContext, kStream, kTimeNs, kAsync, kPool, kPoolBytes, kPoolUsedBytes, kMemory}},
      {Kind::kPool, {kPool, kAction}, {kCorrelation, kDevice, kTimeNs, kPoolBytes, kPoolUsedBytes}},
      {Kind::kOverhead, {kType, kStartNs, kEndNs}, {kTid, kCorrelation}, TypeOf<schema::OverheadType>().words},
      {Kind::kDevice, {kDevice}, {kName, kBytes, kMultiprocessors, kComputeCapability, kUuid}},
      {Kind::kContext, {kContext}, {kDevice, kNullStream}},
      {Kind::kStream, {kStream}, {kContext, kName, kPriority, kType}, TypeOf<schema::StreamType>().words},
      {Kind::kUpdate, {kNumber, kState, kStartNs, kEndNs}, {kTid, kStepKind, kRequests, kTokens, kSamples, kChores}},
      {Kind::kUpdateBlock, {kNumber, kLastNumber, kCount, kTotalNs, kBuckets}, {kStepKind, kTokens, kSamples}},
      {Kind::kClock, {kTimeNs, kRawNs}, {}},
      {Kind::kGap, {kText, kCode}, {}},
      {Kind::kSeal, {kRecords, kLosses}, {}},
      {Kind::kEnd, {kReason}, {}},
      {Kind::kProbe, {kTid, kTimeNs, kText}, {}},
  };
}

}  // namespace

DocumentType DumpType() {
  const FieldSpec kind{{"kind"}, "The kind of record. It decides the other fields.", TypeOf<schema::Kind>()};
  DocumentType dump{"dump", "One line of a dump", ValueType::Of({kind}), {{"header", HeaderFields()}}};
  const RecordType known = BodyFields();
  for (const RecordForm& form : RecordForms()) {
    RecordType fields;
    for (const auto& [names, traits] : {std::pair(&form.required, kPlain), {&form.optional, kMayLack}}) {
      for (const schema::Field name : *names) {
        FieldSpec& field = fields.emplace_back(*std::ranges::find(known, schema::NameOf(name), &FieldSpec::name));
        field.traits = traits;
        if (name == schema::Field::kType) field.type.words = form.types;
      }
    }
    dump.kinds.push_back({schema::NameOf(form.kind), std::move(fields)});
  }
  return dump;
}

}  // namespace tracegraph
