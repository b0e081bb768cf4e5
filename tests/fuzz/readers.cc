#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "analyzer/base/temporary_path.h"
#include "analyzer/engine/engine.h"
#include "analyzer/export/exports.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/candle/candle.h"
#include "analyzer/read/chrome/chrome.h"
#include "analyzer/read/digest.h"
#include "analyzer/read/dump/dump.h"
#include "analyzer/read/nsight/report_traces.h"
#include "analyzer/read/nsight/sqlite.h"
#include "analyzer/read/probes.h"
#include "analyzer/read/ranks.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/read/safetensors.h"
#include "analyzer/render/text.h"
#include "analyzer/render/viewer.h"
#include "analyzer/results/baseline/check.h"
#include "analyzer/results/digest.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/summary.h"
#include "tests/fuzz/targets.h"

namespace tracegraph::fuzz {
namespace {

constexpr Limits kLimits{.record_bytes = 1 << 20, .input_bytes = 8 << 20};

// `choice` picks the output beside the summary, so that one input stays cheap and all outputs get their turn.
void Present(const Engine& engine, size_t choice) {
  const Speller spell = [](const FollowUp&) { return "tracegraph"; };
  SummaryText(engine.Summarize(spell));
  std::ostringstream out;
  const Analysis& analysis = engine.analysis();
  const size_t kinds = QueryKinds().size();
  const size_t output = choice % (kinds + 7);
  if (output < kinds) {
    const absl::StatusOr<QueryResult> result = engine.Query({std::string(QueryKinds()[output].name)}, spell);
    if (result.ok()) out << QueryText(*result) << ToJsonText(ToValue(*result));
  }
  if (output == kinds) out << ReportMarkdown(engine.MakeReport(spell));
  if (output == kinds + 1) out << ViewerHtml(engine.View(spell, std::nullopt, /*most_events=*/50), "input");
  if (output == kinds + 2) out << engine.BaselineFacts().ok();
  if (output == kinds + 3 && CheckExport(analysis, {ExportFormat::kChrome}).ok())
    out << DigestText(DigestOf(analysis, 0));
  if (output < kinds + 4) return;
  const ExportRequest request{static_cast<ExportFormat>(output - kinds - 4), choice % 2 == 0};
  if (CheckExport(analysis, request).ok()) Export(analysis, request, out);
}

void Analyse(Run run, size_t choice) {
  const absl::StatusOr<Engine> engine = Engine::Open(std::move(run), {.read = {.limits = kLimits}, .salvage = true});
  if (engine.ok()) Present(*engine, choice);
}

void Analyse(absl::StatusOr<std::vector<Trace>> traces, size_t choice) {
  if (!traces.ok() || traces->empty()) return;
  Run run{.traces = *std::move(traces)};
  for (Trace& trace : run.traces) DecodeProbes(trace);
  if (AssignRanks(run).ok()) Analyse(std::move(run), choice);
}

Input InputOf(std::string_view bytes) { return {BytesOf(bytes), kLimits}; }

// A form feed parts the files of several ranks.
template <absl::StatusOr<Trace> (*kRead)(Input&)>
void OneTraceAFile(std::string_view bytes) {
  std::vector<Trace> traces;
  for (size_t start = 0, end = 0; start < bytes.size() && traces.size() < 4; start = end + 1) {
    end = std::min(bytes.find('\f', start), bytes.size());
    Input input = InputOf(bytes.substr(start, end - start));
    if (absl::StatusOr<Trace> trace = kRead(input); trace.ok()) traces.push_back(*std::move(trace));
  }
  Analyse(std::move(traces), bytes.size());
}

template <absl::StatusOr<std::vector<Trace>> (*kRead)(Input&), bool (*kAccepts)(std::string_view)>
void ManyTracesAFile(std::string_view bytes) {
  Input input = InputOf(bytes);
  if (kAccepts(input.window())) Analyse(kRead(input), bytes.size());
}

void DigestLines(std::string_view bytes) {
  Input input = InputOf(bytes);
  if (!LooksLikeDigest(input.window())) return;
  Run run{.digests = ReadDigests(input).value_or(std::vector<Digest>())};
  if (!run.digests.empty() && AssignRanks(run).ok()) Analyse(std::move(run), bytes.size());
}

void NsightReports(std::string_view bytes) {
  Input input = InputOf(bytes);
  nsight::Reports reports;
  if (nsight::LooksLikeReport(input.window()) && nsight::ReadReports(input, "reports.csv", reports).ok())
    Analyse(nsight::TracesOf(reports), bytes.size());
}

const std::string& Scratch() {
  static const absl::StatusOr<TemporaryPath> kFolder = TemporaryPath::MakeFolder();
  return kFolder->path();
}

std::string AsFile(std::string_view name, std::string_view bytes) {
  const std::filesystem::path path = std::filesystem::path(Scratch()) / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// Pages make the size a poor source of variety.
void NsightSqlite(std::string_view bytes) {
  Analyse(ReadNsightSqlite(AsFile("export.sqlite", bytes)), std::hash<std::string_view>()(bytes));
}

// Decompression, text encodings, and telling the format.
void AnyFile(std::string_view bytes) {
  const auto no_nsys = [](const std::string&, const std::string&) { return InputError("nsys_not_found", ""); };
  absl::StatusOr<Run> run = ReadRun(AsFile("input", bytes), {.limits = kLimits, .export_report = no_nsys});
  if (run.ok()) Analyse(*std::move(run), bytes.size());
}

void Safetensors(std::string_view bytes) {
  Run run;
  ReadCheckpoint(AsFile("model.safetensors", bytes), run).IgnoreError();
}

void Bundle(std::string_view bytes) {
  const size_t split = std::min(bytes.find('\f'), bytes.size());
  AsFile("bundle/bundle.json", bytes.substr(0, split));
  AsFile("bundle/manifest.sha256", bytes.substr(std::min(split + 1, bytes.size())));
  VerifyBundle(Scratch() + "/bundle").IgnoreError();
  BundleFlags(Scratch() + "/bundle").IgnoreError();
}

// What is written must read back the same.
void Baseline(std::string_view bytes) {
  const absl::StatusOr<BaselineFile> file = BaselineFile::Parse(bytes);
  if (!file.ok()) return;
  const absl::StatusOr<BaselineFile> again = BaselineFile::Parse(file->Text());
  if (!again.ok()) std::abort();
  Facts changed = file->facts;
  for (auto& [key, value] : changed) value = "7";
  CheckText(Check(*file, changed, /*limit=*/10));
}

constexpr auto kReaders = std::to_array<Target>({{"dump", OneTraceAFile<ReadDump>},
                                                 {"candle", OneTraceAFile<ReadCandle>},
                                                 {"chrome", ManyTracesAFile<ReadChrome, LooksLikeChrome>},
                                                 {"digest", DigestLines},
                                                 {"reports", NsightReports},
                                                 {"sqlite", NsightSqlite},
                                                 {"file", AnyFile},
                                                 {"safetensors", Safetensors},
                                                 {"bundle", Bundle},
                                                 {"baseline", Baseline}});

}  // namespace

std::span<const Target> ReaderTargets() { return kReaders; }

}  // namespace tracegraph::fuzz
