
#include <filesystem>

#include "analyzer/cli/command.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/process/child_process.h"
#include "analyzer/render/viewer.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr size_t kComparisonRowsInViewer = 60;

absl::StatusOr<int> WriteViewer(const Args& args) {
  const std::string output = args.Text("output");
  if (output.empty() || (output == "-" && args.Has("open")))
    return UsageError("usage", "name the file to write, as in --output viewer.html");
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> most, args.Number("max-events", 1));
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(args, args.Text("INPUT")));
  std::vector<std::string> inputs = engine.input_paths();
  TG_ASSIGN_OR_RETURN(const std::optional<Comparison> comparison,
                      CompareIfAsked(args, engine, kComparisonRowsInViewer, inputs));
  const std::string typed = InputAsTyped(args);
  const std::string html = ViewerHtml(
      engine.View(CommandsFor(typed), comparison, most ? static_cast<size_t>(*most) : kMostDrawnEvents), typed);
  TG_RETURN_IF_ERROR(WriteOutput(output, inputs, [&html](std::ostream& out) { out << html; }));
  if (output != "-") Note("wrote " + schema::Printable(output));
  const std::string browser = schema::GetVariable("BROWSER").value_or("xdg-open");
  if (args.Has("open") && !StartDetached({browser, std::filesystem::absolute(output)}))
    Note("no browser could be started; install xdg-open, or name one in BROWSER");
  return kDone;
}

}  // namespace

Command ViewCommand() {
  return Command{.name = "view",
                 .help = "Write a viewer: one HTML file that opens from disk",
                 .footer = "Example:\n  tracegraph view run/ --output viewer.html --open",
                 .flags = {{"output", "FILE", "Where to write it"},
                           {"open", "", "Then open it in a browser"},
                           {"baseline", "PATH", "Add a comparison with this input"},
                           {"max-events", "N", "Merge short events past this many (default 1500000)"},
                           {"format", "text|json", "How to print an error (default text)"}},
                 .run = WriteViewer}
      .With(ComparisonFlags())
      .With(InputFlags());
}

}  // namespace tracegraph::cli
