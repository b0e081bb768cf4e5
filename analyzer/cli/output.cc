#include "analyzer/cli/output.h"

#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/process/signals.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/folders.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/small_results.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

void Log(const std::string& prefix, const std::string& text) {
  EndProgress();
  spdlog::logger logger(prefix, std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_pattern("%n: %v");
  logger.warn("{}", text);
}

bool IsStandardOutput(const std::string& path) { return path.empty() || path == "-"; }

constexpr int kMostLinks = 40;  // Linux's own limit on following symbolic links.

fs::path TargetOfLink(const fs::path& link) {
  std::error_code ignored;
  return link.parent_path() / fs::read_symlink(link, ignored);
}

// The absolute path with symbolic links resolved, even if the file does not exist yet.
fs::path Resolved(const std::string& path) {
  std::error_code ignored;
  fs::path resolved = fs::absolute(IsStandardOutput(path) ? "/dev/stdout" : path, ignored);
  for (int links = 0; links < kMostLinks && fs::is_symlink(resolved, ignored) && !fs::exists(resolved, ignored);
       ++links)
    resolved = TargetOfLink(resolved);
  resolved = fs::weakly_canonical(resolved, ignored);
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

// The descriptor that a path such as /dev/stdout or /dev/fd/3 stands for.
std::optional<int> DescriptorOf(fs::path path) {
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
    if (fs::equivalent(fs::absolute(path, ignored).parent_path(), "/proc/self/fd", ignored))
      return static_cast<int>(schema::ParseInteger(path.filename().string()).value_or(-1));
    path = TargetOfLink(path);
  }
  return std::nullopt;
}

bool IsInput(std::span<const std::string> inputs, const std::string& path) {
  std::error_code ignored;
  const fs::path file = Resolved(path);
  if (!fs::is_regular_file(file, ignored)) return false;
  // A bundle's manifest and bundle.json count as inputs too, wherever its trace is.
  if ((file.filename() == kManifestName || file.filename() == kBundleInfoName) && IsBundle(file.parent_path()))
    return true;
  return std::ranges::any_of(inputs, [&](const std::string& input) {
    if (!fs::is_directory(input, ignored)) return fs::equivalent(input == "-" ? "/dev/stdin" : input, file, ignored);
    // An empty file is not an input: the shell may have just created it for standard output.
    return IsWithin(file, Resolved(input)) && !fs::is_empty(file, ignored) && (IsBundle(input) || IsTraceFile(file));
  });
}

// Returns the errno of a failed write, or EIO if it set none.
int AfterFailedWrite() {
  if (errno == EPIPE) DieOf(SIGPIPE);  // SIGPIPE was inherited as ignored, but the reader is gone, so end as usual.
  return errno != 0 ? errno : EIO;
}

int WriteTo(std::ostream& out, const std::function<void(std::ostream&)>& write) {
  if (out) write(out);
  return out.flush() ? 0 : AfterFailedWrite();
}

// Writes to the descriptor itself. Reopening its path would give a separate file offset, and lose the shell's `>>`.
int WriteToDescriptor(int descriptor, const std::function<void(std::ostream&)>& write) {
  if (descriptor == STDOUT_FILENO) return WriteTo(std::cout, write);
  std::ostringstream text;
  write(text);
  for (std::string_view rest = text.view(); !rest.empty();) {
    const ssize_t written = ::write(descriptor, rest.data(), rest.size());
    if (written < 0) return AfterFailedWrite();
    rest.remove_prefix(static_cast<size_t>(written));
  }
  return 0;
}

// Writes to a temporary file, and renames it to `target` once it is on disk.
int WriteWhole(const fs::path& target, const std::function<void(std::ostream&)>& write) {
  std::error_code ignored;
  fs::create_directories(target.parent_path(), ignored);
  struct stat old{};
  const bool replaces = stat(target.c_str(), &old) == 0;
  const TemporaryPath first(target.parent_path() / fmt::format(".tracegraph-{}.tmp", getpid()));
  unlink(first.path().c_str());
  const int descriptor = open(first.path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor < 0) return errno;
  std::ofstream out(first.path(), std::ios::binary);
  int failure = WriteTo(out, write);
  out.close();
  if (failure == 0 && out.fail()) failure = EIO;
  if (replaces) {
    // Failures are ignored: only root may change a file's owner, and some file systems have no modes.
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor, geteuid(), old.st_gid);
    fchmod(descriptor, old.st_mode & ACCESSPERMS);
  }
  if (failure == 0 && fdatasync(descriptor) != 0 && errno != EINVAL) failure = errno;
  close(descriptor);
  if (failure != 0) return failure;
  return std::rename(first.path().c_str(), target.c_str()) == 0 ? 0 : errno;
}

}  // namespace

