// A command is its flags and one function. main.cc lists the commands, and is the only file that knows the argument
// parser.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "schema/options.h"

namespace tracegraph::cli {

enum ExitStatus : uint8_t { kDone = 0, kGateFailed = 1, kWrongUsage = 2, kUnusableInput = 3 };

// A command returns this to make the process die of `signal` after it has cleaned up.
constexpr int EndBy(int signal) { return -signal; }

struct Flag {
  Flag(const schema::OptionSpec& spec)
      : name(spec.flag), value(spec.value), help(spec.help) {}  // NOLINT(google-explicit-constructor)
  Flag(std::string_view flag, std::string_view value_name, std::string_view text, bool many = false)
      : name(flag), value(value_name), help(text), repeats(many) {}

  std::string name;   // Without dashes. A name in capitals is a positional argument.
  std::string value;  // Empty for a switch.
  std::string help;
  bool repeats = false;
};

// How messages write the flag with this name. `update` and `updates` are better known by their aliases.
std::string SpellFlag(std::string_view name);

class Args {
 public:
  std::vector<std::string>& Slot(const std::string& name) { return values_[name]; }

  const std::vector<std::string>& All(std::string_view name) const;
  std::optional<std::string> Get(std::string_view name) const;
  std::string Text(std::string_view name) const { return Get(name).value_or(""); }
  bool Has(std::string_view name) const { return !All(name).empty(); }

  // The flag's value as an integer of at least `least`, or nullopt if the flag is absent.
  absl::StatusOr<std::optional<int64_t>> Number(std::string_view name, int64_t least) const;

  // For the parser of selection and capture options.
  schema::OptionSource AsOptions() const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

struct Command {
  std::string name;
  std::string help;
  std::string footer;  // Ends in an example.
  std::vector<Flag> flags;
  std::function<absl::StatusOr<int>(const Args&)> run;

  Command& With(std::span<const Flag> more) {
    flags.insert(flags.end(), more.begin(), more.end());
    return *this;
  }
};

Command RunCommand();
Command SnapCommand();
Command SummaryCommand();
Command QueryCommand();
Command WhatIfCommand();
Command CompareCommand();
Command AbCommand();
Command CheckCommand();
Command ReportCommand();
Command VerifyCommand();
Command ExportCommand();
Command ViewCommand();
Command DigestCommand();
Command DoctorCommand();
Command SchemaCommand();
Command McpCommand();
Command ServeCommand();

}  // namespace tracegraph::cli
