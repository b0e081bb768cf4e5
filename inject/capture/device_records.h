// GPU activity records, independent of CUPTI's types. Times are on the dump's clock, and 0 where CUPTI gave none.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inject/capture/clock.h"
#include "inject/capture/record_list.h"
#include "schema/api_names.h"
#include "schema/dump.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {

// For a stream, context, device or event that a record does not have.
inline constexpr uint32_t kNoId = 0xFFFFFFFF;

struct Queue {
  uint32_t device = kNoId;
  uint32_t context = kNoId;
  uint32_t stream = kNoId;
};

struct ApiName {
  std::string text;
  schema::Api api;
  schema::ApiRole role;
};

struct CallRecord {
  Interval time;
  const ApiName* name;  // Lives as long as the process.
  uint32_t tid;
  uint32_t correlation;
  uint32_t result;
};

// What kernels, memcpys and memsets have in common.
struct Work {
  Interval time;
  Queue queue;
  uint32_t correlation = 0;
  uint32_t runtime_correlation = 0;  // A memcpy's runtime call, used if `correlation` matches no call.
  uint32_t graph = 0;
  uint64_t graph_node = 0;
};

struct KernelRecord {
  Work work;
  uint32_t name;  // Index into `kernel_names`.
  std::array<int32_t, 3> grid;
  std::array<int32_t, 3> block;
  int32_t shared_bytes;
  uint16_t registers;
};

struct CopyRecord {
  Work work;
  uint64_t bytes = 0;
  uint64_t copies = 1;
  schema::CopyDirection direction{};
  schema::MemoryKind source{};
  schema::MemoryKind destination{};
  bool async = false;
  uint32_t source_device = kNoId;
  uint32_t destination_device = kNoId;
};

struct FillRecord {
  Work work;
  uint64_t bytes;
  schema::MemoryKind memory;
};

struct SyncRecord {
  Interval time;
  Queue queue;
  uint32_t correlation = 0;
  uint32_t event = kNoId;
  std::optional<uint64_t> event_sync = {};
  schema::SyncType type{};
};

struct EventRecord {
  Queue queue;
  uint32_t correlation = 0;
  uint32_t event = kNoId;
  std::optional<uint64_t> event_sync = {};
};

struct PoolState {
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t used_bytes = 0;
};

struct MemoryRecord {
  int64_t time;
  Queue queue;
  uint32_t correlation;
  uint64_t address;
  uint64_t bytes;
  schema::MemoryKind memory;
  bool frees;
  bool async;
  std::optional<PoolState> pool;
};

struct PoolRecord {
  int64_t time;
  uint32_t device;
  uint32_t correlation;
  schema::PoolAction action;
  PoolState pool;
};

struct OverheadRecord {
  Interval time;
  schema::OverheadType type;
  uint32_t tid;
  uint32_t correlation;
};

struct DeviceRecord {
  uint32_t device;
  std::string name;
  std::string uuid;
  std::string compute_capability;
  uint64_t bytes;
  uint32_t multiprocessors;
  bool visible;  // CUDA_VISIBLE_DEVICES does not hide it.
};

struct ContextRecord {
  Queue null_stream;
};

struct StreamRecord {
  Queue queue;
  int32_t priority;
  schema::StreamType type;
};

struct Problem {
  schema::CaptureGap code;
  std::string text;
};

struct DeviceRecords {
  RecordList<CallRecord> calls;
  RecordList<KernelRecord> kernels;
  RecordList<CopyRecord> copies;
  RecordList<FillRecord> fills;
  RecordList<SyncRecord> syncs;
  RecordList<EventRecord> events;
  RecordList<MemoryRecord> memory;
  RecordList<PoolRecord> pools;
  RecordList<OverheadRecord> overheads;
  RecordList<DeviceRecord> devices;
  RecordList<ContextRecord> contexts;
  RecordList<StreamRecord> streams;
  std::deque<std::string> kernel_names;
  std::map<uint64_t, std::string> captured_in;  // By graph node: the ranges that were open, one a line.
  std::vector<Problem> problems;

  template <typename Self, typename Visit>
  static void ForEachWork(Self& records, Visit visit) {
    for (auto& kernel : records.kernels) visit(kernel.work);
    for (auto& copy : records.copies) visit(copy.work);
    for (auto& fill : records.fills) visit(fill.work);
  }
};

}  // namespace tracegraph::inject
