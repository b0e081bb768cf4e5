#include "analyzer/cli/input.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/cli/process/child_process.h"
#include "analyzer/cli/terminal.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr int64_t kMostThreads = 256;

absl::StatusOr<std::vector<Pin>> ParsePins(const std::string& text) {
  std::vector<Pin> pins;
  const std::vector<std::string> words = absl::StrSplit(text, ',', absl::SkipEmpty());
  for (const std::string& word : words) {
    const size_t equals = std::min(word.rfind('='), word.size() - 1);
    const size_t colon = std::min(word.find(':'), equals);
    const std::optional<int64_t> rank = schema::ParseInteger(word.substr(0, colon));
    int32_t shift = 0;
    if (!rank || !absl::SimpleAtoi(word.substr(equals + 1), &shift))
      return UsageError("usage", "--pin takes RANK=SHIFT or RANK:GROUP=SHIFT, as in 1=2,3=-1, not " + Quote(word));
    pins.push_back({*rank, colon < equals ? word.substr(colon + 1, equals - colon - 1) : "", shift});
  }
  return pins;
}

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
  if (RunTool(spec) == 0 && std::filesystem::exists(database)) return absl::OkStatus();
  return InputError("nsys_failed", "nsys could not export it: " +
                                       schema::Printable(Shorten(schema::ReadTextFile(spec.error_file), 400)));
}

bool IsPortable(std::string_view flag) {
  return flag != "INPUT" && flag != "nsight-dir" && flag != "checkpoint" && flag != "graph-capture" &&
         flag != "threads" && std::ranges::count(InputFlags(), flag, &Flag::name) > 0;
}

// A bundle's choice of steps stands only if the user names no other way to find steps.
Args WithBundledFlags(Args args, const Source& source) {
  const auto modes = std::span(schema::kSelectionOptions).first(schema::kModeOptions);
  const bool own_mode =
      std::ranges::any_of(modes, [&args](const schema::OptionSpec& mode) { return args.Has(mode.flag); });
  for (const auto& [flag, value] : source.bundled_flags) {
    const bool selects = std::ranges::count(schema::kSelectionOptions, flag, &schema::OptionSpec::flag) > 0;
    if (IsPortable(flag) && !args.Has(flag) && !(selects && own_mode)) args.Slot(flag) = {value};
  }
  return args;
}

absl::StatusOr<OpenOptions> OptionsFrom(const Args& args, const Source& source) {
  OpenOptions options{.read = {.nsight_dir = args.Get("nsight-dir").value_or(source.bundled_reports),
                               .export_report = ExportReport,
                               .can_export = FindProgram("nsys").has_value()},
                      .salvage = args.Has("salvage"),
                      .checkpoint = args.Get("checkpoint"),
                      .graph_capture = args.Get("graph-capture")};
  if (args.Has(kConfinedFlag)) {
    options.read.can_export = options.read.reads_binaries = false;
    options.read.export_report = [](const std::string& report, const std::string& /*database*/) {
      return InputError("nsys_not_found",
                        "only Nsight Systems reads this format, and no program may be run from here\n  try: nsys "
                        "export --type sqlite " +
                            schema::Printable(schema::ShellQuote(report)));
    };
  }
  for (const auto& [flag, peak] :
       {std::pair("peak-tflops", &options.peaks.tflops), {"peak-gbps", &options.peaks.gbps}}) {
    constexpr double kSmallestPeak = 1e-3;
    constexpr double kLargestPeak = 1e9;
    if (!args.Has(flag)) continue;
    double value = 0;
    if (!absl::SimpleAtod(args.Text(flag), &value) || std::isnan(value) || value < kSmallestPeak ||
        value > kLargestPeak)
      return UsageError("usage", fmt::format("--{} takes a positive number, not {}", flag, Quote(args.Text(flag))));
    *peak = value;
  }
  try {
    options.choice = schema::ParseStepChoice(args.AsOptions());
  } catch (const std::invalid_argument& error) {
    return UsageError("usage", error.what());
  }
  TG_ASSIGN_OR_RETURN(options.read.limits, LimitsFrom(args));
  TG_ASSIGN_OR_RETURN(options.only_rank, args.Number("rank", 0));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> threads, args.Number("threads", 1));
  options.read.threads = threads ? static_cast<size_t>(std::min(*threads, kMostThreads))
                                 : static_cast<size_t>(std::ceil(schema::UsableCores()));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> most, args.Number("max-ranks", 1));
  options.most_full_ranks = most.value_or(options.most_full_ranks);
  TG_ASSIGN_OR_RETURN(options.pins, ParsePins(args.Text("pin")));
  return options;
}

}  // namespace

