// NVTX's structured payloads. A program registers a layout once, then passes structs that live on its stack; we copy
// their numbers and strings out as attributes. NCCL's message sizes and communicators come this way.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "inject/capture/registry.h"
#include "inject/capture/thread_ranges.h"
#include "inject/nvtx/nvtx_api.h"

namespace tracegraph::inject::nvtx {

using Payloads = std::span<const nvtxPayloadData_t>;

inline Payloads PayloadsOf(const nvtxPayloadData_t* data, size_t count) { return {data, data != nullptr ? count : 0}; }

// Both return the id that the caller asked for, or a new one.
uint64_t RegisterSchema(const Registered* domain, const nvtxPayloadSchemaAttr_t* attributes);
uint64_t RegisterEnum(const Registered* domain, const nvtxPayloadEnumAttr_t* attributes);

// The entry that a payload flags as its event's message, if any.
Label MessageIn(const Registered* domain, Payloads payloads);

// If the range is an NCCL collective, returns its sequence number on its communicator, from 1. Call this for every
// collective, recorded or not, so that all ranks number them alike.
std::optional<int64_t> CountCollective(const Registered* domain, const Label& label, Payloads payloads);

// Adds the payloads' entries to the event that `ranges` has just recorded.
void AddPayloads(ThreadRanges& ranges, const Registered* domain, Payloads payloads);

}  // namespace tracegraph::inject::nvtx
