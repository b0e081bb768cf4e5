#include "inject/capture/write_device.h"

#include "inject/capture/device_selection.h"

namespace tracegraph::inject {
namespace {

using schema::Field;
using schema::Kind;

RecordWriter& PutId(RecordWriter& out, Field field, uint32_t id) { return out.PutIf(id != kNoId, field, id); }

RecordWriter& BeginQueued(RecordWriter& out, Kind kind, const Queue& queue, uint32_t correlation) {
  out.Begin(kind).PutIf(correlation != 0, Field::kCorrelation, correlation);
  PutId(out, Field::kDevice, queue.device);
  PutId(out, Field::kContext, queue.context);
  return PutId(out, Field::kStream, queue.stream);
}

RecordWriter& PutTimes(RecordWriter& out, Interval time) {
  return out.PutTime(Field::kStartNs, time.start).PutTime(Field::kEndNs, time.end);
}

RecordWriter& BeginWork(RecordWriter& out, Kind kind, const Work& work, Interval plausible) {
  BeginQueued(out, kind, work.queue, work.correlation);
  if (work.graph != 0) out.Put(Field::kGraph, work.graph).Put(Field::kGraphNode, Hex(work.graph_node));
  const schema::Untimed untimed = CheckTimes(work.time, plausible);
  return untimed == schema::Untimed::kNo ? PutTimes(out, work.time) : out.Put(Field::kUntimed, untimed);
}

RecordWriter& PutPool(RecordWriter& out, const PoolState& pool) {
  return out.Put(Field::kPool, Hex(pool.address))
      .Put(Field::kPoolBytes, pool.bytes)
      .Put(Field::kPoolUsedBytes, pool.used_bytes);
}

void WriteHardware(RecordWriter& out, const DeviceRecords& records,
                   const std::map<uint32_t, std::string>& stream_names) {
  for (const DeviceRecord& device : records.devices) {
    const int64_t name = out.Name(device.name);
    out.Begin(Kind::kDevice)
        .Put(Field::kDevice, device.device)
        .Put(Field::kName, name)
        .Put(Field::kBytes, device.bytes)
        .Put(Field::kMultiprocessors, device.multiprocessors)
        .Put(Field::kComputeCapability, device.compute_capability)
        .Put(Field::kUuid, device.uuid)
        .End();
  }
  for (const ContextRecord& context : records.contexts) {
    const Queue& queue = context.null_stream;
    out.Begin(Kind::kContext).Put(Field::kContext, queue.context).Put(Field::kDevice, queue.device);
    out.Put(Field::kNullStream, queue.stream).End();
  }
  for (const StreamRecord& stream : records.streams) {
    BeginQueued(out, Kind::kStream, stream.queue, 0).Put(Field::kType, stream.type);
    out.Put(Field::kPriority, stream.priority).End();
  }
  for (const auto& [stream, text] : stream_names) {
    const int64_t name = out.Name(text);
    out.Begin(Kind::kStream).Put(Field::kStream, stream).Put(Field::kName, name).End();
  }
}

void WriteWork(RecordWriter& out, const DeviceRecords& records, Interval plausible) {
  for (const KernelRecord& kernel : records.kernels) {
    const int64_t name = out.Name(records.kernel_names[kernel.name]);
    const auto ranges = records.captured_in.find(kernel.work.graph_node);
    const int64_t captured_in = ranges != records.captured_in.end() ? out.Name(ranges->second) : 0;
    BeginWork(out, Kind::kKernel, kernel.work, plausible)
        .PutIf(ranges != records.captured_in.end(), Field::kCapturedIn, captured_in)
        .Put(Field::kName, name)
        .Put(Field::kGrid, kernel.grid)
        .Put(Field::kBlock, kernel.block)
        .Put(Field::kRegisters, kernel.registers)
        .Put(Field::kSharedBytes, kernel.shared_bytes)
        .End();
  }
  for (const CopyRecord& copy : records.copies) {
    BeginWork(out, Kind::kCopy, copy.work, plausible)
        .Put(Field::kBytes, copy.bytes)
        .Put(Field::kDirection, copy.direction)
        .Put(Field::kSource, copy.source)
        .Put(Field::kDestination, copy.destination)
        .PutIf(copy.async, Field::kAsync, true)
        .PutIf(copy.copies > 1, Field::kCopies, copy.copies);
    PutId(out, Field::kSourceDevice, copy.source_device);
    PutId(out, Field::kDestinationDevice, copy.destination_device).End();
  }
  for (const FillRecord& fill : records.fills) {
    BeginWork(out, Kind::kFill, fill.work, plausible).Put(Field::kBytes, fill.bytes);
    out.Put(Field::kMemory, fill.memory).End();
  }
}

void WriteOrdering(RecordWriter& out, const DeviceRecords& records, Interval plausible) {
  for (const SyncRecord& sync : records.syncs) {
    BeginQueued(out, Kind::kSync, sync.queue, sync.correlation).Put(Field::kType, sync.type);
    if (CheckTimes(sync.time, plausible) == schema::Untimed::kNo) PutTimes(out, sync.time);
    PutId(out, Field::kEvent, sync.event).Put(Field::kEventSync, sync.event_sync).End();
  }
  for (const EventRecord& event : records.events) {
    BeginQueued(out, Kind::kEventRecord, event.queue, event.correlation);
    PutId(out, Field::kEvent, event.event).Put(Field::kEventSync, event.event_sync).End();
  }
}

void WriteMemory(RecordWriter& out, const DeviceRecords& records, Interval plausible) {
  // Without a time of its own, a record is placed by its call.
  const auto put_time = [&](int64_t time) {
    if (plausible.Contains(time)) out.PutTime(Field::kTimeNs, time);
  };
  for (const MemoryRecord& memory : records.memory) {
    BeginQueued(out, memory.frees ? Kind::kFree : Kind::kAlloc, memory.queue, memory.correlation)
        .Put(Field::kAddress, Hex(memory.address))
        .Put(Field::kBytes, memory.bytes)
        .Put(Field::kMemory, memory.memory)
        .PutIf(memory.async, Field::kAsync, true);
    put_time(memory.time);
    if (memory.pool) PutPool(out, *memory.pool);
    out.End();
  }
  for (const PoolRecord& pool : records.pools) {
    BeginQueued(out, Kind::kPool, {.device = pool.device}, pool.correlation).Put(Field::kAction, pool.action);
    put_time(pool.time);
    PutPool(out, pool.pool).End();
  }
}

}  // namespace

void WriteDeviceRecords(RecordWriter& out, const DeviceRecords& records,
                        const std::map<uint32_t, std::string>& stream_names, Interval plausible) {
  WriteHardware(out, records, stream_names);
  for (const CallRecord& call : records.calls) {
    const int64_t name = out.Name(call.name->text);
    out.Begin(Kind::kCall).Put(Field::kTid, call.tid).Put(Field::kName, name).Put(Field::kApi, call.name->api);
    out.PutIf(call.correlation != 0, Field::kCorrelation, call.correlation);
    PutTimes(out, call.time).PutIf(call.result != 0, Field::kResult, call.result).End();
  }
  WriteWork(out, records, plausible);
  WriteOrdering(out, records, plausible);
  WriteMemory(out, records, plausible);
  for (const OverheadRecord& overhead : records.overheads) {
    BeginQueued(out, Kind::kOverhead, {}, overhead.correlation).Put(Field::kType, overhead.type);
    PutTimes(out, overhead.time).PutIf(overhead.tid != 0, Field::kTid, overhead.tid).End();
  }
}

}  // namespace tracegraph::inject
