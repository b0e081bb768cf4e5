#include "analyzer/read/run_reader.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/dump/header.h"
#include "analyzer/read/formats.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/kernel_demangler.h"
#include "analyzer/read/nsight/report_traces.h"
#include "analyzer/read/probes.h"
#include "analyzer/read/ranks.h"
#include "schema/dump.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

// Null if `head` is in no supported format.
const Format* Detect(std::string_view head) {
  for (const bool loose : {false, true}) {
    for (const Format* format : kFormats) {
      if (format->loose == loose && format->looks_like(head)) return format;
    }
  }
  return nullptr;
}

absl::Status Foreign(const Input& input) {
  if (input.cut()) return InputError(fault::kTruncatedInput, input.CutMessage());
  const auto known = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
       {"\xFD"
        "7zXZ",
        "compressed with xz; unpack it, or use gzip or zstd"},
       {"BZh", "compressed with bzip2; unpack it, or use gzip or zstd"},
       {"\x80", "a Python pickle, such as a memory snapshot; use the profiler's Chrome trace"}});
  for (const auto& [magic, what] : known) {
    if (input.window().starts_with(magic)) return InputError(kUnknownFormat, std::string(what));
  }
  std::vector<std::string> formats;
  for (const Format* format : kFormats) {
    if (!format->description.empty()) formats.emplace_back(format->description);
  }
  const std::string_view start = input.window().substr(0, std::min<size_t>(input.window().find('\n'), 40));
  return InputError(kUnknownFormat,
                    fmt::format("not {} or {}; it starts with {}",
                                absl::StrJoin(formats.begin(), formats.end() - 1, ", "), formats.back(), Quote(start)));
}

std::string Shown(const std::string& path) { return path == "-" ? "standard input" : schema::Printable(path); }

const Format* FormatOf(const fs::path& file, const Limits& limits) {
  absl::StatusOr<std::unique_ptr<ByteSource>> source = OpenBytes(file);
  if (!source.ok() || file.string().ends_with(schema::kDumpSuffix))
    return &kDumpFormat;  // The dump reader will report what is wrong with the file.
  const Input input(*std::move(source), limits);
  if (input.window().empty() && file.extension() != ".csv") return nullptr;
  return input.error().ok() ? Detect(input.window()) : &kDumpFormat;
}

// Removes the dumps of spawned data loaders from `files`, and returns them. A loader may have counted its own ranges as
// steps, but it is not a rank of the job. If there are only loaders, all files stay.
std::vector<fs::path> TakeLoadersOut(std::vector<fs::path>& files) {
  std::vector<fs::path> loaders;
  bool has_trainer = false;
  for (const fs::path& file : files) {
    if (!file.string().ends_with(schema::kDumpSuffix) || files.size() < 2) continue;
    const absl::StatusOr<Provenance> provenance = ReadDumpProvenance(file);
    if (provenance.ok() && provenance->loader) loaders.push_back(file);
    has_trainer |= provenance.ok() && !provenance->loader;
  }
  if (!has_trainer) return {};
  std::erase_if(files, [&loaders](const fs::path& file) { return std::ranges::binary_search(loaders, file); });
  return loaders;
}

// Dumps from releases up to 0.1.0 hold the command line unredacted.
void RedactProvenance(Provenance& provenance) {
  const auto command = std::exchange(provenance.command, schema::Redacted(provenance.command));
  const auto tags = std::exchange(provenance.tags, schema::Redacted(provenance.tags));
  provenance.had_credentials = command != provenance.command || tags != provenance.tags;
}

void AttachReports(const std::vector<Trace>& recording, Run& run) {
  if (run.traces.empty()) {
    run.gaps.Add(gap::kDigest, "the Nsight reports are left out, since digests have no ranges to match them with");
  } else {
    nsight::AttachTotals(recording, run.traces.front());
  }
}

// A folder's files and subfolders, sorted, without the hidden ones.
struct Listing {
  explicit Listing(const fs::path& folder) {
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.')) continue;
      std::error_code ignored;
      if (entry->is_directory(ignored)) folders.push_back(entry->path());
      if (entry->is_regular_file(ignored)) files.push_back(entry->path());
    }
    std::ranges::sort(files);
    std::ranges::sort(folders);
  }

  // Any text file may look like an Nsight report until it is read, so reports that are not named *.csv count only with
  // `reports_count`.
  bool HoldsTraces(bool reports_count) const {
    return std::ranges::any_of(files, [reports_count](const fs::path& file) {
      return reports_count ? FormatOf(file, {}) != nullptr : IsTraceFile(file);
    });
  }

  std::vector<fs::path> files;
  std::vector<fs::path> folders;
  std::error_code error;
};

// Collects the traces, digests and Nsight reports of one file or folder.
class Collector {
 public:
  explicit Collector(const ReadOptions& options) : options_(options) {}

  absl::Status ReadPath(const std::string& path) {
    std::error_code ignored;
    if (path == "-" || !fs::is_directory(path, ignored)) return At(Shown(path), ReadFile(path));
    Listing listing(path);
    if (listing.error) return InputError("unreadable_input", Shown(path) + ": " + listing.error.message());
    const std::vector<fs::path> loaders = TakeLoadersOut(listing.files);
    run_.gaps.Count(gap::kLoaderDumps, std::ssize(loaders), "dump", "of spawned data loaders left out");
    run_.files.insert(run_.files.end(), loaders.begin(), loaders.end());
    TG_RETURN_IF_ERROR(ReadFiles(listing.files));
    return empty() ? InputError("no_traces", Shown(path) + ": the folder holds no trace") : absl::OkStatus();
  }

