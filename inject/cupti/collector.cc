#include "inject/cupti/collector.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "inject/capture/clock.h"
#include "inject/cupti/enums.h"

namespace tracegraph::inject::cupti {
namespace {

using schema::Loss;

constexpr size_t kCreditBytes = size_t{64} << 10;
constexpr size_t kRecordsPerLock = 256;
constexpr size_t kMostProblems = 16;

template <typename Record>
const Record& As(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

int64_t TimeOf(uint64_t time) {
  return time == 0 ? 0 : static_cast<int64_t>(time + static_cast<uint64_t>(Clock::source().vendor_offset));
}

template <typename Record>
Interval TimesOf(const Record& record) {
  return {TimeOf(record.start), TimeOf(record.end)};
}

template <typename Record>
Work WorkOf(const Record& record) {
  return {.time = TimesOf(record),
          .queue = {record.deviceId, record.contextId, record.streamId},
          .correlation = record.correlationId,
          .graph = record.graphId,
          .graph_node = record.graphNodeId};
}

template <typename Record>
CopyRecord CopyOf(const Record& record) {
  return {.work = WorkOf(record),
          .bytes = record.bytes,
          .direction = schema::DirectionOfCopyKind(record.copyKind),
          .source = MemoryKindOf(record.srcKind),
          .destination = MemoryKindOf(record.dstKind),
          .async = (record.flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC) != 0};
}

// The caller must free `record.name` from CUPTI 13.0 on, and must not before. Leaking a few bytes for each device is
// safe in both cases.
DeviceRecord DeviceOf(const CUpti_ActivityDevice4& record) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string uuid = "GPU";
  for (size_t i = 0; i < sizeof(record.uuid.bytes); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) uuid += '-';
    const auto byte = static_cast<unsigned char>(record.uuid.bytes[i]);
    uuid += {kHex[byte >> 4U], kHex[byte & 15U]};
  }
  return {.device = record.id,
          .name = record.name != nullptr ? record.name : "",
          .uuid = uuid,
          .compute_capability =
              std::to_string(record.computeCapabilityMajor) + "." + std::to_string(record.computeCapabilityMinor),
          .bytes = record.globalMemorySize,
          .multiprocessors = record.numMultiprocessors,
          .visible = record.isCudaVisible != 0};
}

bool IsCall(const CUpti_Activity& record) {
  return record.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

bool IsLasting(const CUpti_Activity& record) {
  return record.kind == CUPTI_ACTIVITY_KIND_DEVICE || record.kind == CUPTI_ACTIVITY_KIND_CONTEXT ||
         record.kind == CUPTI_ACTIVITY_KIND_STREAM || record.kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT;
}

}  // namespace

void Collector::Read(std::span<uint8_t> buffer, Keep keep) {
  std::array<const CUpti_Activity*, kRecordsPerLock> batch{};
  CUpti_Activity* record = nullptr;
  CUptiResult result = buffer.empty() ? CUPTI_ERROR_MAX_LIMIT_REACHED : CUPTI_SUCCESS;
  while (result == CUPTI_SUCCESS) {
    size_t count = 0;
    while (count < batch.size() &&
           (result = library_.get_next_record(buffer.data(), buffer.size(), &record)) == CUPTI_SUCCESS) {
      if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD && library_.version >= kVersion12_4) {
        std::free(As<CUpti_ActivityOverhead3>(*record).overheadData);
      }
      if (keep == Keep::kCountOnly) budget_.CountLoss(Loss::kDeviceRecords);
      if (keep != Keep::kAll && (keep != Keep::kLasting || !IsLasting(*record))) continue;
      // NameOf calls CUPTI, so cache its result before taking the lock.
      if (IsCall(*record)) NameOf(As<CUpti_ActivityAPI>(*record));
      batch[count++] = record;
    }
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < count && !taken_; ++i) Convert(*batch[i], keep);
  }
  // A record kind that this CUPTI does not know stops cuptiActivityGetNextRecord, and the rest of the buffer is lost.
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && keep != Keep::kNothing) budget_.CountLoss(Loss::kUnreadableBuffers);
}

void Collector::AddProblem(Problem problem) {
  const std::scoped_lock lock(mutex_);
  if (records_.problems.size() < kMostProblems) records_.problems.push_back(std::move(problem));
}

