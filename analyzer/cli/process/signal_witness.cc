#include "analyzer/cli/process/signal_witness.h"

#include <absl/strings/str_join.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "analyzer/cli/process/signals.h"
#include "schema/system.h"

namespace tracegraph::cli {
namespace {

using namespace std::chrono_literals;

// A scheduler, or `timeout`, signals tracegraph first and the other processes a moment later.
constexpr auto kTimeToReachOthers = 20ms;
// A signal older than this went to the witness but not to tracegraph, as from `pkill -P`, and is unrelated.
constexpr auto kLongestDelay = 2s;
constexpr int kAnswerPatienceMs = 5000;

struct Question {
  int signal;
  pid_t sender;
};

// `pkill tracegraph` must miss the witness as it misses the program, and `pkill -f train.py` must hit both.
void LookLike(const std::string& title, size_t room) {
  prctl(PR_SET_NAME, "signal-witness");
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  title.copy(program_invocation_name, room - 1);
}

[[noreturn]] void Watch(int socket) {
  struct Seen {
    pid_t sender = 0;
    std::chrono::steady_clock::time_point time;
  };
  std::array<Seen, NSIG> seen{};
  const sigset_t watched = ForwardedSignals();
  std::array<pollfd, 2> sources = {{{socket, POLLIN, 0}, {signalfd(-1, &watched, SFD_NONBLOCK), POLLIN, 0}}};
  for (;;) {
    poll(sources.data(), sources.size(), -1);
    const auto now = std::chrono::steady_clock::now();
    for (signalfd_siginfo info{}; read(sources[1].fd, &info, sizeof(info)) == sizeof(info);)
      seen.at(info.ssi_signo) = {static_cast<pid_t>(info.ssi_pid), now};
    if (sources[0].revents == 0) continue;
    Question question{};
    if (recv(socket, &question, sizeof(question), 0) != sizeof(question)) _exit(0);
    const Seen last = std::exchange(seen.at(static_cast<size_t>(question.signal)), {});
    const bool got = last.sender == question.sender && now - last.time < kLongestDelay;
    send(socket, &got, sizeof(got), MSG_NOSIGNAL);
  }
}

}  // namespace

SignalWitness::SignalWitness(const std::vector<std::string>& program) {
  const std::string title = "witness: " + absl::StrJoin(program, " ");
  const size_t room = schema::ReadTextFile("/proc/self/cmdline").size();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    LookLike(title, room);
    Watch(ends[1]);
  }
  close(ends[1]);
  socket_ = ends[0];
  if (pid_ < 0) Dismiss();
}

SignalWitness::~SignalWitness() { Dismiss(); }

std::optional<bool> SignalWitness::Got(const siginfo_t& signal) {
  if (socket_ < 0) return std::nullopt;
  std::this_thread::sleep_for(kTimeToReachOthers);
  const Question question{signal.si_signo, signal.si_pid};
  pollfd answer{socket_, POLLIN, 0};
  bool got = false;
  if (send(socket_, &question, sizeof(question), MSG_NOSIGNAL) > 0 && poll(&answer, 1, kAnswerPatienceMs) > 0 &&
      recv(socket_, &got, sizeof(got), 0) > 0)
    return got;
  Dismiss();
  return std::nullopt;
}

void SignalWitness::Dismiss() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  // If the witness has already been reaped, its pid may belong to another process.
  if (const pid_t pid = std::exchange(pid_, -1); pid > 0 && waitpid(pid, nullptr, WNOHANG) == 0) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

}  // namespace tracegraph::cli
