#include "inject/capture/stop_barrier.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "inject/capture/launcher_link.h"
#include "inject/capture/message.h"
#include "inject/capture/process_info.h"
#include "schema/options.h"
#include "schema/system.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// How long a data loader waits for a trainer to appear. A loader fills its queue while the trainer is still building
// its model.
constexpr auto kTrainerStartUp = 60s;
// A process with ranges named like a trainer's is more likely a rank, which should not be kept waiting long.
constexpr auto kShortTrainerStartUp = 3s;

// The ranks of a job begin their first step together, so a file this much older than our process is another job's.
constexpr auto kOldestPeer = 60s;

// Identifies this boot and pid namespace, within which a pid always means the same process.
std::string PidSpace() {
  std::error_code ignored;
  return BootId() + fs::read_symlink("/proc/self/ns/pid", ignored).string();
}

// The process that holds a file. The file's lines are its standing, pid space, pid and start time.
struct Holder {
  static Holder Read(const fs::path& file) {
    const std::vector<std::string> lines = schema::Split(schema::ReadTextFile(file), '\n');
    const auto number = [](const std::string& text) { return schema::ParseInteger(text).value_or(0); };
    if (lines.size() == 4) {
      return {static_cast<Standing>(number(lines[0])), lines[1] == PidSpace(), static_cast<int>(number(lines[2])),
              number(lines[3])};
    }
    // The file is still being written, or is from a release that left it empty. Its name ends in the host and the pid.
    const std::string name = file.filename();
    const size_t dash = name.rfind('-');
    return {Standing::kTrainer, name.substr(0, dash).ends_with(schema::FileNamePart(HostName())),
            static_cast<int>(number(name.substr(dash + 1))), std::nullopt};
  }

  bool Runs() const {
    const std::optional<schema::ProcessStatus> status = schema::StatusOfProcess(pid);
    return status && status->start_ticks == start_ticks.value_or(status->start_ticks);
  }

  Standing standing;
  bool local;
  int pid;
  std::optional<int64_t> start_ticks;
};

}  // namespace

StopBarrier::StopBarrier(fs::path folder, const schema::Placement& placement, std::string_view process)
    : folder_(std::move(folder)),
      prefix_(".pending." + schema::FileNamePart(placement.job) + "."),
      rank_prefix_(placement.rank ? prefix_ + "rank" + std::to_string(*placement.rank) + "-" : ""),
      own_(folder_ / (prefix_ + std::string(process))) {}

void StopBarrier::Hold(Standing standing) {
  if (std::exchange(standing_, standing) == standing) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const int64_t start = schema::StatusOfProcess(getpid()).value_or(schema::ProcessStatus()).start_ticks;
  const fs::path fresh = folder_ / (".new" + own_.filename().string());
  AppendToSmallFile(fresh, std::to_string(static_cast<int>(standing)) + "\n" + PidSpace() + "\n" +
                               std::to_string(getpid()) + "\n" + std::to_string(start) + "\n");
  fs::rename(fresh, own_, ignored);
  EarliestHolder();  // Removes this host's stale files, since other hosts cannot tell that their processes are gone.
}

void StopBarrier::Release() const { unlink(own_.c_str()); }

bool StopBarrier::MayStop(Deadline deadline, const std::atomic<bool>& exiting) const {
  const Standing own = standing_.value_or(Standing::kTrainer);
  const Deadline not_before =
      own == Standing::kTrainer ? Deadline() : In(own == Standing::kLoader ? kTrainerStartUp : kShortTrainerStartUp);
  for (; !exiting; std::this_thread::sleep_for(20ms)) {
    const std::optional<Standing> holder = EarliestHolder();
    if (holder && *holder < own) return false;
    if (!Passed(not_before) || (holder == own && !Passed(deadline))) continue;
    if (own != Standing::kTrainer) {
      Tell("stopping on the steps of spawned process " + std::to_string(getpid()) +
           ", which has not started CUDA and may be a data loader; its parent has begun none");
    }
    return true;
  }
  return false;
}

std::optional<Standing> StopBarrier::EarliestHolder() const {
  std::optional<Standing> earliest;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix_) || entry->path() == own_) continue;
    const Holder holder = Holder::Read(entry->path());
    std::error_code ignored;
    const fs::file_time_type written = entry->last_write_time(ignored);
    const bool our_rank = !rank_prefix_.empty() && name.starts_with(rank_prefix_);
    if (holder.local ? !holder.Runs() : our_rank) {
      fs::remove(entry->path(), ignored);
    } else if (holder.local || written > started_ - kOldestPeer) {
      earliest = std::min(earliest.value_or(holder.standing), holder.standing);
    }
  }
  return earliest;
}

}  // namespace tracegraph::inject
