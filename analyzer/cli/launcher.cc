#include "analyzer/cli/launcher.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "analyzer/base/format.h"
#include "analyzer/cli/capture.h"
#include "analyzer/cli/output.h"
#include "analyzer/read/folders.h"
#include "schema/job.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

using Environment = std::map<std::string, std::optional<std::string>>;

// Flags become the variables that the library reads. A variable that no flag overrides is inherited.
Environment EnvironmentFor(const Args& args) {
  Environment environment{{schema::kBlocksVariable, std::nullopt}};  // Inherited inside a Python profile() block.
  // The mode flags, and --duration.
  const auto modes = std::span(schema::kSelectionOptions).first(schema::kModeOptions + 1);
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
            return flag == schema::kTagsOption ? "--tag" : SpellFlag(flag);
          }};
  try {
    return schema::ParseCaptureOptions(source);
  } catch (const std::invalid_argument& error) {
    return UsageError("usage", error.what());
  }
}

std::string Listed(const Processes& processes) {
  const auto& [pid, first] = *processes.begin();
  return fmt::format("{} (pid {}){}", schema::Printable(first.name), pid,
                     processes.size() > 1 ? fmt::format(" and {} more", processes.size() - 1) : "");
}

void ReportStop(const Captured& captured, const schema::CaptureOptions& options) {
  if (captured.stopped_torchrun)
    Note("--stop-after ended torchrun with SIGTERM, so its warnings and its SignalException traceback are expected");
  if (captured.child.killed.empty()) {
    if (const int status = captured.child.failure_in_grace; status != 0 && !captured.stopped_torchrun)
      Note(fmt::format("after SIGTERM the program ended with status {}; if it saves a checkpoint then, check it",
                       status));
    return;
  }
  Note(
      fmt::format("killed {} with SIGKILL, {} after SIGTERM; a checkpoint in progress may be incomplete, and "
                  "--grace SECONDS gives it longer",
                  Listed(captured.child.killed), FormatDuration(options.grace_ns)));
}

std::string WhyNothingWasCaptured(const Captured& captured, const std::string& program, const std::string& folder,
                                  const schema::CaptureOptions& options) {
  if (!captured.dumps.empty()) {
    return fmt::format("the dump {} was written, but is gone: it or its folder was moved or removed during the run",
                       schema::Printable(captured.dumps.front()));
  }
  if (!captured.write_failure.empty()) return "nothing was captured: " + captured.write_failure;
  if (!captured.nested_folder.empty()) {
    return fmt::format(
        "nothing was captured here: a nested tracegraph run took over the program, and captures into {}"
        "\n  leave out one of the two",
        schema::Printable(captured.nested_folder));
  }
  if (!captured.detached.empty() && captured.child.status == 0) {
    return fmt::format(
        "nothing was captured yet: the program detached, and {} still runs in the background"
        "\n  a dump may appear in {} later; to get a summary, keep the program in the foreground{}",
        Listed(captured.detached), schema::Printable(folder),
        captured.miss.empty() ? "" : "\n  in the foreground: " + captured.miss + " -- " + program);
  }
  if (!captured.miss.empty()) {
    const bool redacted = program.find(schema::kRedacted) != std::string::npos;
    return captured.miss + " -- " + program + (redacted ? "\n  with its REDACTED values put back" : "");
  }
  if (const int status = captured.child.status; status != 0 && !captured.child.stopped) {
    const std::string signal = status > 128 && status < 128 + NSIG ? fmt::format(" (signal {})", status - 128) : "";
    return fmt::format("nothing was captured: {} failed first, with status {}{}", program, status, signal);
  }
  if (!captured.loaded && options.torch && !options.module.empty())
    return "nothing was captured: " + program + " called no module named " + Quote(options.module);
  if (!captured.loaded && options.torch) {
    return "nothing was captured: " + program +
           " made no PyTorch optimizer and called no model outside compiled code"
           "\n  python -I and -S keep the hooks out";
  }
  if (!captured.loaded) {
    return "nothing was captured: " + program +
           " made no NVTX call and did not start CUDA\n  for a PyTorch script, add --torch; tracegraph doctor checks "
           "this machine";
  }
  if (!options.ranks.empty()) return "nothing was captured; does --ranks name a rank of this job?";
  return "nothing was captured: no dump was finished before " + program + " ended";
}

}  // namespace

