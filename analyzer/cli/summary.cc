#include "analyzer/results/summary.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/render/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> SummarizeInput(const Args& args) {
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(args, args.Text("INPUT")));
  const Summary summary = engine.Summarize(CommandsFor(InputAsTyped(args)));
  TG_RETURN_IF_ERROR(Emit(args, ToValue(summary), [&summary] { return SummaryText(summary); }, engine.input_paths()));
  return kDone;
}

}  // namespace

Command SummaryCommand() {
  return Command{.name = "summary",
                 .help = "Say where one step's time and memory went",
                 .footer = "Example:\n  tracegraph summary run/ --format json",
                 .run = SummarizeInput}
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
