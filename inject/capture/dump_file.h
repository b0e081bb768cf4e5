// A dump on disk, written a segment at a time. The first segment appears under the dump's name only once it is sealed
// and on the disk; later ones are appended. No descriptor stays open in between.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "inject/capture/budget.h"
#include "inject/capture/descriptors.h"
#include "schema/dump.h"
#include "schema/text.h"

namespace tracegraph::inject {

// Builds records, one JSON object a line.
class RecordWriter {
 public:
  RecordWriter(int descriptor, int64_t base_ns)
      : descriptor_(descriptor), file_(FileIdentity::Of(descriptor)), base_ns_(base_ns) {}

  RecordWriter& Begin(schema::Kind kind);
  void End();

  // `key` is a schema::Field or HeaderField. An empty optional writes nothing.
  template <typename Key, typename Value>
  [[gnu::always_inline]] RecordWriter& Put(Key key, const Value& value) {
    if constexpr (std::is_integral_v<Value> && !std::same_as<Value, bool>) {
      // Integers are nearly all of a dump, so they are formatted in place, after a fixed-size copy of the key.
      const Prefix& prefix = kPrefixes<Key>[static_cast<size_t>(key)];
      char* start = Room(sizeof(prefix.text) + kLongestNumber);
      std::memcpy(start, prefix.text.data(), sizeof(prefix.text));
      start += prefix.size;
      used_ = static_cast<size_t>(std::to_chars(start, start + kLongestNumber, value).ptr - buffer_.data());
    } else {
      scratch_.clear();
      AppendValue(scratch_, value);
      PutJson(key, scratch_);
    }
    return *this;
  }
  template <typename Key, typename Value>
  RecordWriter& Put(Key key, const std::optional<Value>& value) {
    return value ? Put(key, *value) : *this;
  }
  template <typename Key, typename Value>
  [[gnu::always_inline]] RecordWriter& PutIf(bool wanted, Key key, const Value& value) {
    return wanted ? Put(key, value) : *this;
  }
  template <typename Key>
  [[gnu::always_inline]] RecordWriter& PutTime(Key key, int64_t time) {
    return Put(key, time - base_ns_);
  }
  template <typename Key>
  RecordWriter& PutJson(Key key, std::string_view json) {
    const Prefix& prefix = kPrefixes<Key>[static_cast<size_t>(key)];
    Append({prefix.text.data(), prefix.size});
    Append(json);
    return *this;
  }

  // The id of `text`. Writes a `name` record if the text is new, so call it only between records. `text` must outlive
  // the writer.
  int64_t Name(std::string_view text);

  // Writes what is buffered. Returns 0, or the errno of the first write that failed.
  int Flush();
  bool OwnsDescriptor() const { return FileIdentity::Of(descriptor_) == file_; }
  int64_t records() const { return records_; }

  template <typename Value>
  static void AppendValue(std::string& out, const Value& value) {
    if constexpr (std::same_as<Value, bool>) {
      out += value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<Value>) {
      std::array<char, kLongestNumber> digits;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    } else if constexpr (std::is_enum_v<Value>) {
      schema::AppendJsonString(out, schema::NameOf(value));
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      schema::AppendJsonString(out, value);
    } else {
      out += '[';
      for (const auto& element : value) {
        if (out.back() != '[') out += ',';
        AppendValue(out, element);
      }
      out += ']';
    }
  }

  // Adds a member to the JSON object in `object`, which may be empty.
  template <typename Value>
  static void AddMember(std::string& object, std::string_view key, const Value& value) {
    if (object.size() <= 2) {
      object = '{';
    } else {
      object.back() = ',';
    }
    schema::AppendJsonString(object, key);
    object += ':';
    AppendValue(object, value);
    object += '}';
  }

 private:
  static constexpr size_t kLongestNumber = 32;

  // The text before a field's value: a comma, the quoted key and a colon.
  struct Prefix {
    std::array<char, 32> text{};
    size_t size = 0;
  };
  template <typename Key>
  static constexpr auto kPrefixes = [] {
    std::array<Prefix, schema::kNamesOf<Key>.size()> prefixes{};
    for (size_t key = 0; key < prefixes.size(); ++key) {
      for (const std::string_view part : schema::Names(",\"", schema::kNamesOf<Key>[key], "\":")) {
        for (const char c : part) prefixes[key].text.at(prefixes[key].size++) = c;
      }
    }
    return prefixes;
  }();

  char* Room(size_t bytes) {
    if (used_ + bytes > buffer_.size()) [[unlikely]]
      buffer_.resize(2 * (used_ + bytes));
    return buffer_.data() + used_;
  }
  void Append(std::string_view text) { used_ += text.copy(Room(text.size()), text.size()); }

  int descriptor_;
  std::optional<FileIdentity> file_;
  int64_t base_ns_;
  int error_ = 0;
  int64_t records_ = 0;
  int64_t unsynced_ = 0;
  std::string buffer_;
  size_t used_ = 0;
  std::string scratch_;
  int64_t last_name_ = 0;
  // A cache by the text's address, which avoids hashing it.
  std::array<std::pair<std::string_view, int64_t>, 64> recent_names_{};
  std::unordered_map<std::string_view, int64_t> names_;
};

// For values that can pass 2^53.
std::string Hex(uint64_t value);

class DumpFile {
 public:
  using Fill = std::function<void(RecordWriter&)>;

  DumpFile(std::filesystem::path folder, std::string stem, int64_t base_ns, Budget& budget);

  // Both tell the user if they fail, and after a failure nothing more is appended. A second Create replaces the dump.
  // Call them through WithOwnDescriptors.
  bool Create(const Fill& fill);
  void Append(const Fill& fill, std::optional<schema::EndReason> end);

  bool in_place() const { return !path_.empty(); }
  const std::filesystem::path& path() const { return path_; }

  size_t lasting_probes = 0;  // How many of them the file has.

 private:
  int WriteSegment(const std::filesystem::path& path, int flags, const Fill& fill,
                   std::optional<schema::EndReason> end);

  std::filesystem::path folder_;
  std::string stem_;
  int64_t base_ns_;
  Budget& budget_;
  std::filesystem::path path_;
  bool closed_ = false;
};

}  // namespace tracegraph::inject
