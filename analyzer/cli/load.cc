#include "analyzer/cli/load.h"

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
#include "analyzer/link/link.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/read/safetensors.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr int64_t kMostFullRanks = 64;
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

std::string AsTyped(const Args& args) {
  std::vector<std::string> words = {args.Text("INPUT")};
  for (const Flag& flag : InputFlags().subspan(1)) {
    if (!args.Has(flag.name) || flag.name == "threads") continue;
    words.push_back("--" + flag.name);
    if (!flag.value.empty()) words.push_back(args.Text(flag.name));
  }
  return schema::ShellJoin(words);
}

// Points the flags at what is inside, and supplies the bundle's own choice of step unless they make one.
absl::Status OpenBundle(const std::string& folder, Args& args) {
  TG_ASSIGN_OR_RETURN(const Verification verified, VerifyBundle(folder));
  for (const auto& [file, problem] : verified.problems) {
    const bool read = file.starts_with(kBundleTraceFolder) || file.starts_with(kBundleReportsFolder) ||
                      file == kBundleInfoName || file == kManifestName;
    if (!read || args.Has("salvage") || std::filesystem::path(file).filename().string().starts_with('.')) continue;
    return InputError("bundle_changed", fmt::format("{}: {} is {}; --salvage reads it all the same",
                                                    schema::Printable(folder), Quote(file), problem));
  }
  TG_ASSIGN_OR_RETURN(const auto flags, BundleFlags(folder));
  const auto modes = std::span(schema::kSelectionOptions).first(schema::kModeOptions);
  const bool own_mode =
      std::ranges::any_of(modes, [&args](const schema::OptionSpec& mode) { return args.Has(mode.flag); });
  for (const auto& [flag, value] : flags) {
    const bool selects = std::ranges::count(schema::kSelectionOptions, flag, &schema::OptionSpec::flag) > 0;
    if (IsKeptInBundles(flag) && !args.Has(flag) && !(selects && own_mode)) args.Slot(flag) = {value};
  }
  const std::filesystem::path root = folder;
  args.Slot("INPUT") = {root / kBundleTraceFolder};
  if (std::error_code ignored; !args.Has("nsight-dir") && std::filesystem::exists(root / kBundleReportsFolder, ignored))
    args.Slot("nsight-dir") = {root / kBundleReportsFolder};
  return absl::OkStatus();
}

}  // namespace

bool IsKeptInBundles(std::string_view flag) {
  return flag != "INPUT" && flag != "nsight-dir" && flag != "checkpoint" && flag != "threads" &&
         std::ranges::count(InputFlags(), flag, &Flag::name) > 0;
}

Args ForInput(Args args, const std::string& input) {
  args.Slot("INPUT") = {input};
  for (const char* flag : {"nsight-dir", "checkpoint"}) args.Slot(flag).clear();
  return args;
}

