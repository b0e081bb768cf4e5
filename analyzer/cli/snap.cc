#include <absl/strings/numbers.h>

#include <cmath>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/snap_exchange.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/render/text.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int64_t> NanosecondsOf(const Args& args, std::string_view flag, double otherwise) {
  double seconds = otherwise;
  const std::string text = args.Text(flag);
  if (args.Has(flag) && (!absl::SimpleAtod(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0)), &seconds) ||
                         std::isnan(seconds) || seconds < 1e-6 || seconds > 1e8))
    return UsageError("usage", fmt::format("--{} takes a number of seconds above 0, not {}", flag, Quote(text)));
  return std::llround(seconds * 1e9);
}

absl::StatusOr<int> Snap(const Args& args) {
  constexpr double kDefaultTimeout = 30;
  constexpr int64_t kMostSteps = 1'000'000'000;
  if (!args.Has("DIR"))
    return UsageError("usage", "name the folder of a job that runs under tracegraph run --on-demand");
  if (args.Has("updates") && args.Has("duration")) return UsageError("usage", "--steps cannot go with --duration");
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> steps, args.Number("updates", 1));
  TG_ASSIGN_OR_RETURN(const int64_t duration, NanosecondsOf(args, "duration", 0));
  TG_ASSIGN_OR_RETURN(const int64_t timeout, NanosecondsOf(args, "timeout", kDefaultTimeout));
  TG_ASSIGN_OR_RETURN(
      const std::string folder,
      TakeSnap(args.Text("DIR"), {.steps = std::min(steps.value_or(1), kMostSteps), .duration_ns = duration},
               std::chrono::nanoseconds(timeout)));
  EndProgress();
  Note("captured into " + schema::Printable(folder));
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(Args(), folder));
  const Summary summary = engine.Summarize(CommandsFor(schema::ShellQuote(folder)));
  TG_RETURN_IF_ERROR(Emit(args, ToValue(summary), [&summary] { return SummaryText(summary); }, engine.input_paths()));
  return kDone;
}

}  // namespace

Command SnapCommand() {
  return Command{
      .name = "snap",
      .help = "Capture the next step of a job that is running, and print the summary",
      .footer =
          "The job must have been started with tracegraph run --on-demand -o DIR. A process that was started\n"
          "without tracegraph cannot be attached to. Each snap goes to a new subfolder of DIR.\n\n"
          "Example:\n  tracegraph snap run/ --steps 3",
      .flags = {{"DIR", "PATH", "The job's output folder"},
                {"updates", "K", "Capture K steps in a row"},
                {"duration", "SECONDS", "Capture this much time instead, for a job that has no steps"},
                {"timeout", "SECONDS", "Give up if the job is silent for this long (default 30)"}},
      .run = Snap}
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
