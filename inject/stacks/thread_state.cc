#include "inject/stacks/thread_state.h"

#include <sys/syscall.h>

#include <ctime>
#include <fstream>
#include <string>

namespace tracegraph::inject {

using schema::ThreadState;

// Linux makes a thread's clock id from its tid.
uint32_t TidOf(pthread_t thread) {
  clockid_t clock = 0;
  return pthread_getcpuclockid(thread, &clock) == 0 ? ~static_cast<uint32_t>(clock) >> 3U : 0;
}

ThreadState StateOfThread(uint32_t tid) {
  std::ifstream file("/proc/self/task/" + std::to_string(tid) + "/syscall");
  if (file.peek() == 'r') return ThreadState::kRunning;
  int64_t call = 0;
  uint64_t first_argument = 0;
  if (!(file >> call >> std::hex >> first_argument)) return ThreadState::kUnknown;
#ifdef SYS_select
  if (call == SYS_select) call = SYS_pselect6;
#endif
  switch (call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return ThreadState::kSleeping;
    case SYS_pselect6:  // Before 3.11, Python sleeps by selecting on no files.
      return first_argument == 0 ? ThreadState::kSleeping : ThreadState::kIo;
    case SYS_futex:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_ioctl:  // The GPU's driver waits in this.
      return ThreadState::kWaiting;
    case -1:  // A page fault.
    case SYS_mmap:
    case SYS_munmap:
    case SYS_madvise:
      return ThreadState::kRunning;
    default:
      return ThreadState::kIo;
  }
}

}  // namespace tracegraph::inject
