#include "analyzer/read/run_reader.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/candle/candle.h"
#include "analyzer/read/chrome/chrome.h"
#include "analyzer/read/digest.h"
#include "analyzer/read/dump/dump.h"
#include "analyzer/read/dump/header.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/nsight/report_traces.h"
#include "analyzer/read/nsight/sqlite.h"
#include "analyzer/read/probes.h"
#include "analyzer/read/ranks.h"
#include "schema/dump.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

enum class Format : uint8_t { kUnknown, kDump, kDigest, kCandle, kChrome, kSqlite, kNsysRep, kReport };

Format Detect(std::string_view head) {
  if (LooksLikeSqlite(head)) return Format::kSqlite;
  if (LooksLikeNsysRep(head)) return Format::kNsysRep;
  if (LooksLikeDump(head)) return Format::kDump;
  if (LooksLikeDigest(head)) return Format::kDigest;
  if (LooksLikeCandle(head)) return Format::kCandle;
  if (LooksLikeChrome(head)) return Format::kChrome;
  return nsight::LooksLikeReport(head) ? Format::kReport : Format::kUnknown;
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
  return InputError(kUnknownFormat,
                    "not a tracegraph dump, an Nsight Systems export or report, a Chrome trace or a candle-graph "
                    "trace; it starts with " +
                        Quote(input.window().substr(0, std::min<size_t>(input.window().find('\n'), 40))));
}

std::string Shown(const std::string& path) { return path == "-" ? "standard input" : schema::Printable(path); }

Format FormatOf(const fs::path& file, const Limits& limits) {
  absl::StatusOr<std::unique_ptr<ByteSource>> source = OpenBytes(file);
  if (!source.ok() || file.string().ends_with(schema::kDumpSuffix))
    return Format::kDump;  // Reading it will say what is wrong.
  const Input input(*std::move(source), limits);
  if (input.window().empty() && file.extension() != ".csv") return Format::kUnknown;
  return input.error().ok() ? Detect(input.window()) : Format::kDump;
}

// A data loader that the program spawned may have counted its own ranges as steps. Its dump is no rank of the job.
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

// Releases up to 0.1.0 wrote the command line as it was.
void RedactProvenance(Provenance& provenance) {
  const auto command = std::exchange(provenance.command, schema::Redacted(provenance.command));
  const auto tags = std::exchange(provenance.tags, schema::Redacted(provenance.tags));
  provenance.had_credentials = command != provenance.command || tags != provenance.tags;
}

// Sorted, and without what is hidden.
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

  // A text file may look like a report until it is read, so those count only where there is nothing else.
  bool HoldsTraces(bool reports_count) const {
    return std::ranges::any_of(files, [reports_count](const fs::path& file) {
      return reports_count ? FormatOf(file, {}) != Format::kUnknown : IsTraceFile(file);
    });
  }

  std::vector<fs::path> files;
  std::vector<fs::path> folders;
  std::error_code error;
};

