#include <algorithm>
#include <fstream>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/export/exports.h"
#include "analyzer/export/sqlite.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<ExportRequest> ExportRequestFrom(const Args& args) {
  const std::optional<ExportFormat> format = schema::ParseEnum<ExportFormat>(args.Text("to"));
  const std::string weight = args.Text("weight");
  if (!format) return UsageError("usage", "--to takes chrome, folded, dot or sqlite, not " + Quote(args.Text("to")));
  if (args.Has("select") && format != ExportFormat::kDot) return UsageError("usage", "--select goes with --to dot");
  if (!weight.empty() && (format != ExportFormat::kFolded || (weight != "host" && weight != "device")))
    return UsageError("usage", "--weight goes with --to folded, and takes host or device");
  return ExportRequest{*format, weight.empty() ? std::nullopt : std::optional(weight == "device"), args.Text("select")};
}

absl::StatusOr<int> WriteDatabase(const Args& args) {
  if (args.Has("select") || args.Has("weight"))
    return UsageError("usage", "--select and --weight do not go with --to sqlite");
  if (!args.Has("output")) return UsageError("usage", "name the database to write, as in --output run.db");
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(args, args.Text("INPUT")));
  TG_RETURN_IF_ERROR(CheckHasEvents(engine.analysis()));
  TG_ASSIGN_OR_RETURN(const TemporaryPath scratch, TemporaryPath::MakeFolder());
  const std::string database = scratch.path() + "/export.db";
  TG_RETURN_IF_ERROR(WriteSqlite(engine.analysis(), CommandsFor(InputAsTyped(args)), database));
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), engine.input_paths(), [&database](std::ostream& out) {
    out << std::ifstream(database, std::ios::binary).rdbuf();
  }));
  if (!engine.analysis().sample().empty())
    Note(fmt::format("the events are those of step {}; add --steps K for more, or --whole for all events as one step",
                     engine.analysis().lead().first));
  return kDone;
}

absl::StatusOr<int> WriteExport(const Args& args) {
  if (args.Text("to") == "sqlite") return WriteDatabase(args);
  TG_ASSIGN_OR_RETURN(const ExportRequest request, ExportRequestFrom(args));
  TG_ASSIGN_OR_RETURN(InputRequest input, InputRequestFrom(args, args.Text("INPUT")));
  // A timeline is for looking around in, so it holds everything unless a step is asked for.
  const auto given = [&args](const schema::OptionSpec& option) { return args.Has(option.flag); };
  if (request.format == ExportFormat::kChrome && std::ranges::none_of(schema::kSelectionOptions, given))
    input.options.choice = {.mode = schema::Mode::kWhole};
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(input));
  TG_ASSIGN_OR_RETURN(const std::string left_out, CheckExport(engine.analysis(), request));
  if (!left_out.empty()) Note(left_out);
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), engine.input_paths(),
                                 [&](std::ostream& out) { Export(engine.analysis(), request, out); }));
  return kDone;
}

}  // namespace

Command ExportCommand() {
  return Command{
      .name = "export",
      .help = "Write a trace for Perfetto, stacks for a flame graph, a graph for Graphviz, or a SQLite database",
      .footer =
          "With no selection flag, chrome holds the whole trace and the others the usual step.\n\n"
          "Example:\n  tracegraph export run/ --to chrome --output run.json",
      .flags = {{"to", "chrome|folded|dot|sqlite", "The format"},
                {"select", "TEXT", "With dot, only this phase, or the operations that TEXT names"},
                {"weight", "host|device", "What folded stacks measure (default host, where there are spans)"},
                {"output", "FILE", "Where to write it (default standard output)"},
                {"format", "text|json", "How to print an error (default text)"}},
      .run = WriteExport}
      .With(InputFlags());
}

}  // namespace tracegraph::cli
