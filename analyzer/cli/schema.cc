#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/error.h"
#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/output.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/schemas/json_schema.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> PrintSchema(const Args& args) {
  const std::vector<DocumentType> schemas = DocumentTypes();
  if (!args.Has("NAME")) {
    AllSchemas all;
    std::string list;
    for (const DocumentType& schema : schemas) {
      all.schemas.push_back({std::string(schema.name), JsonSchemaOf(schema)});
      list += fmt::format("{:<10}{}\n", schema.name, schema.title);
    }
    TG_RETURN_IF_ERROR(
        Emit(args, ToValue(all), [&list] { return list + "\ntracegraph schema NAME prints one as JSON Schema\n"; }));
    return kDone;
  }
  // A document's own `schema` field is a name too.
  const std::string name = args.Text("NAME");
  const auto found = std::ranges::find_if(schemas, [&name](const DocumentType& schema) {
    return name == schema.name || name == fmt::format("tracegraph/{}/1", schema.name);
  });
  if (found == schemas.end())
    return UsageError("unknown_schema", fmt::format("no schema {}; tracegraph schema lists them", Quote(name)));
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), {},
                                 [&found](std::ostream& out) { out << SchemaJsonText(JsonSchemaOf(*found)); }));
  return kDone;
}

}  // namespace

Command SchemaCommand() {
  return Command{.name = "schema",
                 .help = "Print the JSON Schema of the dump or of an output",
                 .footer = "Example:\n  tracegraph schema summary",
                 .flags = {{"NAME", "TEXT", "Which one; without it, all are listed"}},
                 .run = PrintSchema}
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
