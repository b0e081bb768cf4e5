#include "analyzer/read/digest.h"

#include <absl/strings/numbers.h>
#include <simdjson.h>

#include "analyzer/base/format.h"
#include "analyzer/read/formats.h"
#include "analyzer/trace/digest_fields.h"

namespace tracegraph {
namespace {

using Element = simdjson::dom::element;

constexpr std::string_view kAnyVersion = "\"tracegraph/digest/";

// Unknown fields are skipped, and one that is left out keeps its default.
class FieldReader {
 public:
  FieldReader(simdjson::dom::object object, std::string& bad) : object_(object), bad_(bad) {}

  template <typename Value>
  void operator()(std::string_view name, Value& value, std::string_view /*meaning*/, Unit /*unit*/ = {}) {
    Element element;
    if (object_[name].get(element) == simdjson::SUCCESS && !Read(element, value) && bad_.empty()) bad_ = name;
  }

 private:
  static bool Read(Element element, bool& value) { return element.get(value) == simdjson::SUCCESS; }

  static bool Read(Element element, int64_t& value) {
    return element.get(value) == simdjson::SUCCESS && value >= -2 * kLargestTime && value <= 2 * kLargestTime;
  }

  static bool Read(Element element, double& value) { return element.get(value) == simdjson::SUCCESS; }
  static bool Read(Element element, std::string& value) {
    std::string_view text;
    const bool read = element.get(text) == simdjson::SUCCESS;
    value = text;
    return read;
  }

  static bool Read(Element element, WideNumber& number) {
    std::string text;
    return Read(element, text) && absl::SimpleAtoi(text, &number.value.emplace());
  }

  static bool Read(Element element, std::map<std::string, std::string>& values) {
    simdjson::dom::object object;
    bool read = element.get(object) == simdjson::SUCCESS;
    for (auto field = read ? object.begin() : simdjson::dom::object::iterator(); read && field != object.end(); ++field)
      read = Read(field.value(), values[std::string(field.key())]);
    return read;
  }

  template <typename Value>
  bool Read(Element element, std::optional<Value>& value) {
    return element.is_null() || Read(element, value.emplace());
  }

  template <typename Value>
  bool Read(Element element, std::vector<Value>& values) {
    simdjson::dom::array array;
    if (element.get(array) != simdjson::SUCCESS) return false;
    bool read = true;
    for (const Element item : array) read = read && Read(item, values.emplace_back());
    return read;
  }

  template <typename Value>
  bool Read(Element element, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      std::string text;
      const std::optional<Value> known = Read(element, text) ? schema::ParseEnum<Value>(text) : std::nullopt;
      value = known.value_or(value);
      return known.has_value();
    } else {
      simdjson::dom::object object;
      if (element.get(object) != simdjson::SUCCESS) return false;
      FieldReader fields(object, bad_);
      Describe(value, fields);
      if constexpr (std::is_same_v<Value, Interval>) return value.start <= value.end;
      return true;
    }
  }

  simdjson::dom::object object_;
  std::string& bad_;  // The name of the first malformed field.
};

}  // namespace

bool LooksLikeDigest(std::string_view head) {
  const size_t version = head.substr(0, head.find('\n')).find(kAnyVersion);
  if (!head.starts_with('{') || version == std::string_view::npos) return false;
  return head.substr(0, head.find_last_not_of(": ", version - 1) + 1).ends_with("\"schema\"");
}

absl::StatusOr<std::vector<Digest>> ReadDigests(Input& input) {
  std::vector<Digest> digests;
  simdjson::dom::parser parser;
  while (const std::optional<std::string_view> line = input.NextLine()) {
    if (line->find_first_not_of(" \t") == std::string_view::npos) continue;
    const auto malformed = [&input](const std::string& why) {
      return InputError(fault::kMalformedRecord, fmt::format("line {}: {}", input.line(), why), input.line());
    };
    simdjson::dom::object object;
    std::string_view version;
    if (parser.parse(line->data(), line->size()).get(object) != simdjson::SUCCESS ||
        object["schema"].get(version) != simdjson::SUCCESS)
      return malformed("not a whole digest, which is one line of JSON");
    if (version != kDigestSchema)
      return InputError("unsupported_version", Quote(version) + " is from a later tracegraph", input.line());
    StoredDigest digest;
    std::string bad;
    FieldReader fields(object, bad);
    Describe(digest, fields);
    if (bad.empty() && (digest.steps.empty() || digest.count < 1)) bad = "updates";
    if (!bad.empty()) return malformed(fmt::format("the digest's {} is not in its form", Quote(bad)));
    digests.push_back(FromStored(std::move(digest)));
  }
  TG_RETURN_IF_ERROR(input.error());
  if (input.cut()) return InputError(fault::kTruncatedInput, input.CutMessage());
  return digests;
}

const Format kDigestFormat{.looks_like = LooksLikeDigest,
                           .read = [](const OpenFile& file, FileContents& contents) -> absl::Status {
                             TG_ASSIGN_OR_RETURN(contents.digests, ReadDigests(file.input));
                             return absl::OkStatus();
                           }};

}  // namespace tracegraph