absl::Status CannotWrite(const std::string& path, int error) {
  return InputError("cannot_write", fmt::format("cannot write {}: {}", schema::Printable(path),
                                                std::generic_category().message(error)));
}

std::span<const Flag> OutputFlags() {
  static const std::vector<Flag> kFlags = {
      {"format", "text|json", "How to print the result (default text)"},
      {"output", "FILE", "Write the result to FILE; a .json name implies JSON"},
  };
  return kFlags;
}

void ReserveStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number. /dev/null is opened in the wrong direction, so that using the descriptor
    // still fails.
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", O_CLOEXEC | (descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY));
  }
}

absl::Status CheckOutputsDiffer(const std::vector<std::pair<std::string, std::string>>& outputs) {
  std::error_code ignored;
  const auto is_stream = [](const std::string& path) { return IsStandardOutput(path) || DescriptorOf(path); };
  for (auto first = outputs.begin(); first != outputs.end(); ++first) {
    for (auto second = first + 1; second != outputs.end(); ++second) {
      const fs::path a = Resolved(first->second);
      const fs::path b = Resolved(second->second);
      // Writes to a descriptor, a pipe or a device append, so they cannot overwrite each other.
      if ((is_stream(first->second) && is_stream(second->second)) || fs::is_other(a, ignored)) continue;
      if (a.empty() || b.empty()) continue;
      if (a == b || fs::equivalent(a, b, ignored))
        return UsageError("usage", fmt::format("{} and {} name the same file", first->first, second->first));
      if (IsWithin(a, b) || IsWithin(b, a))
        return UsageError("usage", fmt::format("of {} and {}, one lies inside the other", first->first, second->first));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFormat(const Command& command, const Args& args) {
  const auto flag = std::ranges::find(command.flags, "format", &Flag::name);
  if (flag == command.flags.end() || !args.Has("format")) return absl::OkStatus();
  const std::vector<std::string> known = schema::Split(flag->value, '|');
  if (std::ranges::count(known, args.Text("format")) > 0) return absl::OkStatus();
  return UsageError("usage",
                    fmt::format("--format takes {} or {}, not {}", absl::StrJoin(known.begin(), known.end() - 1, ", "),
                                known.back(), Quote(args.Text("format"))));
}

bool WantsJson(const Args& args) {
  return args.Has("format") ? args.Text("format") == "json" : args.Text("output").ends_with(".json");
}

absl::Status Emit(const Args& args, const Value& document, const std::function<std::string()>& text,
                  std::span<const std::string> inputs) {
  const std::string path = args.Text("output");
  const int descriptor = IsStandardOutput(path) ? STDOUT_FILENO : -1;
  const std::string result = WantsJson(args) ? ToJsonText(document) : Styled(text(), Style::kBold, descriptor);
  return WriteOutput(path, inputs, [&result](std::ostream& out) { out << result; });
}

absl::Status WriteOutput(const std::string& path, std::span<const std::string> inputs,
                         const std::function<void(std::ostream&)>& write) {
  const std::string shown = IsStandardOutput(path) ? "standard output" : path;
  if (IsInput(inputs, path))
    return UsageError("output_is_input", schema::Printable(shown) + " is an input; choose another --output");

  std::error_code ignored;
  const std::optional<int> descriptor = IsStandardOutput(path) ? STDOUT_FILENO : DescriptorOf(path);
  const bool whole =
      !descriptor && !path.ends_with('/') && (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored));
  const fs::path target = Resolved(path);
  if (!whole) EndProgress();
  errno = 0;
  int failure = 0;
  if (whole) {
    failure = WriteWhole(target, write);
  } else if (descriptor) {
    failure = WriteToDescriptor(*descriptor, write);
  } else {  // A device or a pipe.
    std::ofstream out(path, std::ios::binary);
    failure = WriteTo(out, write);
  }
  return failure == 0 ? absl::OkStatus() : CannotWrite(shown, failure);
}

int ReportError(const absl::Status& error, bool json) {
  const std::string message(error.message());
  EndProgress();
  if (json) std::cout << ToJsonText(ToValue(ErrorResult{{CodeOf(error), message, LineOf(error)}}));
  Log(Styled("error", Style::kAlarm, STDERR_FILENO), message);
  return IsUsageError(error) ? kWrongUsage : kUnusableInput;
}

void Note(const std::string& text) { Log("tracegraph", text); }

}  // namespace tracegraph::cli
