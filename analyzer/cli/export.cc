#include <algorithm>

#include "analyzer/cli/command.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/render/exports.h"
#include "analyzer/trace/wording.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> Export(Args args) {
  const std::string format = args.Text("to");
  const std::string weight = args.Text("weight");
  if (format != "chrome" && format != "folded")
    return UsageError("usage", "--to takes chrome or folded, not " + Quote(format));
  if (!weight.empty() && (format != "folded" || (weight != "host" && weight != "device"))) {
    return UsageError("usage", "--weight goes with --to folded, and takes host or device");
  }
  // A timeline is for looking around in, so it holds everything unless an update is asked for.
  if (format == "chrome" && std::ranges::none_of(schema::kSelectionOptions, [&args](const schema::OptionSpec& option) {
        return args.Has(option.flag);
      })) {
    args.Slot("whole") = {"1"};
  }
  TG_ASSIGN_OR_RETURN(const Loaded loaded, Load(args));
  const Focus& focus = loaded.focus;
  const bool has_spans = std::ranges::any_of(focus.scopes, [](const Scope& scope) { return !scope.spans().empty(); });
  if (!focus.scopes.front().trace().has_timeline &&
      (format == "chrome" || focus.scopes.front().reported().kernels.empty())) {
    return InputError(gap::kNoTimeline.code,
                      fmt::format("the input holds totals and no events to export; {}", gap::kNoTimeline.advice));
  }
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), loaded.run->files, [&](std::ostream& out) {
    format == "chrome" ? WriteChrome(focus, out)
                       : WriteFolded(focus, weight.empty() ? !has_spans : weight == "device", out);
  }));
  return kDone;
}

}  // namespace

Command ExportCommand() {
  return Command{
      .name = "export",
      .help = "Write a trace for Perfetto, or stacks for a flame graph",
      .footer =
          "With no selection flag, chrome holds the whole trace and folded the usual update.\n\n"
          "Example:\n  tracegraph export run/ --to chrome --output run.json",
      .flags = {{"to", "chrome|folded", "The format"},
                {"weight", "host|device", "What folded stacks measure (default host, where there are spans)"},
                {"output", "FILE", "Where to write it (default standard output)"},
                {"format", "text|json", "How to print an error (default text)"}},
      .run = Export}
      .With(InputFlags());
}

}  // namespace tracegraph::cli
