// The calls in which the host waits for the device: synchronisations and blocking copies.
#pragma once

#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

struct HostWait {
  CallId call;
  PathId path;
  Nanos waited = 0;  // From the call's start to the end of the work that it waited for; 0 if that was done already.
  Nanos idle = 0;    // From then on, with no device busy, until the next work starts or the window ends.
  bool for_pageable_copy = false;  // It is a copy that pinned memory would make asynchronous, or the wait right after.
};

// In the order of the calls. Those that only free memory are not among them.
std::vector<HostWait> FindHostWaits(const StepGraph& step);

// Pinned memory would let the host go on. A small copy to the host is a value that it needs at once, so it would not.
bool IsPageableTransfer(const DeviceOp& op);

// Makes the calls, given in rising order, return at once.
void Unblock(const StepGraph& step, std::span<const CallId> calls, Lags& lags);

}  // namespace tracegraph
