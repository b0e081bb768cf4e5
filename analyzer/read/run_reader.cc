#include "analyzer/read/run_reader.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/read/dump/header.h"
#include "analyzer/read/folders.h"
#include "analyzer/read/foreign_formats.h"
#include "analyzer/read/formats.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/kernel_demangler.h"
#include "analyzer/read/nsight/report_traces.h"
#include "analyzer/read/one_run.h"
#include "analyzer/read/probes.h"
#include "analyzer/read/ranks.h"
#include "schema/dump.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

absl::Status Foreign(const Input& input) {
  if (input.cut()) return InputError(fault::kTruncatedInput, input.CutMessage());
  if (const std::optional<ForeignFormat> known = ForeignFormatOf(input.window()))
    return InputError(kUnknownFormat, std::string(known->what));
  std::vector<std::string> formats;
  for (const Format* format : kFormats) {
    if (!format->description.empty()) formats.emplace_back(format->description);
  }
  const std::string_view start = input.window().substr(0, std::min<size_t>(input.window().find('\n'), 40));
  return InputError(kUnknownFormat,
                    fmt::format("not {} or {}; it starts with {}",
                                absl::StrJoin(formats.begin(), formats.end() - 1, ", "), formats.back(), Quote(start)));
}

// `nsys stats` writes an empty file for a report without rows. No other format is ever empty.
bool MayBeAnEmptyReport(const fs::path& path) {
  const std::string name = Lowered(path.filename().string());
  return !path.has_extension() || name.ends_with(".tsv") || name.ends_with(".txt") || name.ends_with(".csv") ||
         name.ends_with(".csv.gz") || name.ends_with(".csv.zst");
}

std::string Shown(const std::string& path) { return path == "-" ? "standard input" : schema::Printable(path); }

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

// Collects the traces, digests and Nsight reports of one file or folder.
class Collector {
 public:
  explicit Collector(const ReadOptions& options) : options_(options) {}

  absl::Status ReadPath(const std::string& path) {
    std::error_code ignored;
    if (path == "-" || !fs::is_directory(path, ignored)) return At(Shown(path), ReadFile(path));
    const FolderContents contents(path, options_.limits);
    if (contents.error) return InputError("unreadable_input", Shown(path) + ": " + contents.error.message());
    run_.gaps.Count(gap::kLoaderDumps, std::ssize(contents.loaders), "dump", "of spawned data loaders left out");
    run_.files.insert(run_.files.end(), contents.loaders.begin(), contents.loaders.end());
    strays_ = contents.strays;
    TG_RETURN_IF_ERROR(ReadFiles(contents.traces));
    NoteSkipped(strays_, "file", "for holding no trace", run_.gaps);
    if (!empty()) return absl::OkStatus();
    // Reading a recording of another format says what it is, and how to convert it.
    if (!contents.foreign.empty()) return At(Shown(contents.foreign.front()), ReadFile(contents.foreign.front()));
    return other_database_.ok() ? InputError("no_traces", Shown(path) + ": the folder holds no trace")
                                : other_database_;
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
      DecodeProbes(trace, options_.reads_binaries);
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
    if (input.window().empty() && !MayBeAnEmptyReport(path)) return InputError("empty_input", "the file is empty");
    const Format* format = DetectFormat(input.window());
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
  absl::Status ReadFiles(const std::vector<FolderContents::File>& known) {
    using enum NsightForm;
    std::set<NsightForm> forms;
    for (const auto& [file, format] : known) forms.insert(format->nsight);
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
      if (!status.ok() && format->nsight != kStats) strays_.push_back(file);
      if (!status.ok() && format->nsight == kSqlite) other_database_.Update(At(Shown(file), status));
    }
    return absl::OkStatus();
  }

  const ReadOptions& options_;
  Run run_;
  nsight::Reports reports_;
  std::vector<std::string> strays_;
  absl::Status other_database_;
};

absl::StatusOr<Run> Collect(const std::string& path, const ReadOptions& options) {
  Collector collector(options);
  TG_RETURN_IF_ERROR(collector.ReadPath(path));
  return std::move(collector).Finish();
}

}  // namespace

absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options) {
  TG_ASSIGN_OR_RETURN(Run run, Collect(path, options));
  TG_RETURN_IF_ERROR(KeepOneRun(run, options));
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