Progress Collector::Measure(Interval capture) const {
  const std::scoped_lock lock(mutex_);
  return MeasureProgress(records_, capture);
}

DeviceRecords Collector::Take() {
  const std::scoped_lock lock(mutex_);
  taken_ = true;
  kernel_names_.clear();
  recent_kernels_ = {};
  early_events_.clear();
  DeviceRecords taken = std::exchange(records_, {});
  records_.devices.assign(taken.devices.begin(), taken.devices.end());
  records_.contexts.assign(taken.contexts.begin(), taken.contexts.end());
  records_.streams.assign(taken.streams.begin(), taken.streams.end());
  return taken;
}

void Collector::Reopen() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(taken_, false)) return;
  budget_.Give(std::exchange(charged_, 0));
  credit_ = 0;
}

const ApiName& Collector::NameOf(const CUpti_ActivityAPI& call) {
  const bool driver = call.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  auto& names = api_names_[driver ? 1 : 0];
  const CUpti_CallbackId id = call.cbid < names.size() ? call.cbid : 0;  // No call has id 0.
  const ApiName* known = names[id].load(std::memory_order_acquire);
  if (known != nullptr) return *known;

  const char* text = nullptr;
  const CUpti_CallbackDomain domain = driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  const bool named = id != 0 && library_.get_callback_name(domain, id, &text) == CUPTI_SUCCESS && text != nullptr;
  const auto* fresh = new ApiName{
      .text = named ? std::string(schema::BaseApiName(text)) : "unknown call " + std::to_string(id),
      .api = driver ? schema::Api::kDriver : schema::Api::kRuntime,
      .role = schema::RoleOfApi(named ? text : ""),
  };
  if (names[id].compare_exchange_strong(known, fresh, std::memory_order_acq_rel)) return *fresh;
  delete fresh;
  return *known;
}

void Collector::Convert(const CUpti_Activity& record, Keep keep) {
  const bool from_12_8 = library_.version >= kVersion12_8;
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = As<CUpti_ActivityAPI>(record);
      Add(records_.calls, {TimesOf(call), &NameOf(call), call.threadId, call.correlationId, call.returnValue});
      break;
    }
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
      AddKernel(As<CUpti_ActivityKernel9>(record));
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& source = As<CUpti_ActivityMemcpy6>(record);
      CopyRecord copy = CopyOf(source);
      copy.work.runtime_correlation = source.runtimeCorrelationId;
      if (from_12_8) copy.copies = source.copyCount;
      Add(records_.copies, copy);
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& source = As<CUpti_ActivityMemcpyPtoP4>(record);
      CopyRecord copy = CopyOf(source);
      copy.source_device = source.srcDeviceId;
      copy.destination_device = source.dstDeviceId;
      Add(records_.copies, copy);
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = As<CUpti_ActivityMemset4>(record);
      Add(records_.fills, {WorkOf(fill), fill.bytes, MemoryKindOf(fill.memoryKind)});
      break;
    }
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: {
      const auto& sync = As<CUpti_ActivitySynchronization2>(record);
      SyncRecord ours{.time = TimesOf(sync),
                      .queue = {kNoId, sync.contextId, sync.streamId},
                      .correlation = sync.correlationId,
                      .event = sync.cudaEventId,
                      .type = SyncTypeOf(sync.type)};
      if (from_12_8 && sync.cudaEventId != kNoId) ours.event_sync = uint64_t{sync.cudaEventSyncId};
      Add(records_.syncs, ours);
      break;
    }
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      AddEvent(As<CUpti_ActivityCudaEvent2>(record), keep);
      break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      AddMemory(As<CUpti_ActivityMemory3>(record));
      break;
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL: {
      const auto& pool = As<CUpti_ActivityMemoryPool2>(record);
      Add(records_.pools, {TimeOf(pool.timestamp),
                           pool.deviceId,
                           pool.correlationId,
                           PoolActionOf(pool.memoryPoolOperationType),
                           {pool.address, pool.size, pool.utilizedSize}});
      break;
    }
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      AddOverhead(As<CUpti_ActivityOverhead3>(record));
      break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
      Add(records_.devices, DeviceOf(As<CUpti_ActivityDevice4>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
      const auto& context = As<CUpti_ActivityContext>(record);
      Add(records_.contexts, {{context.deviceId, context.contextId, context.nullStreamId}});
      break;
    }
    case CUPTI_ACTIVITY_KIND_STREAM: {
      const auto& stream = As<CUpti_ActivityStream>(record);
      Add(records_.streams, {{kNoId, stream.contextId, stream.streamId},
                             static_cast<int32_t>(stream.priority),
                             StreamTypeOf(stream.flag)});
      break;
    }
    default:  // A kind that another user of CUPTI switched on.
      break;
  }
}

