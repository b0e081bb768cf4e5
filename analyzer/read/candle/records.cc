#include "analyzer/read/candle/records.h"

#include <absl/strings/str_split.h>
#include <simdjson.h>

#include "analyzer/base/format.h"
#include "analyzer/base/interval.h"

namespace tracegraph::candle {
namespace {

constexpr std::string_view kSchemaFamily = "candle-graph/trace/";
constexpr size_t kDeepestField = 8;

// The required fields of each record kind. "name#" must be a non-negative integer, and "name=a,b" one of the listed
// words.
const std::map<std::string, std::string>& Requirements() {
  static const std::map<std::string, std::string> kRequirements = {
      {"span_start", "id name start_ns#"},
      {"span_end", "id"},
      {"op", "span_id op_name duration_ns#"},
      {"tensor", "span_id tensor_id dtype"},
      {"tensor_stats", "span_id label elements# non_finite#"},
      {"memory", "span_id timestamp_ns# bytes# device action=alloc,free"},
      {"device_memory", "timestamp_ns# device"},
      {"device_interval", "span_id device clock_id start_ns# duration_ns#"},
      {"gradient", "key state=present,missing,zero,non_finite"},
      {"edge", ""},
      {"terminal", "timestamp_ns# outcome=complete,failed"},
  };
  return kRequirements;
}

std::optional<std::string> MissingField(const Record& record, const std::string& requirements) {
  for (const auto& part : absl::StrSplit(requirements, ' ', absl::SkipEmpty())) {
    const std::string rule(part);
    std::string key = rule.substr(0, rule.find_first_of("#="));
    const std::optional<std::string> text = record.Get<std::string>(key);
    bool met = rule.ends_with('#') ? record.Get<int64_t>(key).has_value() : text.has_value();
    if (met && rule.find('=') != std::string::npos)
      met = ("," + rule.substr(key.size() + 1) + ",").find("," + text.value_or("") + ",") != std::string::npos;
    if (!met) return key;
  }
  return std::nullopt;
}

// Every integer in the format is unsigned. A negative or absurdly large one is stored as a double, so it fails the
// check wherever an integer is required.
void Flatten(simdjson::dom::element root, Record& record) {
  struct Pending {
    std::string key;
    simdjson::dom::element value;
    size_t depth;
  };
  for (std::vector<Pending> pending = {{"", root, 0}}; !pending.empty();) {
    const auto [key, value, depth] = std::move(pending.back());
    pending.pop_back();
    const std::string prefix = key.empty() ? "" : key + ".";
    if (value.is_object() && depth < kDeepestField) {
      for (const auto field : simdjson::dom::object(value))
        pending.push_back({prefix + std::string(field.key), field.value, depth + 1});
    } else if (value.is_array() && depth < kDeepestField) {
      size_t index = 0;
      for (const auto item : simdjson::dom::array(value))
        pending.push_back({prefix + std::to_string(index++), item, depth + 1});
    } else if (value.is_int64() && int64_t{value} >= 0 && int64_t{value} <= kLargestTime) {
      record.fields[key] = int64_t{value};
    } else if (value.is_number()) {
      record.fields[key] = double{value};
    } else if (value.is_bool()) {
      record.fields[key] = bool{value};
    } else if (value.is_string()) {
      record.fields[key] = std::string(std::string_view(value));
    }
  }
}

absl::Status ReadMeta(Record record, File& file) {
  const std::string schema = record.Text("schema");
  if (record.Text("kind") != "meta")
    return InputError("missing_header", fmt::format("line {}: the first record must be `meta`", record.line),
                      record.line);
  for (const int version : {6, 9, 10}) {
    if (schema == fmt::format("{}{}", kSchemaFamily, version)) file.version = version;
  }
  if (file.version == 0) {
    return InputError("unsupported_version",
                      fmt::format("line {}: the format is {}; tracegraph reads {}6, 9 and 10", record.line,
                                  Quote(schema), kSchemaFamily),
                      record.line);
  }
  file.meta = std::move(record);
  return absl::OkStatus();
}

void AddRecord(Record record, File& file) {
  const std::string kind = record.Text("kind");
  const auto requirements = Requirements().find(kind);
  if (kind == "meta" || (kind == "tensor_stats" && file.version < 10)) {
    file.Fail(fault::kMalformedRecord, record,
              fmt::format("a `{}` record cannot stand here in trace/{}", kind, file.version));
  } else if (requirements == Requirements().end()) {
    ++file.unknown_records;
  } else if (const std::optional<std::string> missing = MissingField(record, requirements->second)) {
    file.Fail(fault::kIncompleteRecord, record, fmt::format("a `{}` record has no usable `{}`", kind, *missing));
  } else {
    file.by_kind[kind].push_back(std::move(record));
  }
}

}  // namespace

std::vector<std::string> Record::Items(const std::string& key, const std::string& member) const {
  std::vector<std::string> keys;
  const auto item = [&] { return fmt::format("{}.{}", key, keys.size()); };
  while (Has(item() + member)) keys.push_back(item());
  return keys;
}

const std::vector<Record>& File::operator[](const std::string& kind) const {
  static const std::vector<Record> kNoRecords;
  const auto found = by_kind.find(kind);
  return found != by_kind.end() ? found->second : kNoRecords;
}

absl::StatusOr<File> ParseFile(Input& input) {
  File file;
  simdjson::dom::parser parser;
  bool cut = false;
  while (const std::optional<std::string_view> line = input.NextLine()) {
    if (line->find_first_not_of(" \t") == std::string_view::npos) continue;
    Record record{.line = input.line()};
    file.last_line = input.line();
    simdjson::dom::element root;
    const bool parsed =
        parser.parse(line->data(), line->size(), /*realloc_if_needed=*/false).get(root) == simdjson::SUCCESS &&
        root.is_object();
    if (parsed) Flatten(root, record);
    if (file.version == 0) {
      TG_RETURN_IF_ERROR(ReadMeta(std::move(record), file));
    } else if (parsed) {
      AddRecord(std::move(record), file);
    } else if (input.window().empty() && !input.Fill()) {
      cut = true;
    } else {
      file.Fail(fault::kMalformedRecord, record, "not a JSON object");
    }
  }
  TG_RETURN_IF_ERROR(input.error());
  if (cut || input.cut()) file.faults.Add(fault::kTruncatedInput, file.last_line, input.CutMessage());
  return file;
}

}  // namespace tracegraph::candle
