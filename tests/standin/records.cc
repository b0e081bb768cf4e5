#include "tests/standin/records.h"

#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>

namespace standin {
namespace {

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Pool = CUpti_ActivityMemoryPool3;
#else
using Kernel = CUpti_ActivityKernel9;
using Pool = CUpti_ActivityMemoryPool2;
#endif
#if CUPTI_API_VERSION >= 26
using Copy = CUpti_ActivityMemcpy6;
using Sync = CUpti_ActivitySynchronization2;
using Event = CUpti_ActivityCudaEvent2;
#else
using Copy = CUpti_ActivityMemcpy5;
using Sync = CUpti_ActivitySynchronization;
using Event = CUpti_ActivityCudaEvent;
#endif
#if CUPTI_API_VERSION >= 24
using Memory = CUpti_ActivityMemory4;
using Overhead = CUpti_ActivityOverhead3;
using Device = CUpti_ActivityDevice5;
using Context = CUpti_ActivityContext3;
#else
using Memory = CUpti_ActivityMemory3;
using Overhead = CUpti_ActivityOverhead;
using Device = CUpti_ActivityDevice4;
using Context = CUpti_ActivityContext;
#endif

constexpr uint32_t kNone = 0xFFFFFFFF;

const char* Shared(const std::string& text) {
  static auto* const kTexts = new std::set<std::string>;
  return kTexts->insert(text).first->c_str();
}

template <typename Struct>
Record Pack(CUpti_ActivityKind kind, Struct& record) {
  record.kind = kind;
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  return {.kind = kind, .bytes = {bytes, bytes + sizeof(record)}};
}

class Builder {
 public:
  Builder(const Line& line, uint32_t correlation, uint64_t now)
      : line_(line),
        correlation_(line.Id("correlation", correlation)),
        start_(now + static_cast<uint64_t>(line.Number("after"))),
        end_(start_ + static_cast<uint64_t>(line.Number("for"))) {}

  Record MakeKernel() const {
    Kernel kernel{};
    kernel.name = line_.Has("name") ? Shared(line_.Text("name")) : nullptr;
    kernel.gridX = static_cast<int32_t>(line_.Number("grid", 1));
    kernel.gridY = kernel.gridZ = kernel.blockX = kernel.blockY = kernel.blockZ = 1;
    return PackWork(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kernel);
  }