  // Nsight reports are attached to a trace from the same folder. Without such a trace, they become the run.
  Run Finish() && {
    std::ranges::copy(reports_.files, std::back_inserter(run_.files));
    if (run_.size() == 0) {
      Add(reports_.files.front(), nsight::TracesOf(reports_));
    } else if (!reports_.tables.empty()) {
      AttachReports(nsight::TracesOf(reports_), run_);
    }
    return std::move(run_);
  }

 private:
  bool empty() const { return run_.size() == 0 && reports_.files.empty(); }

  void Add(const std::string& path, std::vector<Trace> traces) {
    // The processes of one Nsight recording are on one clock.
    std::string clock = "nsight";
    for (const Trace& trace : traces)
      clock += fmt::format(" {}/{}", trace.provenance.pid.value_or(0), trace.calls.size());
    for (Trace& trace : traces) {
      if (traces.size() > 1 && trace.provenance.format.starts_with("nsight")) trace.provenance.clock = clock;
      trace.provenance.file = Shown(path);
      DecodeProbes(trace);
      DemangleKernels(trace);
      RedactProvenance(trace.provenance);
      run_.traces.push_back(std::move(trace));
    }
    run_.files.push_back(path);
  }

  absl::Status ReadFile(const std::string& path) {
    TG_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenBytes(path, options_.bytes_read));
    Input input(std::move(source), options_.limits, options_.threads);
    TG_RETURN_IF_ERROR(input.error());
    if (input.window().empty() && input.cut()) return Foreign(input);
    if (input.window().empty() && (path.ends_with(".json") || path.ends_with(".jsonl") || path.ends_with(".sqlite"))) {
      return InputError("empty_input", "the file is empty");
    }
    const Format* format = Detect(input.window());
    if (format == nullptr) return Foreign(input);
    FileContents contents{.reports = reports_};
    TG_RETURN_IF_ERROR(format->read({path, input, options_}, contents));
    for (Digest& digest : contents.digests) {
      digest.provenance.file = Shown(path);
      RedactProvenance(digest.provenance);
      run_.digests.push_back(std::move(digest));
    }
    if (format->nsight != NsightForm::kStats) Add(path, std::move(contents.traces));
    return absl::OkStatus();
  }

  // A .nsys-rep, its SQLite export and its CSV reports are the same recording, so only the most complete readable form
  // is read.
  absl::Status ReadFiles(const std::vector<fs::path>& files) {
    using enum NsightForm;
    std::vector<std::pair<fs::path, const Format*>> known;
    std::set<NsightForm> forms;
    for (const fs::path& file : files) {
      if (const Format* format = FormatOf(file, options_.limits))
        forms.insert(known.emplace_back(file, format).second->nsight);
    }
    const bool use_rep =
        forms.contains(kNsysRep) && !forms.contains(kSqlite) && (options_.can_export || !forms.contains(kStats));
    for (const auto& [file, format] : known) {
      if ((format->nsight == kStats && (forms.contains(kSqlite) || use_rep)) ||
          (format->nsight == kNsysRep && !use_rep)) {
        run_.files.push_back(file);
        continue;
      }
      const absl::Status status = ReadFile(file);
      if (CodeOf(status) != kUnknownFormat || format == &kDumpFormat) TG_RETURN_IF_ERROR(At(Shown(file), status));
    }
    return absl::OkStatus();
  }

  const ReadOptions& options_;
  Run run_;
  nsight::Reports reports_;
};

absl::StatusOr<Run> Collect(const std::string& path, const ReadOptions& options) {
  Collector collector(options);
  TG_RETURN_IF_ERROR(collector.ReadPath(path));
  return std::move(collector).Finish();
}

}  // namespace

std::vector<std::string> ListRuns(const std::string& path) {
  const Listing listing(path);
  if (listing.folders.empty() || listing.HoldsTraces(/*reports_count=*/false) || IsBundle(path)) return {path};
  std::vector<std::string> runs;
  for (const fs::path& folder : listing.folders) {
    if (IsBundle(folder) || Listing(folder).HoldsTraces(/*reports_count=*/true)) runs.push_back(folder);
  }
  return runs.empty() ? std::vector{path} : runs;
}

bool IsTraceFile(const std::string& file) {
  const Format* format = FormatOf(file, {});
  return format != nullptr && (format->nsight != NsightForm::kStats || file.ends_with(".csv"));
}

std::vector<std::string> ListRankFiles(const std::string& folder) {
  std::vector<std::string> files;
  Listing listing(folder);
  TakeLoadersOut(listing.files);
  for (const fs::path& file : listing.files) {
    const Format* format = FormatOf(file, {});
    if (format != nullptr && format->holds_a_rank) files.push_back(file);
  }
  return files;
}

absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options) {
  TG_ASSIGN_OR_RETURN(Run run, Collect(path, options));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  if (options.nsight_dir.empty()) return run;
  TG_ASSIGN_OR_RETURN(const Run beside, Collect(options.nsight_dir, options));
  if (beside.traces.empty() || !beside.traces.front().provenance.format.starts_with("nsight")) {
    return InputError(kUnknownFormat,
                      Shown(options.nsight_dir) + ": --nsight-dir takes Nsight Systems' reports or export");
  }
  AttachReports(beside.traces, run);
  std::ranges::copy(beside.files, std::back_inserter(run.files));
  return run;
}

absl::StatusOr<Provenance> ReadDumpProvenance(const std::string& path) {
  TG_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenBytes(path));
  Input input(std::move(source), {});
  json::Parser parser;
  Trace trace;
  TG_RETURN_IF_ERROR(ReadDumpHeader(parser, input.NextLine().value_or(""), trace).status());
  return std::move(trace.provenance);
}

}  // namespace tracegraph