// What one file or folder holds.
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

  // Reports that share a folder with a trace go beside it; alone, they are the run.
  Run Finish() && {
    std::ranges::copy(reports_.files, std::back_inserter(run_.files));
    if (run_.ranks.empty()) {
      Add(reports_.files.front(), nsight::TracesOf(reports_));
    } else if (!reports_.tables.empty()) {
      nsight::AttachTotals(nsight::TracesOf(reports_), run_.ranks.front());
    }
    return std::move(run_);
  }

 private:
  bool empty() const { return run_.ranks.empty() && reports_.files.empty(); }

  void Add(const std::string& path, std::vector<Trace> traces) {
    // The processes of one Nsight recording are on one clock.
    std::string clock = "nsight";
    for (const Trace& trace : traces)
      clock += fmt::format(" {}/{}", trace.provenance.pid.value_or(0), trace.calls.size());
    for (Trace& trace : traces) {
      if (traces.size() > 1 && trace.provenance.format.starts_with("nsight") && !trace.digest)
        trace.provenance.clock = clock;
      trace.provenance.file = Shown(path);
      DecodeProbes(trace);
      RedactProvenance(trace.provenance);
      if (trace.digest) RedactProvenance(trace.digest->provenance);
      run_.ranks.push_back(std::move(trace));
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
    std::vector<Trace> traces;
    switch (const Format format = Detect(input.window())) {
      case Format::kDump:
      case Format::kCandle: {
        TG_ASSIGN_OR_RETURN(Trace trace, format == Format::kDump ? ReadDump(input) : ReadCandle(input));
        traces.push_back(std::move(trace));
        break;
      }
      case Format::kDigest:
      case Format::kChrome: {
        TG_ASSIGN_OR_RETURN(traces, format == Format::kDigest ? ReadDigests(input) : ReadChrome(input));
        break;
      }
      case Format::kSqlite:
      case Format::kNsysRep: {
        TG_ASSIGN_OR_RETURN(traces, ReadExport(path, input, format));
        break;
      }
      case Format::kReport:
        return nsight::ReadReports(input, path, reports_);
      case Format::kUnknown:
        return Foreign(input);
    }
    Add(path, std::move(traces));
    return absl::OkStatus();
  }

  // SQLite and nsys both need a plain file.
  absl::StatusOr<std::vector<Trace>> ReadExport(std::string path, Input& input, Format format) const {
    std::error_code ignored;
    const bool plain = path != "-" && !input.compressed() && fs::is_regular_file(path, ignored);
    if (plain && fs::file_size(path, ignored) > static_cast<uint64_t>(options_.limits.input_bytes))
      return input.TooLarge();
    if (plain && format == Format::kSqlite) return ReadNsightSqlite(path);

    TG_ASSIGN_OR_RETURN(const TemporaryPath scratch, TemporaryPath::MakeFolder());
    const std::string database = scratch.path() + "/export.sqlite";
    if (!plain || (format == Format::kNsysRep && !path.ends_with("rep"))) {
      path = format == Format::kSqlite ? database : scratch.path() + "/report.nsys-rep";
      std::ofstream copy(path, std::ios::binary);
      for (bool more = true; more && copy; more = input.Fill()) {
        copy << input.window();
        input.Consume(input.window().size());
      }
      TG_RETURN_IF_ERROR(input.error());
      if (!copy.flush())
        return InputError("cannot_write", "no room to unpack it in " + scratch.path() + "; set TMPDIR");
    }
    if (format == Format::kNsysRep) TG_RETURN_IF_ERROR(options_.export_report(path, database));
    TG_ASSIGN_OR_RETURN(std::vector<Trace> traces, ReadNsightSqlite(database));
    if (input.cut()) traces.front().faults.Add(fault::kTruncatedInput, {}, input.CutMessage());
    return traces;
  }

  // A report, its export and its CSV files are one recording, so only the fullest that can be read is.
  absl::Status ReadFiles(const std::vector<fs::path>& files) {
    std::vector<Format> formats;
    formats.reserve(files.size());
    for (const fs::path& file : files) formats.push_back(FormatOf(file, options_.limits));
    const auto has = [&formats](Format format) { return std::ranges::count(formats, format) > 0; };
    const bool use_rep =
        has(Format::kNsysRep) && !has(Format::kSqlite) && (options_.can_export || !has(Format::kReport));
    for (size_t i = 0; i < files.size(); ++i) {
      const bool repeats = (formats[i] == Format::kReport && (has(Format::kSqlite) || use_rep)) ||
                           (formats[i] == Format::kNsysRep && !use_rep);
      if (repeats) run_.files.push_back(files[i]);
      if (repeats || formats[i] == Format::kUnknown) continue;
      const absl::Status status = ReadFile(files[i]);
      if (CodeOf(status) != kUnknownFormat || formats[i] == Format::kDump)
        TG_RETURN_IF_ERROR(At(Shown(files[i]), status));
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
  const Format format = FormatOf(file, {});
  return format != Format::kUnknown && (format != Format::kReport || file.ends_with(".csv"));
}

std::vector<std::string> ListRankFiles(const std::string& folder) {
  std::vector<std::string> files;
  Listing listing(folder);
  TakeLoadersOut(listing.files);
  for (const fs::path& file : listing.files) {
    const Format format = FormatOf(file, {});
    if (format == Format::kDump || format == Format::kChrome || format == Format::kSqlite) files.push_back(file);
  }
  return files;
}

absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options) {
  TG_ASSIGN_OR_RETURN(Run run, Collect(path, options));
  TG_RETURN_IF_ERROR(AssignRanks(run));
  if (options.nsight_dir.empty()) return run;
  TG_ASSIGN_OR_RETURN(const Run beside, Collect(options.nsight_dir, options));
  if (!beside.ranks.front().provenance.format.starts_with("nsight")) {
    return InputError(kUnknownFormat,
                      Shown(options.nsight_dir) + ": --nsight-dir takes Nsight Systems' reports or export");
  }
  nsight::AttachTotals(beside.ranks, run.ranks.front());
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
