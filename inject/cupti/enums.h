// Converts CUPTI's enums to the schema's. A value that a later CUPTI adds reads as unknown.
#pragma once

#include <cupti_activity.h>

#include <cstdint>

#include "schema/vocabulary.h"

namespace tracegraph::inject::cupti {

inline schema::MemoryKind MemoryKindOf(uint32_t kind) {
  static_assert(static_cast<int>(schema::MemoryKind::kManagedStatic) == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);
  return schema::FromNumber<schema::MemoryKind>(kind);
}

inline schema::SyncType SyncTypeOf(uint32_t type) {
  static_assert(static_cast<int>(schema::SyncType::kContext) ==
                CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE);
  return schema::FromNumber<schema::SyncType>(type);
}

inline schema::StreamType StreamTypeOf(uint32_t flag) {
  static_assert(static_cast<int>(schema::StreamType::kNull) == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL);
  return schema::FromNumber<schema::StreamType>(flag & CUPTI_ACTIVITY_STREAM_CREATE_MASK);
}

inline schema::PoolAction PoolActionOf(uint32_t type) {
  static_assert(static_cast<int>(schema::PoolAction::kTrimmed) == CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED);
  return schema::FromNumber<schema::PoolAction>(type);
}

// CUPTI numbers every overhead kind except DRIVER_COMPILER in the upper 16 bits.
inline schema::OverheadType OverheadTypeOf(uint32_t kind) {
  static_assert(static_cast<int>(schema::OverheadType::kUnifiedMemoryInit) ==
                (CUPTI_ACTIVITY_OVERHEAD_UVM_ACTIVITY_INIT >> 16) + 1);
  if (kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER) return schema::OverheadType::kCompilation;
  return kind < (1U << 16U) ? schema::OverheadType::kUnknown
                            : schema::FromNumber<schema::OverheadType>((kind >> 16U) + 1);
}

}  // namespace tracegraph::inject::cupti
