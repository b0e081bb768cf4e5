#include "analyzer/cli/command.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> CompareTwo(const Args& args) {
  if (!args.Has("CANDIDATE")) return UsageError("usage", "name two inputs: the baseline, and then the candidate");
  TG_ASSIGN_OR_RETURN(const CompareOptions options, CompareOptionsFrom(args));
  return PrintComparison(args, BaselineSide(args, args.Text("BASELINE")), CandidateSide(args, args.Text("CANDIDATE")),
                         options);
}

}  // namespace

Command CompareCommand() {
  return Command{.name = "compare",
                 .help = "Say whether a change helped, and where",
                 .footer = "Example:\n  tracegraph compare before/ after/ --fail-on-regression",
                 .flags = {{"BASELINE", "PATH", "A trace, a run's folder, or a folder of runs"},
                           {"CANDIDATE", "PATH", "The same, after the change"}},
                 .run = CompareTwo}
      .With(ComparisonFlags())
      .With(VerdictFlags())
      .With(InputFlags().subspan(1))
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
