#include "analyzer/cli/command.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/write_bundle.h"
#include "analyzer/render/text.h"
#include "analyzer/render/viewer.h"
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
  TG_ASSIGN_OR_RETURN(const Loaded loaded, Load(args));
  TG_ASSIGN_OR_RETURN(Comparison comparison, CompareIfAsked(args, kComparisonRows));
  const Json packet = BuildPacket(loaded.Ask(), comparison.document);
  const std::string markdown = PacketMarkdown(packet);
  std::vector<std::string>& inputs = comparison.files;
  std::ranges::copy(loaded.sources, std::back_inserter(inputs));
  if (args.Has("bundle")) {
    // Its commands are for whoever gets the bundle, and stands in it.
    const Analysis inside(loaded.selection, ".");
    const Json own = BuildPacket(inside, comparison.document);
    TG_RETURN_IF_ERROR(WriteBundle(args.Text("bundle"), loaded,
                                   {{"packet.json", ToJsonText(own)},
                                    {"report.md", PacketMarkdown(own)},
                                    {"viewer.html", ViewerHtml(inside, comparison.document)}}));
    Note("wrote the bundle " + schema::Printable(args.Text("bundle")));
  }
  if (args.Has("json"))
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("json"), inputs, [&](std::ostream& out) { out << ToJsonText(packet); }));
  if (args.Has("markdown"))
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("markdown"), inputs, [&](std::ostream& out) { out << markdown; }));
  if (emits) TG_RETURN_IF_ERROR(Emit(args, packet, [&markdown] { return std::string(markdown); }, inputs));
  return kDone;
}

}  // namespace

Command ReportCommand() {
  return Command{.name = "report",
                 .help = "Write the whole evidence packet, as JSON and as Markdown for a pull request",
                 .footer =
                     "With no file named, the Markdown goes to standard output.\n\n"
                     "Example:\n  tracegraph report run/ --json packet.json --markdown report.md",
                 .flags = {{"json", "FILE", "Write the packet as JSON"},
                           {"markdown", "FILE", "Write it as Markdown"},
                           {"bundle", "DIR", "Write both into a new folder, with the trace, a viewer and a manifest"},
                           {"baseline", "PATH", "Add a comparison with this input"}},
                 .run = WriteReport}
      .With(ComparisonFlags())
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