// Names are compared by content, since after a module is reloaded an address can hold another name. The address cache
// only saves hashing.
std::optional<uint32_t> Collector::IndexOfKernel(const char* name) {
  auto& [text, index] =
      recent_kernels_[(reinterpret_cast<uintptr_t>(name) * 0x9E3779B97F4A7C15U >> 32U) % recent_kernels_.size()];
  if (text != nullptr && std::strcmp(text->c_str(), name) == 0) return index;
  auto known = kernel_names_.find(name);
  if (known == kernel_names_.end()) {
    if (!Charge(std::strlen(name) + (2 * sizeof(std::string)))) return std::nullopt;
    const auto next = static_cast<uint32_t>(records_.kernel_names.size());
    known = kernel_names_.emplace(records_.kernel_names.emplace_back(name), next).first;
  }
  text = &records_.kernel_names[known->second];
  return index = known->second;
}

void Collector::AddKernel(const CUpti_ActivityKernel9& record) {
  const std::optional<uint32_t> name = IndexOfKernel(record.name != nullptr ? record.name : "(unnamed kernel)");
  if (!name) return;
  Add(records_.kernels, {.work = WorkOf(record),
                         .name = *name,
                         .grid = {record.gridX, record.gridY, record.gridZ},
                         .block = {record.blockX, record.blockY, record.blockZ},
                         .shared_bytes = record.staticSharedMemory + record.dynamicSharedMemory,
                         .registers = record.registersPerThread});
}

void Collector::AddMemory(const CUpti_ActivityMemory3& record) {
  const auto& pool = record.memoryPoolConfig;
  const bool pooled = pool.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
  Add(records_.memory,
      {.time = TimeOf(record.timestamp),
       .queue = {record.deviceId, record.contextId, record.isAsync != 0 ? record.streamId : kNoId},
       .correlation = record.correlationId,
       .address = record.address,
       .bytes = record.bytes,
       .memory = MemoryKindOf(record.memoryKind),
       .frees = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
       .async = record.isAsync != 0,
       .pool = pooled ? std::optional(PoolState{pool.address, pool.pool.size, pool.utilizedSize}) : std::nullopt});
}

void Collector::AddEvent(const CUpti_ActivityCudaEvent2& record, Keep keep) {
  EventRecord event{{kNoId, record.contextId, record.streamId}, record.correlationId, record.eventId};
  if (library_.version >= kVersion12_8) event.event_sync = uint64_t{record.cudaEventSyncId};
  const auto early = keep == Keep::kLasting ? early_events_.find(event.event) : early_events_.end();
  if (early != early_events_.end()) {
    if (EventRecord& kept = records_.events[early->second]; kept.correlation < event.correlation) kept = event;
  } else if (Charge(sizeof(event))) {
    if (keep == Keep::kLasting) early_events_.emplace(event.event, records_.events.size());
    records_.events.push_back(event);
  }
}

void Collector::AddOverhead(const CUpti_ActivityOverhead3& record) {
  // Before CUPTI 12.4, overhead records have no correlation id, and their thread id ignores cuptiSetThreadIdType.
  const bool from_12_4 = library_.version >= kVersion12_4;
  const bool has_thread = from_12_4 && record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
  Add(records_.overheads, {TimesOf(record), OverheadTypeOf(record.overheadKind),
                           has_thread ? record.objectId.pt.threadId : 0, from_12_4 ? record.correlationId : 0});
}

bool Collector::Charge(size_t bytes) {
  if (credit_ < bytes) {
    const size_t more = std::max(bytes, kCreditBytes);
    if (!budget_.Take(more)) {
      budget_.CountLoss(Loss::kDeviceRecords);
      return false;
    }
    credit_ += more;
    charged_ += more;
  }
  credit_ -= bytes;
  return true;
}

template <typename Record>
void Collector::Add(RecordList<Record>& list, Record record) {
  if (Charge(sizeof(Record))) list.push_back(std::move(record));
}

}  // namespace tracegraph::inject::cupti
