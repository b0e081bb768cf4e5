#include <algorithm>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include "analyzer/cli/capture.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/run_folder.h"
#include "analyzer/evidence/summary.h"
#include "analyzer/render/text.h"
#include "analyzer/trace/wording.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

using Environment = std::map<std::string, std::optional<std::string>>;

// Flags become the variables that the library reads. A variable that no flag overrides is inherited.
Environment EnvironmentFor(const Args& args) {
  Environment environment;
  const auto modes = std::span(schema::kSelectionOptions).first(schema::kModeOptions + 1);  // And --duration.
  if (std::ranges::any_of(modes.first(schema::kModeOptions),
                          [&args](const schema::OptionSpec& mode) { return args.Has(mode.flag); })) {
    for (const schema::OptionSpec& mode : modes) environment[schema::VariableOf(mode.flag)] = std::nullopt;
  }
  const auto copy = [&](std::span<const schema::OptionSpec> options) {
    for (const schema::OptionSpec& option : options) {
      if (args.Has(option.flag)) environment[schema::VariableOf(option.flag)] = args.Get(option.flag);
    }
  };
  copy(schema::kSelectionOptions);
  copy(schema::kCaptureOptions);
  if (args.Text("cupti").find('/') != std::string::npos)
    environment[schema::VariableOf("cupti")] = std::filesystem::absolute(args.Text("cupti"));
  if (args.Has("tag")) {
    const std::string variable = schema::VariableOf(schema::kTagsOption);
    const std::optional<std::string> inherited = schema::GetVariable(variable);
    environment[variable] = (inherited ? *inherited + "," : "") + schema::JoinTags(args.All("tag"));
  }
  return environment;
}

absl::StatusOr<schema::CaptureOptions> OptionsFrom(const Environment& environment) {
  const schema::OptionSource source{
      .get =
          [&environment](std::string_view flag) {
            const auto given = environment.find(schema::VariableOf(flag));
            return given != environment.end() ? given->second : schema::GetVariable(schema::VariableOf(flag));
          },
      .spell =
          [&environment](std::string_view flag) {
            std::string variable = schema::VariableOf(flag);
            if (!environment.contains(variable) && schema::GetVariable(variable)) return variable;
            return flag == schema::kTagsOption ? "--tag" : "--" + std::string(flag);
          }};
  try {
    return schema::ParseCaptureOptions(source);
  } catch (const std::invalid_argument& error) {
    return UsageError("usage", error.what());
  }
}

std::string WhyNothingWasCaptured(const Captured& captured, const std::string& program,
                                  const schema::CaptureOptions& options) {
  if (!captured.miss.empty()) return captured.miss + " -- " + program;
  if (!captured.loaded && options.torch) {
    return "nothing was captured: " + program +
           " made no PyTorch optimizer and called no model outside compiled code"
           "\n  check the name given to --module, if any; python -I and -S keep the hooks out";
  }
  if (!captured.loaded) {
    return "nothing was captured: " + program +
           " made no NVTX call and did not start CUDA\n  tracegraph doctor checks this machine";
  }
  if (!options.ranks.empty()) return "nothing was captured; does --ranks name a rank of this job?";
  return "nothing was captured: no dump was finished before " + program + " ended";
}

// Standard output is the program's, so both summaries and errors go to standard error.
void PrintSummary(const Args& args, const std::string& input) {
  const absl::StatusOr<Loaded> loaded = Load(input);
  if (!loaded.ok()) {
    ReportError(loaded.status(), /*json=*/false);
    return;
  }
  const Json summary = Summarize(loaded->Ask());
  std::cerr << (args.Text("format") == "json" ? ToJsonText(summary) : SummaryText(summary));
}

absl::StatusOr<int> RunProgram(const Args& args) {
  if (!args.Has("COMMAND")) return UsageError("usage", "name the program, as in: tracegraph run -- python train.py");
  ChildSpec spec{.command = args.All("COMMAND"), .environment = EnvironmentFor(args)};
  TG_ASSIGN_OR_RETURN(const schema::CaptureOptions options, OptionsFrom(spec.environment));
  TG_RETURN_IF_ERROR(FindInstalled(kLibraryName).status());
  if (options.torch) {
    TG_ASSIGN_OR_RETURN(const std::string boot, FindInstalled("python/tracegraph/_boot"));
    const std::optional<std::string> path = schema::GetVariable("PYTHONPATH");
    spec.environment["PYTHONPATH"] = boot + (path ? ":" + *path : "");
  }
  schema::Placement placement = schema::PlacementFromEnvironment();
  if (!options.job.empty()) placement.job = options.job;
  const std::string wanted_folder = args.Get("output").value_or(options.output);
  TG_ASSIGN_OR_RETURN(const RunFolder folder,
                      RunFolder::Prepare(wanted_folder.empty() ? std::nullopt : std::optional(wanted_folder), placement,
                                         args.Has("force")));
  TG_ASSIGN_OR_RETURN(const Captured captured, Capture(spec, folder.path(), options.stop_after.has_value()));

  const int status = captured.child.status;
  const std::string program = schema::Printable(schema::ShellJoin(spec.command));
  const bool left_to_others = captured.left_to_other_ranks && captured.dumps.empty() && captured.miss.empty();
  if (captured.child.start_error == 0 && left_to_others) return status;
  if (!folder.HasNewDumps()) {
    folder.RemoveIfUnused();
    const std::string why = captured.child.start_error != 0
                                ? fmt::format("cannot run {}: {}", Quote(spec.command.front()),
                                              std::generic_category().message(captured.child.start_error))
                                : WhyNothingWasCaptured(captured, program, options);
    const int failure = ReportError(InputError("nothing_captured", why), /*json=*/false);
    return status != 0 ? status : failure;
  }

  folder.RemoveReplacedDumps();
  if (args.Text("format") != "json") {
    Note(fmt::format("{}captured into {}",
                     captured.child.stopped
                         ? fmt::format("stopped after {}; ", Counted(options.stop_after.value_or(0), "update"))
                         : "",
                     schema::Printable(folder.path())));
  }
  // Under a launcher that starts one of us a rank, the others' dumps may not be there yet.
  PrintSummary(args, placement.world_size > 1 && captured.dumps.size() == 1 ? captured.dumps.front() : folder.path());
  return status;
}

}  // namespace

Command RunCommand() {
  Command command{.name = "run",
                  .help = "Run a program, capture one update of it, and print the summary",
                  .footer =
                      "With no selection flag, update 5 of a range named step, iteration, batch or the like is taken.\n"
                      "Each capture flag is also a variable: --stop-after is TRACEGRAPH_STOP_AFTER.\n\n"
                      "Example:\n  tracegraph run --stop-after 20 -o run/ -- python train.py",
                  .flags = {{"COMMAND", "WORD", "The program and its arguments, after --", true},
                            {"output", "DIR", "Where the dumps go (default: a new folder)"},
                            {"force", "", "Replace another job's dumps in that folder"},
                            {"tag", "K=V", "Record this in the dump", true},
                            {"format", "text|json", "How to print the summary (default text)"}},
                  .run = RunProgram};
  command.flags.insert(command.flags.end(), schema::kSelectionOptions.begin(), schema::kSelectionOptions.end());
  command.flags.insert(command.flags.end(), schema::kCaptureOptions.begin(), schema::kCaptureOptions.end());
  return command;
}

}  // namespace tracegraph::cli