  Record MakeCopy() const {
    const auto fill = [this](auto& copy) {
      copy.bytes = line_.Number("bytes");
      copy.copyKind = line_.Id("direction", CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
      copy.srcKind = line_.Id("source", CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
      copy.dstKind = line_.Id("destination", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    };
    if (line_.Id("direction") == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
      CUpti_ActivityMemcpyPtoP4 peer{};
      fill(peer);
      peer.srcDeviceId = line_.Id("from");
      peer.dstDeviceId = line_.Id("to");
      return PackWork(CUPTI_ACTIVITY_KIND_MEMCPY2, peer);
    }
    Copy copy{};
    fill(copy);
    copy.runtimeCorrelationId = line_.Id("runtime_correlation");
#if CUPTI_API_VERSION >= 26
    copy.copyCount = line_.Number("copies", 1);
#endif
    return PackWork(CUPTI_ACTIVITY_KIND_MEMCPY, copy);
  }

  Record MakeFill() const {
    CUpti_ActivityMemset4 fill{};
    fill.bytes = line_.Number("bytes");
    fill.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    return PackWork(CUPTI_ACTIVITY_KIND_MEMSET, fill);
  }

  Record MakeSync() const {
    Sync sync{};
    sync.type = static_cast<CUpti_ActivitySynchronizationType>(line_.Id("type"));
    sync.start = start_;
    sync.end = end_;
    sync.cudaEventId = line_.Id("event", kNone);
    return PackOrdering(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, sync);
  }

  Record MakeEvent() const {
    Event event{};
    event.eventId = line_.Id("event");
    return PackOrdering(CUPTI_ACTIVITY_KIND_CUDA_EVENT, event);
  }

  Record MakeMemory(CUpti_ActivityMemoryOperationType operation) const {
    Memory memory{};
    memory.memoryOperationType = operation;
    memory.memoryKind = static_cast<CUpti_ActivityMemoryKind>(line_.Id("memory", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE));
    memory.address = line_.Number("address");
    memory.bytes = line_.Number("bytes");
    memory.contextId = line_.Id("context", 1);
    memory.streamId = line_.Id("stream", kNone);
    memory.isAsync = line_.Has("pool") ? 1 : 0;
    if (line_.Has("pool")) memory.memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
    memory.memoryPoolConfig.address = line_.Number("pool");
    memory.memoryPoolConfig.pool.size = line_.Number("pool_bytes");
    return PackInstant(CUPTI_ACTIVITY_KIND_MEMORY2, memory);
  }

  Record MakePool() const {
    Pool pool{};
    pool.memoryPoolOperationType = static_cast<CUpti_ActivityMemoryPoolOperationType>(line_.Id("action"));
    pool.address = line_.Number("pool");
    pool.size = line_.Number("pool_bytes");
    return PackInstant(CUPTI_ACTIVITY_KIND_MEMORY_POOL, pool);
  }

  Record MakeOverhead(uint32_t thread) const {
    Overhead overhead{};
    overhead.overheadKind = static_cast<CUpti_ActivityOverheadKind>(line_.Id("type"));
    overhead.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
    overhead.objectId.pt.threadId = thread;
    overhead.start = start_;
    overhead.end = end_;
#if CUPTI_API_VERSION >= 24
    overhead.overheadData = std::malloc(16);  // The client's to free, which the leak checker sees.
#endif
    return Pack(CUPTI_ACTIVITY_KIND_OVERHEAD, overhead);
  }

  Record MakeHardware() const {
    if (line_.verb() == "device") {
      Device device{};
      device.id = line_.Id("device");
      device.isCudaVisible = line_.Has("hidden") ? 0 : 1;
      device.name = Shared(line_.Text("name"));
      return Pack(CUPTI_ACTIVITY_KIND_DEVICE, device);
    }
    if (line_.verb() == "context") {
      Context context{};
      context.contextId = line_.Id("context", 1);
      context.deviceId = line_.Id("device");
      context.nullStreamId = line_.Id("stream", 7);
      return Pack(CUPTI_ACTIVITY_KIND_CONTEXT, context);
    }
    CUpti_ActivityStream stream{};
    stream.contextId = line_.Id("context", 1);
    stream.streamId = line_.Id("stream");
    stream.flag = CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING;
    return Pack(CUPTI_ACTIVITY_KIND_STREAM, stream);
  }

 private:
  // `raw_start` and `raw_end` replace the times as they stand, for records that a real CUPTI has got wrong.
  template <typename Struct>
  Record PackWork(CUpti_ActivityKind kind, Struct& work) const {
    work.start = static_cast<uint64_t>(line_.Number("raw_start", static_cast<int64_t>(start_)));
    work.end = static_cast<uint64_t>(line_.Number("raw_end", static_cast<int64_t>(end_)));
    work.deviceId = line_.Id("device");
    work.contextId = line_.Id("context", 1);
    work.streamId = line_.Id("stream", 7);
    work.correlationId = correlation_;
    work.graphId = line_.Id("graph");
    work.graphNodeId = line_.Number("node");
    Record record = Pack(kind, work);
    record.complete_at = end_;
    record.end_offset = offsetof(Struct, end);
    return record;
  }

  template <typename Struct>
  Record PackOrdering(CUpti_ActivityKind kind, Struct& ordering) const {
    ordering.correlationId = correlation_;
    ordering.contextId = line_.Id("context", 1);
    ordering.streamId = line_.Id("stream", kNone);
#if CUPTI_API_VERSION >= 26
    ordering.cudaEventSyncId = line_.Number("event_sync");
#endif
    return Pack(kind, ordering);
  }

  template <typename Struct>
  Record PackInstant(CUpti_ActivityKind kind, Struct& instant) const {
    instant.correlationId = correlation_;
    instant.timestamp = start_;
    instant.deviceId = line_.Id("device");
    return Pack(kind, instant);
  }

  const Line& line_;
  uint32_t correlation_;
  uint64_t start_;
  uint64_t end_;
};

}  // namespace

std::optional<Record> MakeRecord(const Line& line, uint32_t correlation, uint32_t thread, uint64_t now) {
  const Builder builder(line, correlation, now);
  const std::string& verb = line.verb();
  if (verb == "kernel") return builder.MakeKernel();
  if (verb == "copy") return builder.MakeCopy();
  if (verb == "fill") return builder.MakeFill();
  if (verb == "sync") return builder.MakeSync();
  if (verb == "event") return builder.MakeEvent();
  if (verb == "alloc") return builder.MakeMemory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
  if (verb == "free") return builder.MakeMemory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
  if (verb == "pool") return builder.MakePool();
  if (verb == "overhead") return builder.MakeOverhead(thread);
  if (verb == "device" || verb == "context" || verb == "stream") return builder.MakeHardware();
  return std::nullopt;
}

Record MakeCallRecord(const CallInProgress& call, uint32_t thread, uint64_t now, uint32_t result) {
  CUpti_ActivityAPI record{};
  record.cbid = call.id;
  record.start = call.start;
  record.end = now;
  record.processId = static_cast<uint32_t>(getpid());
  record.threadId = thread;
  record.correlationId = call.correlation;
  record.returnValue = result;
  return Pack(call.driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME, record);
}

}  // namespace standin
