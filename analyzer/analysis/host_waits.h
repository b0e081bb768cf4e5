// The calls in which the CPU waits for the GPU: syncs and blocking memcpys.
#pragma once

#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

struct HostWait {
  CallId call;
  PathId path;
  // From the call's start to the end of the GPU work that it waited for, or 0 if that was already done.
  Nanos waited = 0;
  Nanos idle = 0;                  // How long all GPUs are then idle, until the next work starts or the window ends.
  bool for_pageable_copy = false;  // A memcpy that pinned memory would make async, or the sync right after one.
};

// In call order. Calls that only free memory are not included.
std::vector<HostWait> FindHostWaits(const StepGraph& step);

// Whether pinned memory would let the CPU continue during this memcpy. False for a small device-to-host memcpy, whose
// value the CPU needs at once.
bool IsPageableTransfer(const DeviceOp& op);

// Edits `lags` so that `calls`, which must be sorted, return without waiting.
void Unblock(const StepGraph& step, std::span<const CallId> calls, Lags& lags);

}  // namespace tracegraph
