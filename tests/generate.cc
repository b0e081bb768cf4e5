// generate ROOT: writes the files that come from the declarations of fields, under the project's root or another
// folder.
#include <absl/strings/str_join.h>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "analyzer/export/sqlite.h"
#include "analyzer/render/viewer.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/queries/columns.h"
#include "analyzer/results/schemas/json_schema.h"

namespace tracegraph {
namespace {

// NOLINTBEGIN(misc-no-recursion): types nest only as deep as they are declared.
std::string TypeScriptOf(const ValueType& type, const std::string& indent);

std::string TypeScriptOf(const RecordType& fields, const std::string& indent) {
  std::string text = "{\n";
  for (const FieldSpec& field : fields) {
    if (field.name.empty()) continue;
    text += fmt::format("{0}  /** {1} */\n{0}  {2}{3}: {4};\n", indent, field.meaning, field.name,
                        (field.traits & kMayLack) != 0 ? "?" : "", TypeScriptOf(field.type, indent + "  "));
  }
  return text + indent + "}";
}

std::string TypeScriptOf(const ValueType& type, const std::string& indent) {
  const auto has = [&type](unsigned forms) { return (type.forms & forms) != 0; };
  const std::string item = type.item ? TypeScriptOf(*type.item, indent) : "unknown";
  std::vector<std::string> forms;
  if (has(ValueType::kFlag)) forms.emplace_back("boolean");
  if (has(ValueType::kInteger | ValueType::kNumber)) forms.emplace_back("number");
  if (has(ValueType::kText) && type.words.empty()) forms.emplace_back("string");
  for (const std::string_view word : type.words) forms.push_back(fmt::format("\"{}\"", word));
  if (has(ValueType::kList)) forms.push_back(fmt::format("Array<{}>", item));
  if (has(ValueType::kRecord))
    forms.push_back(type.fields ? TypeScriptOf(*type.fields, indent) : fmt::format("Record<string, {}>", item));
  if (has(ValueType::kNull)) forms.emplace_back("null");
  return absl::StrJoin(forms, " | ");
}
// NOLINTEND(misc-no-recursion)

void Write(const std::filesystem::path& file, const std::string& text) {
  std::filesystem::create_directories(file.parent_path());
  std::ofstream out(file);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out << text << std::flush;
}

// Both have a comparison, which the viewer reads only from its own data.
std::string ViewerTypes() {
  RecordType report = *RecordOf<Report>();
  std::erase_if(report, [](const FieldSpec& field) { return field.name == "comparison"; });
  return fmt::format(
      "// Generated from the analyzer's declarations of fields, by `scripts/test --update-snapshots`.\n\n"
      "interface ReportData {}\n\ninterface ViewerData {}\n\ninterface RunData {}\n",
      TypeScriptOf(report, ""), TypeScriptOf(PageDataType(), ""), TypeScriptOf(WholeRunType(), ""));
}

std::string FieldTables() {
  std::string page =
      "# Fields\n\n<!-- Generated from the analyzer's declarations, by `scripts/test --update-snapshots`. -->\n\n"
      "The fields of each [query kind](evidence.md#query-kinds). They are the same in JSON, CSV, pandas and "
      "[SQL](python.md#csv-and-sql).\nA name that ends in `_ns` is in nanoseconds. A type with `?` may be unknown. "
      "`tracegraph schema NAME` describes the other outputs.\n";
  for (const QueryKind& kind : QueryKinds()) {
    page += fmt::format("\n## {}\n\nOne row is {}.", kind.name, kind.what);
    if (const auto* table = std::ranges::find(kSqlTables, kind.name, &SqlTable::kind); table != kSqlTables.end())
      page += fmt::format(" In SQL this is the table `{}`.", table->name);
    page += "\n\n| Field | Type | Meaning |\n|---|---|---|\n";
    for (const FieldSpec& field : *kind.row) {
      const std::string words =
          field.type.words.empty() ? "" : fmt::format(" One of `{}`.", fmt::join(field.type.words, "`, `"));
      page += fmt::format("| `{}` | {}{} | {}{} |\n", field.name, schema::NameOf(ColumnTypeOf(field.type)),
                          (field.type.forms & ValueType::kNull) != 0 ? "?" : "", field.meaning, words);
    }
  }
  return page;
}

}  // namespace
}  // namespace tracegraph

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a failed write should abort.
  using namespace tracegraph;
  if (argc != 2) return 2;
  const std::filesystem::path root = argv[1];
  for (const DocumentType& document : DocumentTypes())
    Write(root / "schema" / "json" / fmt::format("{}.json", document.name), SchemaJsonText(JsonSchemaOf(document)));
  Write(root / "html" / "results.d.ts", ViewerTypes());
  Write(root / "docs" / "fields.md", FieldTables());
}