std::span<const Flag> LaunchFlags() {
  static const std::vector<Flag> kFlags = [] {
    std::vector<Flag> flags = {{"output", "DIR", "Where the dumps go (default: a new folder)"},
                               {"force", "", "Replace another job's dumps in that folder"},
                               {"tag", "K=V", "Record this in the dump", true},
                               {"format", "text|json", "How to print the result (default text)"}};
    flags.insert(flags.end(), schema::kSelectionOptions.begin(), schema::kSelectionOptions.end());
    flags.insert(flags.end(), schema::kCaptureOptions.begin(), schema::kCaptureOptions.end());
    return flags;
  }();
  return kFlags;
}

absl::StatusOr<Launcher> Launcher::From(const Args& args) {
  Launcher launcher;
  launcher.environment_ = EnvironmentFor(args);
  TG_ASSIGN_OR_RETURN(launcher.options_, OptionsFrom(launcher.environment_));
  TG_RETURN_IF_ERROR(FindInstalled(kLibraryName).status());
  if (launcher.options_.torch) {
    TG_ASSIGN_OR_RETURN(const std::string boot, FindInstalled("python/tracegraph/_boot"));
    const std::optional<std::string> path = schema::GetVariable("PYTHONPATH");
    launcher.environment_["PYTHONPATH"] = boot + (path ? ":" + *path : "");
  }
  launcher.placement_ = schema::PlacementFromEnvironment();
  if (!launcher.options_.job.empty()) launcher.placement_.job = launcher.options_.job;
  launcher.folder_ = args.Get("output").value_or(launcher.options_.output);
  return launcher;
}

absl::StatusOr<Launched> Launcher::Run(ChildSpec spec, const RunFolder& folder, const std::string& program) const {
  spec.environment = environment_;
  const auto grace = options_.stop_after ? std::optional(std::chrono::nanoseconds(options_.grace_ns)) : std::nullopt;
  TG_ASSIGN_OR_RETURN(const Captured captured, Capture(spec, folder.path(), grace));
  ReportStop(captured, options_);
  Launched result{captured.child};
  const bool left_to_others = captured.left_to_other_ranks && captured.dumps.empty() && captured.miss.empty();
  if (captured.child.start_error == 0 && left_to_others) return result;
  if (options_.on_demand && captured.loaded && !folder.HasNewDumps() && captured.write_failure.empty()) {
    Note("nothing was captured, since no tracegraph snap asked for it");
    return result;
  }
  // What a detached program has written so far is not its whole run.
  if (!folder.HasNewDumps() || (!captured.detached.empty() && captured.child.status == 0)) {
    if (captured.detached.empty()) folder.RemoveIfUnused();
    result.missed = InputError(
        "nothing_captured", captured.child.start_error != 0
                                ? fmt::format("cannot run {}: {}", Quote(spec.command.front()),
                                              std::generic_category().message(captured.child.start_error))
                                : WhyNothingWasCaptured(captured, schema::Printable(program), folder.path(), options_));
    return result;
  }
  folder.RemoveReplacedDumps();
  // If a launcher starts one tracegraph for each rank, the other ranks' dumps may not be there yet.
  result.input = placement_.world_size > 1 && captured.dumps.size() == 1 ? captured.dumps.front() : folder.path();
  result.later = folder.LaterCaptures();
  if (!result.later.empty() && ListRankFiles(folder.path()).empty()) result.input = result.later.back();
  return result;
}

}  // namespace tracegraph::cli
