#include "analyzer/cli/process/program_tree.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "schema/options.h"

namespace tracegraph::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToPassOn = 500ms;
// A trainer that got SIGTERM may finish its step, and use the next one to agree with the other ranks to stop.
constexpr int64_t kMostStepsAfterSignal = 2;
constexpr auto kTimeToDrainPipes = 1s;
// Even with no grace period, a process that is dying of SIGTERM must not be reported as killed.
constexpr auto kLeastTimeToDie = 200ms;
constexpr auto kTimeForKill = 10s;  // A process that is stuck in the GPU driver outlives SIGKILL.

Processes AllProcesses() {
  Processes all;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    const auto pid = static_cast<pid_t>(schema::ParseInteger(entry->path().filename().string()).value_or(0));
    if (std::optional<schema::ProcessStatus> status = pid > 0 ? schema::StatusOfProcess(pid) : std::nullopt)
      all.emplace(pid, *std::move(status));
  }
  return all;
}

bool HasVariable(pid_t pid, const std::string& variable) {
  return std::ranges::count(schema::EnvironmentOfProcess(pid), variable) > 0;
}

// The ancestors of `pid` that are in `processes`, nearest first.
std::vector<pid_t> Ancestors(const Processes& processes, pid_t pid) {
  std::vector<pid_t> line;
  for (auto each = processes.find(processes.at(pid).parent); each != processes.end() && line.size() < processes.size();
       each = processes.find(each->second.parent))
    line.push_back(each->first);
  return line;
}

}  // namespace

Processes ProcessesWith(const std::string& variable) {
  Processes found = AllProcesses();
  std::erase_if(found, [&variable](const auto& process) { return !HasVariable(process.first, variable); });
  return found;
}

ProgramTree::ProgramTree(std::string mark) : mark_(std::move(mark)) {
  for (const auto& [pid, status] : AllProcesses()) {
    if (status.parent == getpid()) bystanders_.insert(pid);
  }
}

void ProgramTree::Started(pid_t program, pid_t witness) {
  known_ = {program};
  witness_ = witness;
}

Processes ProgramTree::Living() {
  const Processes all = AllProcesses();
  std::multimap<pid_t, pid_t> children;
  std::vector<pid_t> found;
  for (const auto& [pid, status] : all) {
    children.emplace(status.parent, pid);
    if (status.parent != getpid() || pid == witness_ || bystanders_.contains(pid)) continue;
    // If tracegraph has other children, an orphan may be theirs, so check for the mark.
    if (known_.contains(pid) || bystanders_.empty() || HasVariable(pid, mark_)) found.push_back(pid);
  }
  Processes living;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!living.emplace(found[i], all.at(found[i])).second) continue;
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  known_.insert(found.begin(), found.end());
  return living;
}

Shutdown::Shutdown(ProgramTree& tree, pid_t program, const StopRequest& request, std::chrono::nanoseconds grace)
    : tree_(tree), grace_(std::max<std::chrono::nanoseconds>(grace, kLeastTimeToDie)) {
  const Processes living = tree_.Living();
  const auto finished = [&request](pid_t pid) { return request.finished.contains(pid); };
  const auto handles_sigterm = [](pid_t pid) { return schema::HandlesSignal(pid, SIGTERM); };
  std::map<pid_t, std::vector<pid_t>> ancestors_of;
  std::set<pid_t> with_launchers;
  for (const auto& [pid, status] : living) {
    const std::vector<pid_t>& ancestors = ancestors_of.emplace(pid, Ancestors(living, pid)).first->second;
    const bool trains = finished(pid) || (request.others.contains(pid) && std::ranges::none_of(ancestors, finished));
    if (trains) trainers_.insert(pid);
    if (!trains && pid != program) continue;
    with_launchers.insert(pid);
    with_launchers.insert(ancestors.begin(), ancestors.end());
  }
  if (trainers_.empty()) trainers_ = {program};  // The trainers are in a container, with another pid namespace.
  // Signal parents first, or a shell would go on to its next command.
  std::multimap<size_t, pid_t> by_depth;
  for (const pid_t pid : with_launchers) {
    const std::vector<pid_t>& ancestors = ancestors_of.at(pid);
    if (!handles_sigterm(pid) || std::ranges::none_of(ancestors, handles_sigterm))
      by_depth.emplace(ancestors.size(), pid);
  }
  for (const auto& [depth, pid] : by_depth) Terminate(pid);
}

bool Shutdown::Advance(const StopRequest& request) {
  const Processes living = tree_.Living();
  const std::chrono::nanoseconds now = elapsed();
  if (!trainers_ended_ && std::ranges::none_of(trainers_, [&living](pid_t pid) { return living.contains(pid); }))
    trainers_ended_ = now;
  for (const auto& [pid, status] : living) {
    if (GoesOn(pid, request) || (trainers_ended_ && now >= *trainers_ended_ + kTimeToDrainPipes)) Terminate(pid);
    if (now >= grace_ && killed_.emplace(pid, status).second) kill(pid, SIGKILL);
  }
  return !living.empty() && now < grace_ + kTimeForKill;
}

bool Shutdown::GoesOn(pid_t pid, const StopRequest& request) {
  const auto steps = request.steps_since.find(pid);
  // A note reads as 0 while it is being replaced.
  if (steps == request.steps_since.end() || steps->second == 0 || !trainers_.contains(pid) || elapsed() < kTimeToPassOn)
    return false;
  return steps->second > steps_when_told_.try_emplace(pid, steps->second).first->second + kMostStepsAfterSignal;
}

void Shutdown::Terminate(pid_t pid) {
  if (terminated_.insert(pid).second) kill(pid, SIGTERM);
}

}  // namespace tracegraph::cli
