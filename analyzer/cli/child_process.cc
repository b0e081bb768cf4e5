#include "analyzer/cli/child_process.h"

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
#include <sstream>
#include <thread>

#include "schema/options.h"
#include "schema/system.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::array kForwarded = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
constexpr auto kTerminationGrace = 5s;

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

// Parents before their children.
std::vector<pid_t> Descendants() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    const std::optional<int64_t> pid = schema::ParseInteger(entry->path().filename().string());
    const std::string stat = pid ? schema::ReadTextFile(entry->path() / "stat") : "";
    char state = 0;
    pid_t parent = 0;
    // The name in brackets may itself hold spaces and brackets.
    if (pid && std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent)
      children.emplace(parent, static_cast<pid_t>(*pid));
  }
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  found.erase(found.begin());
  return found;
}

void EndDescendants() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    for (const pid_t pid : Descendants()) kill(pid, signal);
    for (const auto deadline = std::chrono::steady_clock::now() + kTerminationGrace;
         std::chrono::steady_clock::now() < deadline;) {
      const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
      if (reaped < 0) return;
      if (reaped == 0) std::this_thread::sleep_for(5ms);
    }
  }
}

ChildResult Supervise(pid_t child, const sigset_t& signals, const std::function<bool()>& should_stop) {
  for (;;) {
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (reaped == child) return {.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
    }
    if (should_stop && should_stop()) {
      EndDescendants();
      return {.stopped = true};
    }
    siginfo_t info{};
    const timespec pause{.tv_sec = should_stop ? 0 : 3600, .tv_nsec = 20'000'000};
    const int signal = sigtimedwait(&signals, &info, &pause);
    // A hang-up of the terminal reaches only the session's leader, which may be us.
    if (signal > 0 && signal != SIGCHLD && (info.si_code != SI_KERNEL || signal == SIGHUP)) kill(child, signal);
  }
}

}  // namespace

ChildResult RunChild(const ChildSpec& spec) {
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : kForwarded) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &before);
  std::signal(SIGCHLD, SIG_DFL);  // If it was inherited as ignored, there would be no status to wait for.
  if (spec.should_stop) prctl(PR_SET_CHILD_SUBREAPER, 1);  // Orphans stay our descendants, so that they can be ended.

  ChildResult result{.status = 126};
  std::array<int, 2> report{};
  const pid_t child = pipe2(report.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child == 0) Become(spec, before, report[1]);
  if (child < 0) {
    result.start_error = errno;
  } else {
    close(report[1]);
    int error = 0;
    const bool failed = read(report[0], &error, sizeof(error)) == sizeof(error);
    close(report[0]);
    result = Supervise(child, signals, spec.should_stop);
    if (failed) result.start_error = error;
  }
  // A signal that ended the program may still be pending for us too. It has done its job.
  for (const timespec now{}; sigtimedwait(&signals, nullptr, &now) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return result;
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
