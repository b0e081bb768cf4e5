#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/requests.h"
#include "analyzer/render/csv.h"
#include "analyzer/render/text.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph::cli {

absl::StatusOr<QueryRequest> QueryRequestFrom(const Args& args, size_t default_limit) {
  if (!args.Has("kind")) return UsageError("usage", "--kind is required; tracegraph query --help lists the kinds");
  TG_RETURN_IF_ERROR(FindQueryKind(args.Text("kind")).status());
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> offset, args.Number("offset", 0));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> limit, args.Number("limit", 0));
  QueryRequest request{args.Text("kind"), args.Text("select"), args.Text("sort"), offset};
  request.limit = limit ? static_cast<size_t>(*limit) : default_limit;
  return request;
}

namespace {

absl::StatusOr<int> PrintQuery(const Args& args) {
  const bool csv = args.Has("format") ? args.Text("format") == "csv" : args.Text("output").ends_with(".csv");
  TG_ASSIGN_OR_RETURN(const QueryRequest request, QueryRequestFrom(args, csv ? SIZE_MAX : QueryRequest().limit));
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(args, args.Text("INPUT")));
  TG_ASSIGN_OR_RETURN(const QueryResult result, engine.Query(request, CommandsFor(InputAsTyped(args))));
  if (csv) {
    TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), engine.input_paths(),
                                   [&result](std::ostream& out) { WriteCsv(result.page, out); }));
    if (result.simulated) Note(std::string(kSimulatedStamp));
    for (const Gap& gap : result.gaps) Note("gap: " + GapText(gap));
    return kDone;
  }
  TG_RETURN_IF_ERROR(Emit(args, ToValue(result), [&result] { return QueryText(result); }, engine.input_paths()));
  return kDone;
}

}  // namespace

Command QueryCommand() {
  std::string footer = "Kinds, and what one row is:\n";
  for (const QueryKind& kind : QueryKinds()) footer += fmt::format("  {:<15}{}\n", kind.name, kind.what);
  return Command{
      .name = "query",
      .help = "List one kind of evidence, sorted and paged",
      .footer = footer + "\nExample:\n  tracegraph query run/ --kind kernels --select backward --limit 10",
      .flags = {{"kind", "KIND", "What to list"},
                {"select", "TEXT", "Only rows with TEXT in a span's or kernel's name, or under that full span path"},
                {"sort", "FIELD", "Sort by this field; add :asc or :desc to set the direction"},
                {"limit", "N", "At most N rows (default 50, or all for CSV)"},
                {"offset", "N", "Skip N rows"},
                {"format", "text|json|csv", "How to print the result (default text)"},
                {"output", "FILE", "Write the result to FILE; a .json or .csv name implies that format"}},
      .run = PrintQuery}
      .With(InputFlags());
}

}  // namespace tracegraph::cli
