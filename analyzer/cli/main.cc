#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/process/signals.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

std::vector<Command> Commands() {
  return {RunCommand(),    SnapCommand(),   SummaryCommand(), QueryCommand(),  WhatIfCommand(), CompareCommand(),
          AbCommand(),     CheckCommand(),  ReportCommand(),  VerifyCommand(), ViewCommand(),   ExportCommand(),
          DigestCommand(), DoctorCommand(), SchemaCommand(),  McpCommand(),    ServeCommand()};
}

void Declare(CLI::App& app, const Flag& flag, std::vector<std::string>& values) {
  const bool positional = std::isupper(static_cast<unsigned char>(flag.name.front())) != 0;
  const std::string alias = flag.name == "output" ? "-o" : SpellFlag(flag.name);
  std::string names = positional ? flag.name : "--" + flag.name;
  if (!positional && alias != names) names = alias + "," + names;
  if (flag.value.empty()) {
    app.add_flag_callback(names, [&values] { values = {"1"}; }, flag.help);
    return;
  }
  CLI::Option* option = app.add_option(names, flag.help)->type_name(flag.value)->expected(1);
  option->each([&values](const std::string& value) { values.push_back(value); });
  if (flag.repeats) option->take_all();
  if (flag.repeats && positional) {
    option->expected(-1)->allow_extra_args();
    if (flag.name == "COMMAND") app.positionals_at_end();
  }
}

// Finds `--format json` in the raw arguments, so that a parse error can be reported as JSON.
bool AsksForJson(const std::vector<std::string>& words) {
  const auto end = std::ranges::find(words, "--");
  const auto pair = [](const std::string& flag, const std::string& value) {
    return flag == "--format" && value == "json";
  };
  return std::find(words.begin(), end, "--format=json") != end || std::adjacent_find(words.begin(), end, pair) != end;
}

// An error message about the first unparsed argument that looks like a flag, or empty if there is none.
std::string MistypedFlag(const Command& command, const std::vector<std::string>& left_over) {
  const auto word = std::ranges::find_if(
      left_over, [](const std::string& each) { return each.size() > 2 && each.starts_with("--"); });
  if (word == left_over.end()) return "";
  std::vector<std::string> flags;
  for (const Flag& flag : command.flags) flags.insert(flags.end(), {SpellFlag(flag.name), "--" + flag.name});
  const std::string typed = word->substr(0, word->find('='));
  const bool means_a_format = typed == "--json" && std::ranges::count(flags, "--format") > 0;
  return fmt::format("{} has no flag {}{}", command.name, Quote(typed),
                     means_a_format ? R"( (did you mean "--format json"?))" : DidYouMean(typed, flags));
}

absl::StatusOr<int> Dispatch(std::vector<std::string> words, bool& json) {
  CLI::App app("Where did one step's time and memory go?", "tracegraph");
  app.set_version_flag("--version", "tracegraph " TRACEGRAPH_VERSION);
  app.require_subcommand(1);
  const std::vector<Command> commands = Commands();
  std::vector<Args> args(commands.size());
  for (size_t i = 0; i < commands.size(); ++i) {
    CLI::App& sub = *app.add_subcommand(commands[i].name, commands[i].help);
    for (const Flag& flag : commands[i].flags) Declare(sub, flag, args[i].Slot(flag.name));
  }
  if (words.empty()) return UsageError("usage", "no command given\n" + app.help());
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  if (command == commands.end() && !words.front().starts_with('-')) {
    std::vector<std::string> names;
    std::ranges::transform(commands, std::back_inserter(names), &Command::name);
    return UsageError("usage", fmt::format("no command {}{}; tracegraph --help lists them", Quote(words.front()),
                                           DidYouMean(words.front(), names)));
  }

  // What follows "--" belongs to the program, and CLI11 must not see it: it would split words such as "[a,b]".
  std::vector<std::string> program;
  if (const auto dashes = std::ranges::find(words, "--");
      dashes != words.end() && command != commands.end() &&
      std::ranges::count(command->flags, "COMMAND", &Flag::name) > 0) {
    program.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& help) {
    app.exit(help);
    // The footer is printed here because newer releases of CLI11 would reflow it.
    if (command != commands.end()) std::cout << command->footer << '\n';
    return kDone;
  } catch (const CLI::ParseError& error) {
    const std::string flag = command != commands.end() ? MistypedFlag(*command, app.remaining(/*recurse=*/true)) : "";
    return UsageError("usage",
                      fmt::format("{}; see tracegraph {}--help", flag.empty() ? schema::Printable(error.what()) : flag,
                                  command != commands.end() ? command->name + " " : ""));
  }
  if (command == commands.end()) return UsageError("usage", "the command comes first; see tracegraph --help");
  Args& given = args[static_cast<size_t>(command - commands.begin())];
  if (given.Has("COMMAND") && !program.empty()) program.insert(program.begin(), "--");
  std::ranges::move(program, std::back_inserter(given.Slot("COMMAND")));
  json = WantsJson(given);
  TG_RETURN_IF_ERROR(CheckFormat(*command, given));
  return command->run(given);
}

}  // namespace
}  // namespace tracegraph::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): any other exception is a bug, and should abort.
  using namespace tracegraph;
  const std::vector<std::string> words(argv + 1, argv + argc);
  bool json = cli::AsksForJson(words);
  cli::ReserveStandardDescriptors();
  cli::CleanUpOnSignals();
  try {
    const absl::StatusOr<int> status = cli::Dispatch(words, json);
    if (status.ok() && *status < 0) cli::DieOf(-*status);
    return status.ok() ? *status : cli::ReportError(status.status(), json);
  } catch (const std::bad_alloc&) {
    return cli::ReportError(InputError("out_of_memory", "not enough memory for this input"), json);
  }
}
