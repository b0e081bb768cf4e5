#include "analyzer/cli/snap_exchange.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <thread>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/terminal.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;
using schema::SnapAnswer;
using schema::SnapState;
using std::chrono::nanoseconds;
using SnapClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLookAgain{10};
constexpr int kMostSnapAttempts = 4;
constexpr int64_t kLongestSnapWaitNs = int64_t{1} << 58;

// One request, from its first writing to the last answer.
class SnapAttempt {
 public:
  // The ranks get `lead` poll periods to read which step they are to capture.
  SnapAttempt(fs::path run, const schema::SnapRequest& request, nanoseconds patience, int64_t lead)
      : run_(std::move(run)), request_(request), patience_(patience), lead_(lead) {}

  // False if a rank had passed the chosen step.
  absl::StatusOr<bool> Run() {
    TG_RETURN_IF_ERROR(Publish());
    for (;; std::this_thread::sleep_for(kLookAgain)) {
      ReadAnswers();
      const nanoseconds quiet = SnapClock::now() - changed_at_;
      if (request_.first_step == 0 && Count(SnapState::kReady) > 0 && RanksMissing() == 0) {
        request_.first_step = CommonStep();
        TG_RETURN_IF_ERROR(Publish());
      } else if (IsOver(quiet)) {
        return Outcome();
      } else if (quiet > patience_ + ExpectedWait()) {
        if (Count(SnapState::kWritten) + Count(SnapState::kDone) == 0) return TimedOut(quiet);
        Note("the snap is incomplete: " + std::string(TimedOut(quiet).message()));
        return true;
      }
    }
  }

 private:
  absl::Status Publish() {
    changed_at_ = SnapClock::now();
    const fs::path file = run_ / schema::kSnapRequestFile;
    TG_RETURN_IF_ERROR(WriteOutput(file, {}, [this](std::ostream& out) { out << request_.Text(); }));
    std::error_code ignored;  // The job may be another user's.
    fs::permissions(file, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add, ignored);
    return absl::OkStatus();
  }