std::span<const Flag> InputFlags() {
  static const std::vector<Flag> kFlags = [] {
    std::vector<Flag> flags = {{"INPUT", "PATH", "A trace, a folder of one run's traces, or - for standard input"}};
    flags.insert(flags.end(), schema::kSelectionOptions.begin(), schema::kSelectionOptions.end());
    flags.insert(
        flags.end(),
        {{"nsight-dir", "DIR", "Nsight Systems reports of the same run, matched to the trace by range name"},
         {"checkpoint", "FILE", "A safetensors file, or a folder of shards, to match the parameters against"},
         {"graph-capture", "FILE",
          "A trace of the capture of the CUDA graphs, for their kernels' operators and shapes"},
         {"peak-tflops", "N", "The GPU's dense peak in TFLOP/s, in the precision that the program uses"},
         {"peak-gbps", "N", "The GPU's memory bandwidth in GB/s"},
         {"rank", "N", "Analyse this rank alone"},
         {"pin", "RANK=SHIFT,...", "That rank's collectives begin SHIFT later in the order than the first rank's"},
         {"max-ranks", "N", "Read a folder of more files than this as digests (default 64)"},
         {"threads", "N", "Use at most N threads (default: the usable cores)"},
         {"salvage", "", "Analyse the sound part of an unsound input"},
         {"max-depth", "N", "Refuse spans nested deeper (default 10000)"},
         {"max-record", "SIZE", "Refuse a larger record (default 64M)"},
         {"max-input", "SIZE", "Refuse a file that is larger after decompression (default 64G)"}});
    return flags;
  }();
  return kFlags;
}

absl::StatusOr<InputRequest> InputRequestFrom(const Args& args, const std::string& input) {
  if (input.empty()) return UsageError("usage", "name a trace, or a folder that holds one");
  InputRequest request;
  TG_ASSIGN_OR_RETURN(request.source, FindSource(input, args.Has("salvage")));
  const Args flags = WithBundledFlags(args, request.source);
  TG_ASSIGN_OR_RETURN(request.options, OptionsFrom(flags, request.source));
  for (const Flag& flag : InputFlags()) {
    if (IsPortable(flag.name) && flags.Has(flag.name)) request.portable_flags[flag.name] = flags.Text(flag.name);
  }
  return request;
}

OpenOptions WithProgress(const InputRequest& request) {
  const std::string& path = request.source.path;
  const std::vector<std::string>& files = request.source.rank_files;
  int64_t total = 0;
  for (const std::string& file : files.empty() ? std::vector{path} : files) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    total += error ? 0 : static_cast<int64_t>(size);
  }
  OpenOptions options = request.options;
  options.read.bytes_read = &ShowProgress("reading " + schema::Printable(path), total);
  options.on_read = [path] { ShowProgress("analysing " + schema::Printable(path)); };
  return options;
}

absl::StatusOr<Engine> Open(const InputRequest& request) { return Engine::Open(request.source, WithProgress(request)); }

absl::StatusOr<Engine> Open(const Args& args, const std::string& input) {
  TG_ASSIGN_OR_RETURN(const InputRequest request, InputRequestFrom(args, input));
  return Open(request);
}

std::string InputAsTyped(const Args& args) {
  std::vector<std::string> words = {args.Text("INPUT")};
  for (const Flag& flag : InputFlags().subspan(1)) {
    if (!args.Has(flag.name) || flag.name == "threads") continue;
    words.push_back("--" + flag.name);
    if (!flag.value.empty()) words.push_back(args.Text(flag.name));
  }
  return schema::ShellJoin(words);
}

Speller CommandsFor(std::string input) {
  return [input = std::move(input)](const FollowUp& follow_up) {
    if (const auto* fix = std::get_if<FixRequest>(&follow_up))
      return fmt::format("tracegraph whatif {} --fix {}", input, fix->finding_id);
    const auto* query = std::get_if<QueryRequest>(&follow_up);
    if (query == nullptr) return fmt::format("tracegraph summary {} --rank N", input);
    std::string command = fmt::format("tracegraph query {} --kind {}", input, query->kind);
    if (!query->select.empty())
      command += (query->select.starts_with('-') ? " --select=" : " --select ") + schema::ShellQuote(query->select);
    if (!query->sort.empty()) command += " --sort " + query->sort;
    if (query->step) command += fmt::format(" --step {}", *query->step);
    return query->offset ? fmt::format("{} --offset {}", command, *query->offset) : command;
  };
}

}  // namespace tracegraph::cli
