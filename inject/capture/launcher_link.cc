#include "inject/capture/launcher_link.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

#include "inject/capture/message.h"
#include "inject/capture/process_info.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;

bool WriteSmallFile(const fs::path& path, std::string_view text) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor < 0) return false;
  const bool written = text.empty() || write(descriptor, text.data(), text.size()) == std::ssize(text);
  return close(descriptor) == 0 && written;
}

}  // namespace

bool LeaveNote(std::string_view kind, std::string_view text) {
  // Read once, on a thread of the program: getenv on ours would race with the program's setenv.
  static const auto* const kFolder = new fs::path(schema::GetVariable(schema::kNotesVariable).value_or(""));
  return !kFolder->empty() && WriteSmallFile(*kFolder / (std::string(kind) + std::to_string(getpid())), text);
}

void ReportMiss(const std::string& message, int64_t weight) {
  if (LeaveNote(schema::kMissNote, std::to_string(weight) + "\n" + message)) return;
  Tell(message + " -- " + schema::Printable(schema::ShellJoin(CommandLine())));
}

StopBarrier::StopBarrier(fs::path folder, std::string_view job, std::string_view process)
    : folder_(std::move(folder)),
      prefix_(".pending." + schema::FileNamePart(job) + "."),
      own_(folder_ / (prefix_ + std::string(process))) {}

void StopBarrier::Hold() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  WriteSmallFile(own_, "");
}

void StopBarrier::Release() const { unlink(own_.c_str()); }

void StopBarrier::WaitAndStop(Deadline deadline, const std::atomic<bool>& exiting) const {
  while (AnyHeld() && !Passed(deadline) && !exiting) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (exiting || LeaveNote(schema::kStopNote)) return;
  // Not exit(): the program's threads are still running, and would meet destroyed statics.
  if (ftrylockfile(stdout) == 0) std::fflush(stdout);
  _exit(0);
}

bool StopBarrier::AnyHeld() const {
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix_)) return true;
  }
  return false;
}

}  // namespace tracegraph::inject
