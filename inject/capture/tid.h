// The calling thread's id. glibc has gettid() only from 2.30 on.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace tracegraph::inject {

inline uint32_t CurrentTid() { return static_cast<uint32_t>(syscall(SYS_gettid)); }

}  // namespace tracegraph::inject
