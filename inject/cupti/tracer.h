// GPU tracing through CUPTI's activity API. It keeps CUPTI's own clock (a timestamp callback zeroes kernel times from
// CUDA 12.6 Update 2 to 13.0), and never calls CUDA: a sync by the library would break a CUDA graph capture.
#pragma once

#include "inject/capture/session.h"

namespace tracegraph::inject::cupti {

// Call it once, from InitializeInjection. If CUPTI cannot be used, the user is told why, and the session goes on with
// ranges alone.
void AttachTracer(Session& session);

}  // namespace tracegraph::inject::cupti
