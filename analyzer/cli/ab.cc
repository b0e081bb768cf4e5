#include <array>
#include <filesystem>
#include <sstream>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/launcher.h"
#include "analyzer/cli/output.h"
#include "schema/redact.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kUsualRuns = 5;
constexpr size_t kLogTail = 1500;
constexpr auto kSides = schema::Names("baseline", "candidate");

// Returns the signal that interrupted the run, or 0.
absl::StatusOr<int> RunOnce(const Launcher& launcher, const std::string& command, const RunSet& set, size_t run,
                            const fs::path& log) {
  std::error_code ignored;
  fs::create_directories(log.parent_path(), ignored);
  fs::remove(log, ignored);
  const std::string shown = schema::Redacted(std::vector{command}).front();
  TG_ASSIGN_OR_RETURN(const Launched result,
                      launcher.Run({.command = {"/bin/sh", "-c", command}, .log_file = log}, set.folder(run), shown));
  if (result.child.interrupt != 0) return result.child.interrupt;
  const bool failed = result.child.status != 0;
  if (!failed && result.missed.ok()) {
    set.RemoveReplacedDumps();
    return 0;
  }
  std::string message = failed ? fmt::format("{} exited with status {}", Quote(shown), result.child.status)
                               : std::string(result.missed.message());
  const std::string output = schema::ReadTextFile(log);
  if (failed && !output.empty()) {
    message += ". " + schema::Printable(log.string()) + " ends:";
    std::istringstream tail(output.substr(output.size() - std::min(output.size(), kLogTail)));
    for (std::string line; std::getline(tail, line);) message += "\n  " + schema::Printable(line);
  }
  return InputError(failed ? "program_failed" : "nothing_captured", message);
}

absl::StatusOr<int> RunBoth(Args args) {
  if (!args.Has("CANDIDATE"))
    return UsageError("usage", "give two commands, each in quotes: tracegraph ab 'python old.py' 'python new.py'");
  TG_ASSIGN_OR_RETURN(const CompareOptions options, CompareOptionsFrom(args));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> wanted, args.Number("runs", 1));
  TG_ASSIGN_OR_RETURN(const Launcher launcher, Launcher::From(args));
  const auto runs = static_cast<size_t>(wanted.value_or(kUsualRuns));
  const fs::path root = launcher.folder().value_or("");
  const fs::path folder = root.empty() ? fs::path(NewFolderName(launcher.placement())) : root;
  std::vector<RunSet> sets;
  for (const std::string_view side : kSides) {
    TG_ASSIGN_OR_RETURN(RunSet set, RunSet::Prepare(folder / side, runs, launcher.placement(), args.Has("force")));
    sets.push_back(std::move(set));
  }
  // AB, BA, AB, ...: neither side always goes first, and a steady drift cancels.
  for (size_t turn = 0; turn < 2 * runs; ++turn) {
    const size_t run = turn / 2;
    const size_t side = (turn + run) % 2;
    Note(fmt::format("[{}/{}] {}, run {}", turn + 1, 2 * runs, kSides[side], run + 1));
    TG_ASSIGN_OR_RETURN(const int interrupt,
                        RunOnce(launcher, args.Text(side == 0 ? "BASELINE" : "CANDIDATE"), sets[side], run,
                                folder / "logs" / fmt::format("{}-{}.log", kSides[side], run + 1)));
    if (interrupt != 0) return EndBy(interrupt);
  }
  Note("captured into " + schema::Printable(folder.string()));

  args.Slot("output").clear();  // --output named the capture folder, not a file for the result.
  return PrintComparison(args, BaselineSide({}, folder / kSides[0]), CandidateSide({}, folder / kSides[1]), options);
}

}  // namespace

Command AbCommand() {
  return Command{.name = "ab",
                 .help = "Run two commands in turns, and compare them",
                 .footer =
                     "Each command goes through /bin/sh, and its output into DIR/logs.\n\n"
                     "Example:\n  tracegraph ab --torch --stop-after 30 'python old.py' 'python new.py'",
                 .flags = {{"BASELINE", "COMMAND", "The command before the change"},
                           {"CANDIDATE", "COMMAND", "The command after it"},
                           {"runs", "N", "Runs of each (default 5)"}},
                 .run = RunBoth}
      .With(ComparisonFlags())
      .With(VerdictFlags())
      .With(LaunchFlags());
}

}  // namespace tracegraph::cli
