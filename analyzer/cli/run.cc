#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/launcher.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/render/text.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/summary.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

// Standard output is the program's, so both summaries and errors go to standard error.
void PrintSummary(const Args& args, const std::string& input) {
  const absl::StatusOr<Engine> engine = Open(Args(), input);
  if (!engine.ok()) {
    ReportError(engine.status(), /*json=*/false);
    return;
  }
  const Summary summary = engine->Summarize(CommandsFor(schema::ShellQuote(input)));
  EndProgress();
  std::cerr << (args.Text("format") == "json" ? ToJsonText(ToValue(summary))
                                              : Styled(SummaryText(summary), Style::kBold, STDERR_FILENO));
}

std::string ListOfLater(std::span<const std::string> folders) {
  constexpr size_t kMostListed = 8;
  std::string names;
  for (const std::string& folder : folders.last(std::min(folders.size(), kMostListed)))
    names += (names.empty() ? "" : ", ") + std::filesystem::path(folder).filename().string();
  return fmt::format("{} there: {}{}", Counted(std::ssize(folders), "later capture"),
                     folders.size() > kMostListed ? "..., " : "", names);
}

// tracegraph exits the way the program did. An interrupt that the program survived ends tracegraph only if more runs
// were to follow.
int StatusAfter(const ChildResult& child, bool last) {
  if (child.signal != 0) return EndBy(child.signal);
  return child.interrupt != 0 && child.status == 0 && !last ? EndBy(child.interrupt) : child.status;
}

// `set` is null for a single run. Of a set, only the last run's summary is printed.
absl::StatusOr<int> RunOnce(const Args& args, const Launcher& launcher, const RunFolder& folder, const RunSet* set,
                            bool last) {
  const std::vector<std::string>& command = args.All("COMMAND");
  if (launcher.options().on_demand && args.Text("format") != "json")
    Note("to capture a step, run: tracegraph snap " + schema::Printable(schema::ShellQuote(folder.path())));
  TG_ASSIGN_OR_RETURN(const Launched result,
                      launcher.Run({.command = command}, folder, schema::ShellJoin(schema::Redacted(command))));
  const int status = StatusAfter(result.child, last);
  if (!result.missed.ok()) {
    const int failure = ReportError(result.missed, /*json=*/false);
    return status != 0 ? status : failure;
  }
  if (result.input.empty()) return status;
  if (set != nullptr) set->RemoveReplacedDumps();
  if (args.Text("format") != "json") {
    const std::string stopped =
        fmt::format("stopped after {}; ", Counted(launcher.options().stop_after.value_or(0), "step"));
    Note(fmt::format("{}captured into {}", result.child.stopped ? stopped : "", schema::Printable(folder.path())));
    if (!result.later.empty()) Note(ListOfLater(result.later));
  }
  if (last || status != 0) PrintSummary(args, result.input);
  return status;
}

absl::StatusOr<int> RunProgram(const Args& args) {
  if (!args.Has("COMMAND")) return UsageError("usage", "name the program, as in: tracegraph run -- python train.py");
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> repeat, args.Number("repeat", 1));
  TG_ASSIGN_OR_RETURN(const Launcher launcher, Launcher::From(args));
  const std::optional<std::string> wanted = launcher.folder();
  if (!repeat) {
    TG_ASSIGN_OR_RETURN(const RunFolder folder, RunFolder::Prepare(wanted, launcher.placement(), args.Has("force")));
    return RunOnce(args, launcher, folder, nullptr, /*last=*/true);
  }
  const auto runs = static_cast<size_t>(*repeat);
  TG_ASSIGN_OR_RETURN(const RunSet set, RunSet::Prepare(wanted ? *wanted : NewFolderName(launcher.placement()), runs,
                                                        launcher.placement(), args.Has("force")));
  for (size_t run = 0; run < runs; ++run) {
    TG_ASSIGN_OR_RETURN(const int status, RunOnce(args, launcher, set.folder(run), &set, run + 1 == runs));
    if (status != 0) return status;
  }
  return kDone;
}

}  // namespace

Command RunCommand() {
  return Command{.name = "run",
                 .help = "Run a program, capture one step of it, and print the summary",
                 .footer =
                     "With no selection flag, step 5 of a range named step, iteration, batch or the like is taken.\n"
                     "Each capture flag is also a variable: --stop-after is TRACEGRAPH_STOP_AFTER.\n\n"
                     "Example:\n  tracegraph run --stop-after 20 -o run/ -- python train.py",
                 .flags = {{"COMMAND", "WORD", "The program and its arguments, after --", true},
                           {"repeat", "N", "Make a set of N runs, for compare"}},
                 .run = RunProgram}
      .With(LaunchFlags());
}

}  // namespace tracegraph::cli
