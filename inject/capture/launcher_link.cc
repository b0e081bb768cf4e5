#include "inject/capture/launcher_link.h"

#include <fcntl.h>
#include <unistd.h>

#include "inject/capture/descriptors.h"
#include "inject/capture/message.h"
#include "inject/capture/process_info.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph::inject {

bool AppendToSmallFile(const std::filesystem::path& path, std::string_view text) {
  bool written = false;
  const auto append = [&] {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) return;
    written = text.empty() || write(descriptor, text.data(), text.size()) == std::ssize(text);
    written &= close(descriptor) == 0;
  };
  // The "loaded" note is empty, and writing it must not start a thread in the program.
  text.empty() ? append() : WithOwnDescriptors(append);
  return written;
}

namespace {

// Empty if the process is not under `tracegraph run`.
std::filesystem::path PathOfNote(std::string_view kind) {
  // Read once, on a program thread: getenv on the library's own threads would race with the program's setenv.
  static const auto* const kFolder =
      new std::filesystem::path(schema::GetVariable(schema::kNotesVariable).value_or(""));
  return kFolder->empty() ? *kFolder : *kFolder / (std::string(kind) + std::to_string(getpid()));
}

}  // namespace

void WithdrawNote(std::string_view kind) { unlink(PathOfNote(kind).c_str()); }

bool LeaveNote(std::string_view kind, std::string_view text) {
  const std::filesystem::path note = PathOfNote(kind);
  if (note.empty()) return false;
  if (kind != schema::kMessageNote) unlink(note.c_str());
  return AppendToSmallFile(note, text);
}

void ReportMiss(const std::string& message, int64_t weight) {
  if (LeaveNote(schema::kMissNote, std::to_string(weight) + "\n" + message)) return;
  Tell(message + " -- " + schema::Printable(schema::ShellJoin(CommandLine())));
}

}  // namespace tracegraph::inject
