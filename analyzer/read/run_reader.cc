#include "analyzer/read/run_reader.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "analyzer/read/dump.h"
#include "analyzer/read/dump_header.h"
#include "analyzer/read/input.h"
#include "analyzer/read/ranks.h"
#include "analyzer/trace/wording.h"
#include "schema/dump.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnknownFormat = "unknown_format";

absl::Status ReadFile(const std::string& path, const ReadOptions& options, Run& run) {
  TG_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenBytes(path));
  Input input(std::move(source), options.limits);
  TG_RETURN_IF_ERROR(input.error());
  if (!LooksLikeDump(input.window())) return InputError(kUnknownFormat, "not a tracegraph dump");
  TG_ASSIGN_OR_RETURN(Trace trace, ReadDump(input));
  trace.provenance.file = path;
  run.ranks.push_back(std::move(trace));
  run.files.push_back(path);
  return absl::OkStatus();
}

absl::Status ReadFolder(const fs::path& folder, const ReadOptions& options, bool may_hold_runs, Run& run) {
  std::vector<fs::path> files;
  std::vector<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) continue;
    std::error_code ignored;
    if (entry->is_directory(ignored)) folders.push_back(entry->path());
    if (entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
  if (error) return InputError("unreadable_input", schema::Printable(folder.string()) + ": " + error.message());
  std::ranges::sort(files);
  std::ranges::sort(folders);

  for (const fs::path& file : files) {
    const absl::Status status = ReadFile(file, options, run);
    const bool foreign = CodeOf(status) == kUnknownFormat && !file.string().ends_with(schema::kDumpSuffix);
    if (!status.ok() && !foreign) return At(schema::Printable(file.string()), status);
  }
  for (size_t i = 0; may_hold_runs && i < folders.size() && run.ranks.empty(); ++i) {
    TG_RETURN_IF_ERROR(ReadFolder(folders[i], options, /*may_hold_runs=*/false, run));
    if (run.ranks.empty() || folders.size() == 1) continue;
    run.gaps.Add(gap::kSeveralRuns, fmt::format("the input holds {} folders; this is {}", folders.size(),
                                                Quote(folders[i].filename().string())));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options) {
  Run run;
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) {
    TG_RETURN_IF_ERROR(ReadFolder(path, options, /*may_hold_runs=*/true, run));
    if (run.ranks.empty()) return InputError("no_traces", schema::Printable(path) + ": the folder holds no trace");
  } else {
    TG_RETURN_IF_ERROR(At(path == "-" ? "standard input" : schema::Printable(path), ReadFile(path, options, run)));
  }
  TG_RETURN_IF_ERROR(AssignRanks(run));
  return run;
}

absl::StatusOr<Provenance> ReadDumpProvenance(const std::string& path) {
  TG_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenBytes(path));
  Input input(std::move(source), {});
  json::Parser parser;
  Trace trace;
  TG_RETURN_IF_ERROR(ReadDumpHeader(parser, input.NextLine().value_or(input.window()), trace).status());
  return std::move(trace.provenance);
}

}  // namespace tracegraph
