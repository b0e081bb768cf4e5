// Has the session note the stacks of launches, memcpys, syncs and allocations, from CUPTI's callbacks.
#pragma once

#include <span>

#include "inject/capture/session.h"
#include "inject/cupti/markers.h"

namespace tracegraph::inject::cupti {

std::span<const Callback> CallerCallbacks();

void NoteCallerOf(Session& session, Callback callback, const CUpti_CallbackData& call);

}  // namespace tracegraph::inject::cupti
