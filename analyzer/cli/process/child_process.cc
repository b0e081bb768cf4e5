#include "analyzer/cli/process/child_process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "analyzer/cli/process/signal_witness.h"
#include "analyzer/cli/process/signals.h"
#include "schema/options.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kStopPollPeriod = 10ms;
constexpr auto kSlowEnd = 3s;

[[noreturn]] void Become(const ChildSpec& spec, const sigset_t& mask, int report_to) {
  for (const auto& [name, value] : spec.environment)
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  const auto redirect = [](const char* path, int descriptor) {
    if (const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600); file >= 0) dup2(file, descriptor);
  };
  if (spec.quiet) redirect("/dev/null", STDOUT_FILENO);
  if (!spec.error_file.empty()) redirect(spec.error_file.c_str(), STDERR_FILENO);
  if (!spec.log_file.empty()) {
    redirect(spec.log_file.c_str(), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
  }
  std::vector<char*> words;
  words.reserve(spec.command.size() + 1);
  for (const std::string& word : spec.command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(words.front(), words.data());
  const int error = errno;
  _exit(write(report_to, &error, sizeof(error)) > 0 && error == ENOENT ? 127 : 126);
}

struct Forked {
  pid_t pid = -1;
  int error = 0;    // The errno, if there is no child.
  int report = -1;  // A pipe that gives the errno of a failed exec, or closes empty.
};

// The program starts with `mask` as its signal mask.
Forked ForkProgram(const ChildSpec& spec, const sigset_t& mask) {
  std::array<int, 2> report{};
  if (pipe2(report.data(), O_CLOEXEC) != 0) return {.error = errno};
  const pid_t pid = fork();
  if (pid == 0) Become(spec, mask, report[1]);
  const int error = pid < 0 ? errno : 0;
  close(report[1]);
  return {.pid = pid, .error = error, .report = report[0]};
}

// Waits for the exec, and closes the pipe. Returns the errno if the program could not be started, and else 0.
int TakeStartError(const Forked& child) {
  if (child.report < 0) return child.error;
  int error = 0;
  const bool reported = read(child.report, &error, sizeof(error)) == sizeof(error);
  close(child.report);
  return reported ? error : child.error;
}

std::optional<siginfo_t> TakeSignal(const sigset_t& signals, std::chrono::nanoseconds patience) {
  siginfo_t info{};
  const timespec pause{.tv_sec = patience / 1s, .tv_nsec = (patience % 1s).count()};
  return sigtimedwait(&signals, &info, &pause) > 0 ? std::optional(info) : std::nullopt;
}

class Supervisor {
 public:
  // The caller must have `signals` blocked.
  Supervisor(const ChildSpec& spec, pid_t child, const sigset_t& signals, ProgramTree tree)
      : spec_(spec), child_(child), signals_(signals), witness_(spec.command), tree_(std::move(tree)) {
    tree_.Started(child, witness_.pid());
  }

  ChildResult Run() && {
    for (Reap(); !ended_; Reap()) {
      if (const std::optional<StopRequest> request = spec_.stop.ask ? spec_.stop.ask() : std::nullopt) {
        Stop(*request);
        break;
      }
      Wait(spec_.stop.ask ? kStopPollPeriod : 1h);
    }
    // A signal that ended the program may still be pending for tracegraph too. Consume it, and only note an interrupt.
    while (const std::optional<siginfo_t> signal = TakeSignal(signals_, 0s)) NoteInterrupt(signal->si_signo);
    return std::move(result_);
  }

 private:
  void Reap() {
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG)) > 0;) {
      const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      const int shell_status = signal != 0 ? 128 + signal : WEXITSTATUS(status);
      ended_ |= reaped == child_;
      if (!result_.stopped && reaped == child_) {
        result_.signal = signal;
        result_.status = shell_status;
      } else if ((reaped == child_ || trainers_.contains(reaped)) && shell_status != 0 &&
                 shell_status != 128 + SIGTERM) {
        result_.failure_in_grace = shell_status;
      }
    }
  }

  void Stop(const StopRequest& request) {
    result_.stopped = true;
    trainers_ = request.finished;
    std::function<void()> on_slow_end = spec_.stop.on_slow_end;
    Shutdown shutdown(tree_, child_, request, spec_.stop.grace);
    for (; shutdown.Advance(spec_.stop.ask().value_or(request)); Reap()) {
      if (on_slow_end && shutdown.elapsed() >= kSlowEnd) std::exchange(on_slow_end, nullptr)();
      Wait(shutdown.elapsed() < kSlowEnd ? kStopPollPeriod : 10 * kStopPollPeriod);
    }
    Reap();
    result_.killed = shutdown.killed();
  }

  void Wait(std::chrono::nanoseconds patience) {
    const std::optional<siginfo_t> signal = TakeSignal(signals_, patience);
    if (!signal || signal->si_signo == SIGCHLD) return;
    NoteInterrupt(signal->si_signo);
    // Without a witness, guess: the terminal signals the whole process group, but its SIGHUP reaches only the session
    // leader.
    const bool to_group = witness_.Got(*signal).value_or(signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP);
    if (to_group) DropRepeats(signal->si_signo);
    // Not forwarded: a signal from the program, which was meant for its parent, or from this process, which is the
    // SIGPIPE of a failed message.
    if (!to_group && (signal->si_pid == child_ || signal->si_pid == getpid())) return;
    for (const pid_t pid : Recipients()) {
      if (to_group && getpgid(pid) == getpgrp()) continue;
      signal->si_code == SI_QUEUE ? sigqueue(pid, signal->si_signo, signal->si_value) : kill(pid, signal->si_signo);
    }
  }

  // Discards pending repeats of `signal`, which the witness's answer also covers.
  static void DropRepeats(int signal) {
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, signal);
    while (TakeSignal(same, 0s)) {
    }
  }

  // The processes to forward a signal to: the program or, if it has already exited during a stop, its orphans.
  std::vector<pid_t> Recipients() {
    if (!ended_) return {child_};
    std::vector<pid_t> orphans;
    for (const auto& [pid, status] : tree_.Living()) {
      if (status.parent == getpid()) orphans.push_back(pid);
    }
    return orphans;
  }

  void NoteInterrupt(int signal) {
    if (IsInterrupt(signal)) result_.interrupt = signal;
  }

  const ChildSpec& spec_;
  pid_t child_;
  sigset_t signals_;
  SignalWitness witness_;
  ProgramTree tree_;
  std::set<pid_t> trainers_;  // Set when the program is being stopped.
  bool ended_ = false;
  ChildResult result_;
};

}  // namespace