  void ReadAnswers() {
    std::error_code error;
    for (fs::directory_iterator entry(run_ / request_.FolderName(), error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (!name.starts_with(schema::kSnapAnswerPrefix)) continue;
      const std::optional<SnapAnswer> answer = SnapAnswer::Parse(schema::ReadTextFile(entry->path()));
      if (!answer || answer->id != request_.id) continue;
      if (answers_.empty()) first_answer_at_ = SnapClock::now();
      if (!answers_.contains(name) || answers_[name].state != answer->state) changed_at_ = SnapClock::now();
      answers_[name] = *answer;
      world_size_ = std::max(world_size_, answer->world_size);
      step_ns_ = std::max(step_ns_, answer->step_ns);
    }
  }

  int64_t Count(SnapState state) const {
    return std::ranges::count_if(answers_, [state](const auto& each) { return each.second.state == state; });
  }

  // A rank's helper process, which has no steps, does not answer for the rank.
  int64_t RanksMissing() const {
    return std::max<int64_t>(world_size_ - std::ssize(answers_) + Count(SnapState::kNoSteps), 0);
  }

  nanoseconds PollPeriod() const { return nanoseconds(schema::SnapPollPeriodNs(world_size_)); }

  // A step that no rank will have armed for by the time that it reads this.
  int64_t CommonStep() const {
    const int64_t ahead_ns = (SnapClock::now() - first_answer_at_ + (lead_ * PollPeriod())).count();
    int64_t latest = 0;
    for (const auto& [name, answer] : answers_)
      latest = std::max(latest, answer.step + (answer.step_ns > 0 ? ahead_ns / answer.step_ns : 0));
    return latest + 3;  // The open step may be about to end, and the next one warms tracing up.
  }

  nanoseconds TimeOfSteps(int64_t steps) const {
    return nanoseconds(std::min(step_ns_, kLongestSnapWaitNs / steps) * steps * 2);
  }

  nanoseconds ExpectedWait() const {
    return request_.duration_ns > 0 ? nanoseconds(request_.duration_ns) : TimeOfSteps(request_.steps + 3);
  }

  bool IsOver(nanoseconds quiet) const {
    // A process that is no rank is not known until it answers.
    if (RanksMissing() > 0 || (world_size_ == 1 && SnapClock::now() - first_answer_at_ < PollPeriod() * 3 / 2))
      return false;
    if (Count(SnapState::kReady) + Count(SnapState::kWaiting) + Count(SnapState::kRecording) > 0) return false;
    // The steps that follow a capture are added to its dump, but an idle server may never run them.
    constexpr std::chrono::seconds kTailPatience{2};
    return Count(SnapState::kWritten) == 0 || quiet > kTailPatience + TimeOfSteps(3);
  }

  absl::StatusOr<bool> Outcome() const {
    if (Count(SnapState::kLate) > 0) return false;
    const int64_t written = Count(SnapState::kWritten) + Count(SnapState::kDone);
    const int64_t lost = Count(SnapState::kFailed) + Count(SnapState::kEnded);
    const char* why = Count(SnapState::kFailed) > 0 ? "could not write a dump; the job's standard error says why"
                                                    : "ended before the capture began";
    if (written == 0)
      return InputError("nothing_captured",
                        lost > 0 ? fmt::format("the job {}", why) : "--ranks leaves out every rank");
    if (lost > 0) Note(fmt::format("the snap is incomplete: {} {}", Counted(lost, "process", "processes"), why));
    return true;
  }

  absl::Status TimedOut(nanoseconds quiet) const {
    const std::string waited = FormatDuration(quiet.count());
    std::string why;
    if (answers_.empty()) {
      why = fmt::format(
          "no process answered in {}. The job has ended, has made no NVTX or CUDA call yet, or was not started with "
          "tracegraph run --on-demand -o {}\n  a process that was started without tracegraph cannot be attached to",
          waited, schema::Printable(schema::ShellQuote(run_.string())));
    } else if (Count(SnapState::kNoSteps) == std::ssize(answers_)) {
      why = fmt::format(
          "the job runs, but began no step in {}\n  try: --duration 5, or start it with --torch or --range NAME",
          waited);
    } else if (RanksMissing() > 0) {
      why = fmt::format("{} of {} ranks did not answer in {}. Every host must see this folder", RanksMissing(),
                        world_size_, waited);
    } else {
      why = fmt::format(
          "the job answered, but no further step ended in {}: it is idle, stuck or was killed\n  try: --duration 5 to "
          "see what it is doing, or a longer --timeout",
          waited);
    }
    return InputError("snap_timeout", why);
  }

  const fs::path run_;
  schema::SnapRequest request_;
  const nanoseconds patience_;
  const int64_t lead_;
  std::map<std::string, SnapAnswer> answers_;
  int64_t world_size_ = 1;
  int64_t step_ns_ = 0;
  SnapClock::time_point changed_at_;
  SnapClock::time_point first_answer_at_;
};

// It gets the run folder's permissions, so that the job can write there whoever asked.
absl::Status MakeSnapFolder(const fs::path& run, schema::SnapRequest& request) {
  std::error_code error;
  for (fs::directory_iterator entry(run, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(schema::kSnapFolder))
      request.number =
          std::max(request.number, schema::ParseInteger(name.substr(schema::kSnapFolder.size())).value_or(0));
  }
  request.number = std::min<int64_t>(request.number, INT32_MAX);
  do {
    ++request.number;
  } while (!fs::create_directory(run / request.FolderName(), error) && (!error || error == std::errc::file_exists));
  if (error)
    return UsageError("cannot_write", fmt::format("cannot write to {}: {}; only who may write there can ask for a snap",
                                                  schema::Printable(run.string()), error.message()));
  fs::permissions(run / request.FolderName(), fs::status(run, error).permissions(), error);
  return absl::OkStatus();
}

void RemoveFiles(const fs::path& folder, bool dumps_too) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (dumps_too || entry->path().filename().string().starts_with(schema::kSnapAnswerPrefix))
      unlink(entry->path().c_str());
  }
}

}  // namespace

absl::StatusOr<std::string> TakeSnap(const std::string& run_folder, schema::SnapRequest wanted, nanoseconds patience) {
  const fs::path run = run_folder;
  const int folder = open(run.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) {
    return InputError("input_not_found",
                      fmt::format("cannot open {}: {}; give the folder of a job that runs under tracegraph run "
                                  "--on-demand. A process that was started without tracegraph cannot be attached to",
                                  schema::Printable(run_folder), std::generic_category().message(errno)));
  }
  const absl::Cleanup unlock = [folder] { close(folder); };
  ShowProgress("waiting for the job in " + schema::Printable(run_folder));
  flock(folder, LOCK_EX);  // Snaps from one host take turns. Where the file system has no locks, the later one wins.

  TG_RETURN_IF_ERROR(MakeSnapFolder(run, wanted));
  const fs::path snap = run / wanted.FolderName();
  const absl::Cleanup tidy = [&snap] {
    RemoveFiles(snap, /*dumps_too=*/false);
    rmdir(snap.c_str());
  };
  const TemporaryPath request(run / schema::kSnapRequestFile);
  std::random_device random;
  for (int attempt = 0; attempt < kMostSnapAttempts; ++attempt) {
    wanted.id = random();
    TG_ASSIGN_OR_RETURN(const bool taken, SnapAttempt(run, wanted, patience, int64_t{2} << (2 * attempt)).Run());
    if (taken) return snap.string();
    RemoveFiles(snap, /*dumps_too=*/true);
  }
  return InputError("snap_timeout", "the ranks did not reach one step together; try --duration SECONDS");
}

}  // namespace tracegraph::cli