std::span<const Flag> InputFlags() {
  static const std::vector<Flag> kFlags = [] {
    std::vector<Flag> flags = {{"INPUT", "PATH", "A trace, a folder of one run's traces, or - for standard input"}};
    flags.insert(flags.end(), schema::kSelectionOptions.begin(), schema::kSelectionOptions.end());
    flags.insert(
        flags.end(),
        {{"nsight-dir", "DIR", "Nsight Systems reports of the same run, matched to the trace by range name"},
         {"checkpoint", "FILE", "A safetensors file, or a folder of shards, to match the parameters against"},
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

absl::StatusOr<Args> Resolve(Args args) {
  if (!args.Has("INPUT")) return UsageError("usage", "name a trace, or a folder that holds one");
  const std::string run = ListRuns(args.Text("INPUT")).front();
  args.Slot("INPUT") = {run};
  if (IsBundle(run)) TG_RETURN_IF_ERROR(OpenBundle(run, args));
  return args;
}

absl::StatusOr<ReadPlan> PlanFrom(const Args& args) {
  ReadPlan plan;
  try {
    plan.choice = schema::ParseStepChoice(args.AsOptions());
  } catch (const std::invalid_argument& error) {
    return UsageError("usage", error.what());
  }
  TG_ASSIGN_OR_RETURN(const Limits limits, LimitsFrom(args));
  TG_ASSIGN_OR_RETURN(plan.only_rank, args.Number("rank", 0));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> threads, args.Number("threads", 1));
  plan.threads = threads ? static_cast<size_t>(std::min(*threads, kMostThreads))
                         : static_cast<size_t>(std::ceil(schema::UsableCores()));
  plan.read = {limits, args.Text("nsight-dir"), ExportReport, FindProgram("nsys").has_value(), plan.threads};
  plan.link = {.salvage = args.Has("salvage"), .limits = limits};
  return plan;
}

std::vector<std::string> UnreadParts(const std::string& input) {
  std::vector<std::string> runs = ListRuns(input);
  if (!IsBundle(runs.front())) runs.erase(runs.begin());
  return runs;
}

std::atomic<int64_t>& ShowReading(const std::string& input, const std::vector<std::string>& files) {
  int64_t total = 0;
  for (const std::string& file : files.empty() ? std::vector{input} : files) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    total += error ? 0 : static_cast<int64_t>(size);
  }
  return ShowProgress("reading " + schema::Printable(input), total);
}

absl::StatusOr<Loaded> Load(const Args& typed) {
  TG_ASSIGN_OR_RETURN(const Args args, Resolve(typed));
  TG_ASSIGN_OR_RETURN(ReadPlan plan, PlanFrom(args));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> most, args.Number("max-ranks", 1));
  TG_ASSIGN_OR_RETURN(std::vector<Pin> pins, ParsePins(args.Text("pin")));
  const std::vector<std::string> runs = ListRuns(typed.Text("INPUT"));
  const std::vector<std::string> files = ListRankFiles(args.Text("INPUT"));
  const bool many = std::ssize(files) > most.value_or(kMostFullRanks) && !args.Has("nsight-dir");
  plan.read.bytes_read = &ShowReading(args.Text("INPUT"), files);
  TG_ASSIGN_OR_RETURN(Run read, many ? ReadRanks(files, plan) : ReadRun(args.Text("INPUT"), plan.read));
  ShowProgress("analysing " + schema::Printable(args.Text("INPUT")));
  auto run = std::make_unique<Run>(std::move(read));
  for (const Pin& pin : run->pins = std::move(pins)) {
    if (pin.rank == run->ranks.front().rank || std::ranges::count(run->ranks, pin.rank, &Trace::rank) == 0)
      return UsageError("usage",
                        fmt::format("--pin names rank {}; it takes one of the input's other than the first", pin.rank));
  }
  if (runs.size() > 1) {
    run->gaps.Add(gap::kSeveralRuns, fmt::format("the input holds {} runs; this is {}", runs.size(),
                                                 Quote(std::filesystem::path(runs.front()).filename().string())));
  }
  if (args.Has("checkpoint")) TG_RETURN_IF_ERROR(ReadCheckpoint(args.Text("checkpoint"), *run));
  for (Trace& trace : run->ranks) {
    if (trace.rank == plan.only_rank.value_or(trace.rank)) TG_RETURN_IF_ERROR(Link(trace, plan.link));
  }
  TG_ASSIGN_OR_RETURN(Selection selection, SelectSteps(*run, plan.choice, plan.only_rank));
  std::vector<std::string> sources = UnreadParts(typed.Text("INPUT"));
  std::ranges::copy(run->files, std::back_inserter(sources));
  // Of a folder of many ranks, only the files with events are read.
  if (many) sources.push_back(args.Text("INPUT"));
  return Loaded{std::move(run), std::move(selection), args, AsTyped(typed), std::move(sources)};
}

absl::StatusOr<Loaded> Load(const std::string& input) {
  Args args;
  args.Slot("INPUT") = {input};
  return Load(args);
}

}  // namespace tracegraph::cli
