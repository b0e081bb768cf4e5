#include "analyzer/results/baseline/baseline_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "analyzer/base/format.h"
#include "analyzer/results/json_text.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr std::string_view kFormat = "tracegraph/baseline/";
constexpr std::string_view kVersion = "1";
constexpr auto kCountKinds = schema::Names("allocated_bytes", "copied_bytes", "launches", "spans", "syncs");
constexpr auto kWordKinds = schema::Names("gradient", "parameter", "run");

bool Covers(const std::string& pattern, const std::string& name) {
  const std::string glob = absl::StrReplaceAll(pattern, {{"\\", "\\\\"}, {"[", "\\["}, {"?", "\\?"}});
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0 || fnmatch((glob + "[/.]*").c_str(), name.c_str(), 0) == 0;
}

class Line {
 public:
  explicit Line(std::string_view text) : rest_(text) {}

  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    return rest_;
  }

  std::string Word() { return Take(std::min(rest().find_first_of(" \t"), rest().size())); }

  // Reads a name, which is written as a JSON string.
  std::optional<std::string> Name() {
    if (!rest().starts_with('"')) return std::nullopt;
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    return ParseJsonString(Take(std::min(end + 1, rest_.size())));
  }

 private:
  std::string Take(size_t length) { return std::string(std::exchange(rest_, rest_.substr(length)).substr(0, length)); }

  std::string_view rest_;
};

// AddTolerance and AddLine return what is wrong with the line, or an empty string.
std::string AddTolerance(Line line, BaselineFile& file) {
  Tolerance tolerance{.kind = line.Word()};
  std::string amount = line.Word();
  tolerance.percent = amount.ends_with('%');
  if (tolerance.percent) amount.pop_back();
  const bool named = !line.rest().empty();
  if (named) tolerance.name = line.Name();
  if ((tolerance.kind != "*" && !IsCountKind(tolerance.kind)) || !absl::SimpleAtod(amount, &tolerance.amount) ||
      !std::isfinite(tolerance.amount) || tolerance.amount < 0 || (named && !tolerance.name) || !line.rest().empty()) {
    return fmt::format(R"(write tolerance KIND AMOUNT ["PATH"], as in: tolerance launches 10%. KIND is * or one of {})",
                       absl::StrJoin(kCountKinds, ", ", absl::StreamFormatter()));
  }
  file.tolerances.push_back(std::move(tolerance));
  return "";
}

std::string AddLine(std::string_view text, BaselineFile& file) {
  Line line(text);
  const std::string kind = line.Word();
  const bool own = kind.starts_with('#') || kind == "tolerance" || kind == "ignore";
  if (own) file.own_lines.emplace_back(text);
  if (kind.starts_with('#')) return "";
  if (kind == "tolerance") return AddTolerance(line, file);
  if (!own && !IsCountKind(kind) && std::ranges::count(kWordKinds, kind) == 0)
    return "no kind of line is called " + Quote(kind);
  const std::optional<std::string> name = line.Name();
  if (!name) return fmt::format("{} takes a name in double quotes", kind);
  const std::string value(line.rest());
  if (own) {
    file.ignored.push_back(*name);
    return value.empty() ? "" : "ignore takes one name";
  }
  if (value.empty() || (IsCountKind(kind) && schema::ParseInteger(value).value_or(-1) < 0))
    return fmt::format("{} takes {} after the name", kind, IsCountKind(kind) ? "a whole number" : "a value");
  return file.facts.try_emplace({kind, *name}, value).second ? "" : "this name is listed twice";
}

}  // namespace

bool IsCountKind(std::string_view kind) { return std::ranges::count(kCountKinds, kind) > 0; }

std::string FactLine(const std::string& kind, const std::string& name, const std::string& value) {
  std::string line = kind + " ";
  schema::AppendJsonString(line, name);
  return line + " " + value;
}

absl::StatusOr<BaselineFile> BaselineFile::Parse(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  BaselineFile file;
  bool has_version = false;
  int64_t number = 0;
  const std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  for (std::string line : lines) {
    ++number;
    absl::StripAsciiWhitespace(&line);
    if (line.empty()) continue;
    if (!has_version && line.starts_with(kFormat)) {
      has_version = true;
      if (line.substr(kFormat.size()) == kVersion) continue;
      return InputError("unsupported_version", Quote(line) + " is from a later tracegraph", number);
    }
    if (!has_version && !line.starts_with('#')) break;
    if (const std::string problem = AddLine(line, file); !problem.empty())
      return InputError("bad_baseline", fmt::format("line {}: {}", number, problem), number);
  }
  if (has_version) return file;
  return InputError("bad_baseline", fmt::format("not a baseline of check, which starts with {}{}", kFormat, kVersion));
}

std::string BaselineFile::Text() const {
  std::string text = fmt::format("{}{}\n", kFormat, kVersion);
  for (const std::string& line : own_lines) text += line + '\n';
  text += '\n';
  for (const auto& [key, value] : facts) {
    if (!Ignores(key.first, key.second)) text += FactLine(key.first, key.second, value) + '\n';
  }
  return text;
}

bool BaselineFile::Ignores(const std::string& kind, const std::string& name) const {
  return kind != "run" && std::ranges::any_of(ignored, [&name](const std::string& each) { return Covers(each, name); });
}

bool BaselineFile::Tolerates(const std::string& kind, const std::string& name, int64_t was, int64_t is) const {
  return std::ranges::any_of(tolerances, [&](const Tolerance& each) {
    const double allowed = each.percent ? static_cast<double>(was) * each.amount / 100 : each.amount;
    return (each.kind == "*" || each.kind == kind) && (!each.name || Covers(*each.name, name)) &&
           static_cast<double>(std::abs(is - was)) <= allowed;
  });
}

}  // namespace tracegraph
