#include <algorithm>

#include "analyzer/cli/command.h"
#include "analyzer/cli/embedded_schemas.h"
#include "analyzer/cli/output.h"
#include "analyzer/trace/wording.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> PrintSchema(const Args& args) {
  const std::span<const EmbeddedFile> schemas = EmbeddedSchemas();
  if (!args.Has("NAME")) {
    Json all = NewDocument("schemas");
    std::string list;
    for (const EmbeddedFile& schema : schemas) {
      const Json& document = all["schemas"][std::string(schema.name)] = Json::parse(schema.text);
      list += fmt::format("{:<10}{}\n", schema.name, document["title"].get<std::string>());
    }
    TG_RETURN_IF_ERROR(
        Emit(args, all, [&list] { return list + "\ntracegraph schema NAME prints one as JSON Schema\n"; }));
    return kDone;
  }
  // A document's own `schema` field is a name too.
  const std::string name = args.Text("NAME");
  const auto found = std::ranges::find_if(schemas, [&name](const EmbeddedFile& schema) {
    return name == schema.name || name == fmt::format("tracegraph/{}/1", schema.name);
  });
  if (found == schemas.end())
    return UsageError("unknown_schema", fmt::format("no schema {}; tracegraph schema lists them", Quote(name)));
  TG_RETURN_IF_ERROR(WriteOutput(args.Text("output"), {}, [&found](std::ostream& out) { out << found->text; }));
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
