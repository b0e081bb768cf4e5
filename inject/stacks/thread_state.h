// What a thread of this process is doing, from the system call that it is in.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "schema/probes.h"

namespace tracegraph::inject {

// The thread must be alive.
uint32_t TidOf(pthread_t thread);

// Opens a file, so call it through WithOwnDescriptors. Unknown where /proc does not say, as under gVisor.
schema::ThreadState StateOfThread(uint32_t tid);

}  // namespace tracegraph::inject
