#include "analyzer/cli/command.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/write_bundle.h"
#include "analyzer/render/text.h"
#include "analyzer/render/viewer.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/summary.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr size_t kComparisonRows = 12;

absl::StatusOr<int> WriteReport(const Args& args) {
  if (args.Has("json") && args.Text("json") == args.Text("markdown"))
    return UsageError("usage", "--json and --markdown name the same file");
  std::vector<std::pair<std::string, std::string>> outputs;
  for (const std::string flag : {"json", "markdown", "bundle"}) {
    if (args.Has(flag)) outputs.emplace_back("--" + flag, args.Text(flag));
  }
  const bool emits = args.Has("format") || args.Has("output") || outputs.empty();
  if (emits) outputs.emplace_back(args.Has("output") ? "--output" : "standard output", args.Text("output"));
  TG_RETURN_IF_ERROR(CheckOutputsDiffer(outputs));
  TG_ASSIGN_OR_RETURN(const InputRequest request, InputRequestFrom(args, args.Text("INPUT")));
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(request));
  std::vector<std::string> inputs = engine.input_paths();
  TG_ASSIGN_OR_RETURN(const std::optional<Comparison> comparison,
                      CompareIfAsked(args, engine, kComparisonRows, inputs));
  const Report report = engine.MakeReport(CommandsFor(InputAsTyped(args)), comparison);
  const std::string markdown = ReportMarkdown(report);

  if (args.Has("bundle")) {
    // Its commands are for whoever gets the bundle, and stands in it.
    const Speller inside = CommandsFor(".");
    const Report own = engine.MakeReport(inside, comparison);
    TG_RETURN_IF_ERROR(WriteBundle(args.Text("bundle"), request, engine.run(),
                                   {{"packet.json", ToJsonText(ToValue(own))},
                                    {"report.md", ReportMarkdown(own)},
                                    {"viewer.html", ViewerHtml(engine.View(inside, comparison), ".")}}));
    Note("wrote the bundle " + schema::Printable(args.Text("bundle")));
  }
  if (args.Has("json"))
    TG_RETURN_IF_ERROR(
        WriteOutput(args.Text("json"), inputs, [&](std::ostream& out) { out << ToJsonText(ToValue(report)); }));
  if (args.Has("markdown"))
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("markdown"), inputs, [&](std::ostream& out) { out << markdown; }));
  if (emits) TG_RETURN_IF_ERROR(Emit(args, ToValue(report), [&markdown] { return std::string(markdown); }, inputs));
  return kDone;
}

}  // namespace

Command ReportCommand() {
  return Command{.name = "report",
                 .help = "Write the full report, as JSON and as Markdown for a pull request",
                 .footer =
                     "With no file named, the Markdown goes to standard output.\n\n"
                     "Example:\n  tracegraph report run/ --json report.json --markdown report.md",
                 .flags = {{"json", "FILE", "Write the report as JSON"},
                           {"markdown", "FILE", "Write it as Markdown"},
                           {"bundle", "DIR", "Write both into a new folder, with the trace, a viewer and a manifest"},
                           {"baseline", "PATH", "Add a comparison with this input"}},
                 .run = WriteReport}
      .With(ComparisonFlags())
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
