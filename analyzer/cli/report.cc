#include "analyzer/cli/command.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/evidence/summary.h"
#include "analyzer/render/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> WriteReport(const Args& args) {
  if (args.Has("json") && args.Text("json") == args.Text("markdown"))
    return UsageError("usage", "--json and --markdown name the same file");
  TG_ASSIGN_OR_RETURN(const Loaded loaded, Load(args));
  const Json packet = BuildPacket(loaded.Ask());
  const std::string markdown = PacketMarkdown(packet);
  const std::vector<std::string>& inputs = loaded.run->files;
  if (args.Has("json"))
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("json"), inputs, [&](std::ostream& out) { out << ToJsonText(packet); }));
  if (args.Has("markdown"))
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("markdown"), inputs, [&](std::ostream& out) { out << markdown; }));
  if (args.Has("format") || args.Has("output") || !(args.Has("json") || args.Has("markdown")))
    TG_RETURN_IF_ERROR(Emit(args, packet, [&markdown] { return markdown; }, inputs));
  return kDone;
}

}  // namespace

Command ReportCommand() {
  return Command{.name = "report",
                 .help = "Write the whole evidence packet, as JSON and as Markdown for a pull request",
                 .footer =
                     "With no file named, the Markdown goes to standard output.\n\n"
                     "Example:\n  tracegraph report run/ --json packet.json --markdown report.md",
                 .flags = {{"json", "FILE", "Write the packet as JSON"}, {"markdown", "FILE", "Write it as Markdown"}},
                 .run = WriteReport}
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
