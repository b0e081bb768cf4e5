#include "analyzer/read/candle/records.h"

#include <simdjson.h>

#include "analyzer/base/format.h"
#include "analyzer/base/interval.h"

namespace tracegraph::candle {
namespace {

constexpr std::string_view kSchemaFamily = "candle-graph/trace/";
constexpr size_t kDeepestField = 8;

// The fields that a kind of record must have.
struct Requirements {
  std::string_view kind;
  std::vector<std::string_view> texts;
  std::vector<std::string_view> numbers;  // Integers that are not negative.
  std::string_view choice;                // A text that must be one of `words`.
  std::vector<std::string_view> words;
};

const Requirements* RequirementsOf(std::string_view kind) {
  static const std::vector<Requirements> kAll = {
      {"span_start", {"id", "name"}, {"start_ns"}},
      {"span_end", {"id"}},
      {"op", {"span_id", "op_name"}, {"duration_ns"}},
      {"tensor", {"span_id", "tensor_id", "dtype"}},
      {"tensor_stats", {"span_id", "label"}, {"elements", "non_finite"}},
      {"memory", {"span_id", "device"}, {"timestamp_ns", "bytes"}, "action", {"alloc", "free"}},
      {"device_memory", {"device"}, {"timestamp_ns"}},
      {"device_interval", {"span_id", "device", "clock_id"}, {"start_ns", "duration_ns"}},
      {"gradient", {"key"}, {}, "state", {"present", "missing", "zero", "non_finite"}},
      {"edge"},
      {"terminal", {}, {"timestamp_ns"}, "outcome", {"complete", "failed"}},
  };
  const auto found = std::ranges::find(kAll, kind, &Requirements::kind);
  return found != kAll.end() ? &*found : nullptr;
}

std::optional<std::string_view> MissingField(const Record& record, const Requirements& required) {
  for (const std::string_view key : required.texts) {
    if (!record.Get<std::string_view>(key)) return key;
  }
  for (const std::string_view key : required.numbers) {
    if (!record.Get<int64_t>(key)) return key;
  }
  if (!required.choice.empty() && std::ranges::count(required.words, record.View(required.choice)) == 0)
    return required.choice;
  return std::nullopt;
}

// Copies an object's fields into the file's memory.
class Flattener {
 public:
  explicit Flattener(File& file) : memory_(*file.memory) {}

  std::span<const Record::Field> Flatten(simdjson::dom::object root) {
    fields_.clear();
    nested_.clear();
    for (const auto field : root) Add(field.key, field.value, 1);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (size_t next = 0; next < nested_.size(); ++next) {
      const auto [key, value, depth] = nested_[next];
      if (value.is_object()) {
        for (const auto field : simdjson::dom::object(value))
          Add(fmt::format("{}.{}", key, field.key), field.value, depth + 1);
      } else {
        size_t index = 0;
        for (const auto item : simdjson::dom::array(value)) Add(fmt::format("{}.{}", key, index++), item, depth + 1);
      }
    }
    if (fields_.size() > Record::kFewFields) std::ranges::stable_sort(fields_, {}, &Record::Field::first);
    return Keep<Record::Field>(fields_);
  }

 private:
  struct Nested {
    std::string_view key;
    simdjson::dom::element value;
    size_t depth;
  };

  template <typename T>
  std::span<const T> Keep(std::span<const T> items) {
    T* const kept = static_cast<T*>(memory_.allocate(std::max<size_t>(items.size_bytes(), 1), alignof(T)));
    std::uninitialized_copy(items.begin(), items.end(), kept);
    return {kept, items.size()};
  }

  std::string_view KeepText(std::string_view text) { return {Keep<char>(text).data(), text.size()}; }

  // Every integer in the format is unsigned. A negative or absurdly large one is stored as a double, so it fails the
  // check wherever an integer is required.
  [[gnu::flatten]] void Add(std::string_view name, simdjson::dom::element value, size_t depth) {
    const std::string_view key = KeepText(name);
    if (value.is_string()) {
      fields_.emplace_back(key, KeepText(std::string_view(value)));
    } else if (value.is_int64() && int64_t{value} >= 0 && int64_t{value} <= kLargestTime) {
      fields_.emplace_back(key, int64_t{value});
    } else if (value.is_number()) {
      fields_.emplace_back(key, double{value});
    } else if (value.is_bool()) {
      fields_.emplace_back(key, bool{value});
    } else if (!value.is_null() && depth < kDeepestField) {
      nested_.push_back({key, value, depth});
    }
  }

  std::pmr::memory_resource& memory_;
  std::vector<Record::Field> fields_;
  std::vector<Nested> nested_;
};

absl::Status ReadMeta(const Record& record, File& file) {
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
  file.meta = record;
  return absl::OkStatus();
}

void AddRecord(const Record& record, File& file) {
  const std::string_view kind = record.View("kind");
  const Requirements* required = RequirementsOf(kind);
  if (kind == "meta" || (kind == "tensor_stats" && file.version < 10)) {
    file.Fail(fault::kMalformedRecord, record,
              fmt::format("a `{}` record cannot stand here in trace/{}", kind, file.version));
  } else if (required == nullptr) {
    ++file.unknown_records;
  } else if (const std::optional<std::string_view> missing = MissingField(record, *required)) {
    file.Fail(fault::kIncompleteRecord, record, fmt::format("a `{}` record has no usable `{}`", kind, *missing));
  } else {
    file.by_kind[kind].push_back(record);
  }
}

}  // namespace

std::vector<std::string> Record::Items(const std::string& key, const std::string& member) const {
  std::vector<std::string> keys;
  const auto item = [&] { return fmt::format("{}.{}", key, keys.size()); };
  while (Has(item() + member)) keys.push_back(item());
  return keys;
}

const std::vector<Record>& File::operator[](std::string_view kind) const {
  static const std::vector<Record> kNoRecords;
  const auto found = by_kind.find(kind);
  return found != by_kind.end() ? found->second : kNoRecords;
}

absl::StatusOr<File> ParseFile(Input& input) {
  File file;
  simdjson::dom::parser parser;
  Flattener flattener(file);
  bool cut = false;
  int64_t bad_in_a_row = 0;
  while (const std::optional<std::string_view> line = input.NextLine()) {
    if (line->find_first_not_of(" \t") == std::string_view::npos) continue;
    Record record{.line = input.line()};
    file.last_line = input.line();
    simdjson::dom::element root;
    const bool parsed =
        parser.parse(line->data(), line->size(), /*realloc_if_needed=*/false).get(root) == simdjson::SUCCESS &&
        root.is_object();
    if (parsed) record.fields = flattener.Flatten(simdjson::dom::object(root));
    bad_in_a_row = parsed ? 0 : bad_in_a_row + 1;
    if (bad_in_a_row == kMostBadLinesInARow) return TooManyBadLines(input.line());
    if (file.version == 0) {
      TG_RETURN_IF_ERROR(ReadMeta(record, file));
    } else if (parsed) {
      AddRecord(record, file);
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
