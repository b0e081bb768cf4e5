#include "analyzer/cli/output.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "analyzer/cli/terminal.h"
#include "analyzer/read/bundle.h"
#include "analyzer/trace/wording.h"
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

// A bundle's own lists are read too, wherever its trace is.
bool IsInput(std::span<const std::string> inputs, const fs::path& path) {
  std::error_code ignored;
  const bool lists = path.filename() == kManifestName || path.filename() == kBundleInfoName;
  return (lists && fs::exists(path, ignored) && IsBundle(fs::absolute(path, ignored).parent_path())) ||
         std::ranges::any_of(inputs, [&](const std::string& input) {
           return fs::equivalent(input == "-" ? "/dev/stdin" : input, path, ignored);
         });
}

// Returns 0 or the errno.
int WriteTo(std::ostream& out, const std::function<void(std::ostream&)>& write) {
  if (out) write(out);
  if (out.flush()) return 0;
  if (errno == EPIPE) {  // Whoever started us ignores the signal. The reader has still had enough.
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  return errno != 0 ? errno : EIO;
}

// Under another name until it is on the disk.
int WriteWhole(const fs::path& target, const std::function<void(std::ostream&)>& write) {
  std::error_code ignored;
  if (target.has_parent_path()) fs::create_directories(target.parent_path(), ignored);
  const fs::path first = target.parent_path() / fmt::format(".tracegraph-{}.tmp", getpid());
  const absl::Cleanup remove = [&] { fs::remove(first, ignored); };
  std::ofstream out(first, std::ios::binary);
  if (const int failure = WriteTo(out, write)) return failure;
  out.close();
  const int descriptor = open(first.c_str(), O_WRONLY | O_CLOEXEC);
  const int failure = descriptor >= 0 && fdatasync(descriptor) != 0 && errno != EINVAL ? errno : 0;
  close(descriptor);
  if (failure != 0 || out.fail()) return failure != 0 ? failure : EIO;
  return std::rename(first.c_str(), target.c_str()) == 0 ? 0 : errno;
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

absl::Status CheckFormat(const Args& args) {
  const std::string format = args.Get("format").value_or("text");
  if (format == "text" || format == "json") return absl::OkStatus();
  return UsageError("usage", "--format takes text or json, not " + Quote(format));
}

bool WantsJson(const Args& args) {
  return args.Has("format") ? args.Text("format") == "json" : args.Text("output").ends_with(".json");
}

absl::Status Emit(const Args& args, const Json& document, const std::function<std::string()>& text,
                  std::span<const std::string> inputs) {
  const std::string path = args.Text("output");
  const int descriptor = path.empty() || path == "-" ? STDOUT_FILENO : -1;
  const std::string result = WantsJson(args) ? ToJsonText(document) : Styled(text(), Style::kBold, descriptor);
  return WriteOutput(path, inputs, [&result](std::ostream& out) { out << result; });
}

absl::Status WriteOutput(const std::string& path, std::span<const std::string> inputs,
                         const std::function<void(std::ostream&)>& write) {
  errno = 0;
  if (path.empty() || path == "-") {
    EndProgress();
    const int failure = WriteTo(std::cout, write);
    return failure == 0 ? absl::OkStatus() : CannotWrite("standard output", failure);
  }
  if (IsInput(inputs, path))
    return UsageError("output_is_input", schema::Printable(path) + " is an input; choose another --output");

  std::error_code ignored;
  int failure = 0;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {  // A device or a pipe.
    EndProgress();
    std::ofstream out(path, std::ios::binary);
    failure = WriteTo(out, write);
  } else {
    failure = WriteWhole(fs::weakly_canonical(path, ignored), write);
  }
  return failure == 0 ? absl::OkStatus() : CannotWrite(path, failure);
}

int ReportError(const absl::Status& error, bool json) {
  const std::string message(error.message());
  EndProgress();
  if (json) {
    Json document = NewDocument("error");
    document["error"] = {{"code", CodeOf(error)}, {"message", message}, {"line", OrNull(LineOf(error))}};
    std::cout << ToJsonText(document);
  }
  Log(Styled("error", Style::kAlarm, STDERR_FILENO), message);
  return IsUsageError(error) ? kWrongUsage : kUnusableInput;
}

void Note(const std::string& text) { Log("tracegraph", text); }

}  // namespace tracegraph::cli