ChildResult RunChild(const ChildSpec& spec) {
  sigset_t signals = ForwardedSignals();
  sigaddset(&signals, SIGCHLD);
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  std::signal(SIGCHLD, SIG_DFL);  // With SIGCHLD inherited as ignored, waitpid would get no status.
  ProgramTree tree;
  if (spec.stop.ask) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // Orphans stay our descendants, so that they can be ended.
    tree = ProgramTree(spec.stop.mark);
  }

  const Forked child = ForkProgram(spec, before);
  ChildResult result{.status = 126};
  if (child.pid > 0) result = Supervisor(spec, child.pid, signals, std::move(tree)).Run();
  result.start_error = TakeStartError(child);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return result;
}

int RunTool(const ChildSpec& spec) {
  const ChildResult result = RunChild(spec);
  if (result.interrupt != 0) DieOf(result.interrupt);
  return result.status;
}

bool StartDetached(std::vector<std::string> command) {
  sigset_t mask;
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  const Forked child = ForkProgram({.command = std::move(command)}, mask);
  const bool started = TakeStartError(child) == 0;
  if (!started && child.pid > 0) waitpid(child.pid, nullptr, 0);
  return started;
}

std::optional<std::string> FindProgram(const std::string& name) {
  const std::vector<std::string> folders =
      absl::StrSplit(schema::GetVariable("PATH").value_or(""), ':', absl::SkipEmpty());
  for (const std::string& folder : folders) {
    std::string path = fs::path(folder) / name;
    if (std::error_code ignored; fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace tracegraph::cli
