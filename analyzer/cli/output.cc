#include "analyzer/cli/output.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "analyzer/trace/wording.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

void Log(const std::string& prefix, const std::string& text) {
  spdlog::logger logger(prefix, std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_pattern("%n: %v");
  logger.warn("{}", text);
}

absl::Status CannotWrite(const std::string& path, int error) {
  return InputError("cannot_write", fmt::format("cannot write {}: {}", schema::Printable(path),
                                                std::generic_category().message(error != 0 ? error : EIO)));
}

bool IsInput(std::span<const std::string> inputs, const fs::path& path) {
  std::error_code ignored;
  return std::ranges::any_of(inputs, [&](const std::string& input) { return fs::equivalent(input, path, ignored); });
}

}  // namespace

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
  return WriteOutput(args.Text("output"), inputs,
                     [&](std::ostream& out) { out << (WantsJson(args) ? ToJsonText(document) : text()); });
}

absl::Status WriteOutput(const std::string& path, std::span<const std::string> inputs,
                         const std::function<void(std::ostream&)>& write) {
  errno = 0;
  if (path.empty() || path == "-") {
    write(std::cout);
    return std::cout.flush() ? absl::OkStatus() : CannotWrite("standard output", errno);
  }
  if (IsInput(inputs, path))
    return UsageError("output_is_input", schema::Printable(path) + " is an input; choose another --output");

  std::error_code error;
  const bool device_or_pipe = fs::exists(path, error) && !fs::is_regular_file(path, error);
  const fs::path target = device_or_pipe ? fs::path(path) : fs::weakly_canonical(path, error);
  if (!device_or_pipe && target.has_parent_path()) fs::create_directories(target.parent_path(), error);
  const fs::path first = device_or_pipe ? target : target.parent_path() / fmt::format(".tracegraph-{}.tmp", getpid());
  std::ofstream out(first, std::ios::binary);
  if (out) write(out);
  out.close();
  int failure = 0;
  if (out.fail()) failure = errno != 0 ? errno : EIO;
  if (!device_or_pipe) {
    if (failure == 0 && std::rename(first.c_str(), target.c_str()) != 0) failure = errno;
    fs::remove(first, error);
  }
  return failure == 0 ? absl::OkStatus() : CannotWrite(path, failure);
}

int ReportError(const absl::Status& error, bool json) {
  const std::string message(error.message());
  if (json) {
    Json document = NewDocument("error");
    document["error"] = {{"code", CodeOf(error)}, {"message", message}, {"line", OrNull(LineOf(error))}};
    std::cout << ToJsonText(document);
  }
  Log("error", message);
  return IsUsageError(error) ? kWrongUsage : kUnusableInput;
}

void Note(const std::string& text) { Log("tracegraph", text); }

}  // namespace tracegraph::cli
