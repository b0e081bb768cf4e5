#include "analyzer/cli/command.h"

#include "analyzer/base/format.h"

namespace tracegraph::cli {

const std::vector<std::string>& Args::All(std::string_view name) const {
  static const std::vector<std::string> kNone;
  const auto found = values_.find(name);
  return found != values_.end() ? found->second : kNone;
}

std::optional<std::string> Args::Get(std::string_view name) const {
  return Has(name) ? std::optional(All(name).back()) : std::nullopt;
}

absl::StatusOr<std::optional<int64_t>> Args::Number(std::string_view name, int64_t least) const {
  const std::optional<int64_t> number = schema::ParseInteger(Text(name));
  if (!Has(name) || (number && *number >= least)) return number;
  return UsageError(
      "usage", fmt::format("{} takes a whole number from {} up, not {}", SpellFlag(name), least, Quote(Text(name))));
}

schema::OptionSource Args::AsOptions() const {
  return {.get = [this](std::string_view flag) { return Get(flag); }, .spell = SpellFlag};
}

std::string SpellFlag(std::string_view name) {
  if (name == "update") return "--step";
  return name == "updates" ? "--steps" : "--" + std::string(name);
}

}  // namespace tracegraph::cli
