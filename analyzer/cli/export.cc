#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/export/exports.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> ExportDataflow(const Args& args, const Loaded& loaded) {
  const Analysis analysis = loaded.Ask();
  if (analysis.dataflow().operators.empty())
    return InputError(gap::kNoDataflow.code,
                      fmt::format("the update has no operations to draw; {}", gap::kNoDataflow.advice));
  if (!analysis.dataflow().has_inputs)
    Note(fmt::format("the trace does not say which operation fed which; {}", gap::kNoDataflow.advice));
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), loaded.sources, [&](std::ostream& out) {
    WriteDot(analysis, Selector(analysis.paths(), args.Text("select")), out);
  }));
  return kDone;
}

absl::StatusOr<int> Export(Args args) {
  const std::string format = args.Text("to");
  const std::string weight = args.Text("weight");
  if (format != "chrome" && format != "folded" && format != "dot")
    return UsageError("usage", "--to takes chrome, folded or dot, not " + Quote(format));
  if (args.Has("select") && format != "dot") return UsageError("usage", "--select goes with --to dot");
  if (!weight.empty() && (format != "folded" || (weight != "host" && weight != "device"))) {
    return UsageError("usage", "--weight goes with --to folded, and takes host or device");
  }
  // A timeline is for looking around in, so it holds everything unless a step is asked for.
  if (format == "chrome" && std::ranges::none_of(schema::kSelectionOptions, [&args](const schema::OptionSpec& option) {
        return args.Has(option.flag);
      })) {
    args.Slot("whole") = {"1"};
  }
  TG_ASSIGN_OR_RETURN(const Loaded loaded, Load(args));
  const Selection& selection = loaded.selection;
  if (selection.scopes.front().trace().digest)
    return InputError(gap::kDigest.code, fmt::format("digests have no events to export; {}", gap::kDigest.advice));
  if (format == "dot") return ExportDataflow(args, loaded);
  const bool has_spans =
      std::ranges::any_of(selection.scopes, [](const Scope& scope) { return !scope.spans().empty(); });
  if (!selection.scopes.front().trace().has_timeline &&
      (format == "chrome" || selection.scopes.front().reported().kernels.empty())) {
    return InputError(gap::kNoTimeline.code,
                      fmt::format("the input holds totals and no events to export; {}", gap::kNoTimeline.advice));
  }
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), loaded.sources, [&](std::ostream& out) {
    format == "chrome" ? WriteChrome(loaded.Ask(), out)
                       : WriteFolded(selection, weight.empty() ? !has_spans : weight == "device", out);
  }));
  return kDone;
}

}  // namespace

Command ExportCommand() {
  return Command{
      .name = "export",
      .help = "Write a trace for Perfetto, stacks for a flame graph, or the dataflow for Graphviz",
      .footer =
          "With no selection flag, chrome holds the whole trace and the others the usual update.\n\n"
          "Example:\n  tracegraph export run/ --to chrome --output run.json",
      .flags = {{"to", "chrome|folded|dot", "The format"},
                {"select", "TEXT", "With dot, only this phase, or the operations that TEXT names"},
                {"weight", "host|device", "What folded stacks measure (default host, where there are spans)"},
                {"output", "FILE", "Where to write it (default standard output)"},
                {"format", "text|json", "How to print an error (default text)"}},
      .run = Export}
      .With(InputFlags());
}

}  // namespace tracegraph::cli
