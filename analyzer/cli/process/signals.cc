#include "analyzer/cli/process/signals.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "analyzer/base/temporary_path.h"

namespace tracegraph::cli {
namespace {

pid_t owner_of_temporary_paths = 0;  // A forked child keeps the handler until it execs, and must not remove the files.

bool IsIgnored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

sigset_t ForwardedSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGKILL, SIGSTOP, SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, signal);
  return signals;
}

bool IsInterrupt(int signal) {
  return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) && !IsIgnored(signal);
}

void CleanUpOnSignals() {
  owner_of_temporary_paths = getpid();
  struct sigaction action{};
  action.sa_handler = DieOf;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    if (!IsIgnored(signal)) sigaction(signal, &action, nullptr);
  }
  // Past the file size limit, a write should fail and be reported. An empty handler does that, and unlike SIG_IGN it is
  // not inherited across exec.
  if (!IsIgnored(SIGXFSZ)) std::signal(SIGXFSZ, [](int /*signal*/) {});
}

void DieOf(int signal) {
  if (getpid() == owner_of_temporary_paths) RemoveTemporaryPaths();
  prctl(PR_SET_DUMPABLE, 0);  // A core dump of tracegraph would overwrite the program's.
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // PID 1 of a container cannot be killed by a signal that it raises.
}

}  // namespace tracegraph::cli
