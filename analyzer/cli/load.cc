#include "analyzer/cli/load.h"

#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "analyzer/cli/child_process.h"
#include "analyzer/link/link.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/read/safetensors.h"
#include "analyzer/trace/wording.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<Limits> LimitsFrom(const Args& args) {
  Limits limits;
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> depth, args.Number("max-depth", 1));
  limits.depth = depth.value_or(limits.depth);
  for (const auto& [flag, bytes] :
       {std::pair("max-record", &limits.record_bytes), {"max-input", &limits.input_bytes}}) {
    if (args.Has(flag)) *bytes = schema::ParseSize(args.Text(flag)).value_or(0);
    if (*bytes == 0)
      return UsageError("usage", fmt::format("--{} takes a size such as 256M, not {}", flag, Quote(args.Text(flag))));
  }
  return limits;
}

absl::Status ExportReport(const std::string& report, const std::string& database) {
  const std::optional<std::string> nsys = FindProgram("nsys");
  if (!nsys) {
    return InputError(
        "nsys_not_found",
        "only Nsight Systems reads this format, and nsys is not on PATH\n  try: nsys export --type sqlite " +
            schema::Printable(schema::ShellQuote(report)) + ", then give tracegraph the .sqlite file");
  }
  const ChildSpec spec{
      .command = {*nsys, "export", "--type", "sqlite", "--output", database, std::filesystem::absolute(report)},
      .quiet = true,
      .error_file = database + ".log"};
  if (RunChild(spec).status == 0 && std::filesystem::exists(database)) return absl::OkStatus();
  return InputError("nsys_failed",
                    "nsys could not export it: " + schema::Printable(Shorten(ReadTextFile(spec.error_file), 400)));
}

std::string AsTyped(const Args& args) {
  std::vector<std::string> words = {args.Text("INPUT")};
  for (const Flag& flag : InputFlags().subspan(1)) {
    if (!args.Has(flag.name)) continue;
    words.push_back("--" + flag.name);
    if (!flag.value.empty()) words.push_back(args.Text(flag.name));
  }
  return schema::ShellJoin(words);
}

}  // namespace

std::span<const Flag> InputFlags() {
  static const std::vector<Flag> kFlags = [] {
    std::vector<Flag> flags = {{"INPUT", "PATH", "A trace, a folder of one run's traces, or - for standard input"}};
    flags.insert(flags.end(), schema::kSelectionOptions.begin(), schema::kSelectionOptions.end());
    flags.insert(flags.end(),
                 {{"nsight-dir", "DIR", "Nsight Systems reports of the same run, matched to the trace by range name"},
                  {"checkpoint", "FILE", "A safetensors file, or a folder of shards, to match the parameters against"},
                  {"rank", "N", "Analyse this rank alone"},
                  {"salvage", "", "Analyse the sound part of an unsound input"},
                  {"max-depth", "N", "Refuse spans nested deeper (default 10000)"},
                  {"max-record", "SIZE", "Refuse a larger record (default 64M)"},
                  {"max-input", "SIZE", "Refuse a file that is larger after decompression (default 64G)"}});
    return flags;
  }();
  return kFlags;
}

absl::StatusOr<Loaded> Load(const Args& args) {
  if (!args.Has("INPUT")) return UsageError("usage", "name a trace, or a folder that holds one");
  schema::Selection selection;
  try {
    selection = schema::ParseSelection(args.AsOptions());
  } catch (const std::invalid_argument& error) {
    return UsageError("usage", error.what());
  }
  TG_ASSIGN_OR_RETURN(const Limits limits, LimitsFrom(args));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> rank, args.Number("rank", 0));

  TG_ASSIGN_OR_RETURN(Run read, ReadRun(args.Text("INPUT"), {limits, args.Text("nsight-dir"), ExportReport,
                                                             FindProgram("nsys").has_value()}));
  auto run = std::make_unique<Run>(std::move(read));
  if (args.Has("checkpoint")) TG_RETURN_IF_ERROR(ReadCheckpoint(args.Text("checkpoint"), *run));
  for (Trace& trace : run->ranks) {
    if (trace.rank == rank.value_or(trace.rank))
      TG_RETURN_IF_ERROR(Link(trace, {.salvage = args.Has("salvage"), .limits = limits}));
  }
  TG_ASSIGN_OR_RETURN(Focus focus, FocusOn(*run, selection, rank));
  return Loaded{std::move(run), std::move(focus), AsTyped(args)};
}

absl::StatusOr<Loaded> Load(const std::string& input) {
  Args args;
  args.Slot("INPUT") = {input};
  return Load(args);
}

}  // namespace tracegraph::cli
