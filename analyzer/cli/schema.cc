#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/embedded_schemas.h"
#include "analyzer/cli/output.h"

namespace tracegraph::cli {
namespace {

// The files share parts through `"$ref": "NAME.json#/POINTER"`. What we print stands alone.
Json Inlined(const EmbeddedFile& schema) {
  Json document = Json::parse(schema.text);
  for (std::vector<Json*> pending = {&document}; !pending.empty();) {
    Json& node = *pending.back();
    const std::string reference = node.is_object() ? node.value("$ref", "") : "";
    if (const size_t dot = reference.find(".json#"); dot != std::string::npos) {
      const auto source = std::ranges::find(EmbeddedSchemas(), reference.substr(0, dot), &EmbeddedFile::name);
      node = Json::parse(source->text).at(Json::json_pointer(reference.substr(dot + 6)));
      node.erase("$schema");
      continue;
    }
    pending.pop_back();
    if (!node.is_structured()) continue;
    for (Json& child : node) pending.push_back(&child);
  }
  document.erase("$defs");
  return document;
}

absl::StatusOr<int> PrintSchema(const Args& args) {
  const std::span<const EmbeddedFile> schemas = EmbeddedSchemas();
  if (!args.Has("NAME")) {
    Json all = NewDocument("schemas");
    std::string list;
    for (const EmbeddedFile& schema : schemas) {
      const Json& document = all["schemas"][std::string(schema.name)] = Inlined(schema);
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
  TG_RETURN_IF_ERROR(
      WriteOutput(args.Text("output"), {}, [&found](std::ostream& out) { out << Inlined(*found).dump(2) << '\n'; }));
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
