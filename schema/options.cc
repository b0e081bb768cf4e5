#include "schema/options.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "schema/text.h"

namespace tracegraph::schema {
namespace {

constexpr int64_t kDefaultStep = 5;
constexpr int64_t kLargestCount = int64_t{1} << 53;
constexpr int64_t kSmallestMemory = int64_t{1} << 20;

// Reads a non-negative number off the front of `text`.
std::optional<double> TakeNumber(std::string_view& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || !std::isfinite(value) || value < 0) return std::nullopt;
  text = std::string_view(end, text.end());
  return value;
}

std::vector<std::string> SplitAtCommas(std::string_view text) {
  std::vector<std::string> parts(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      parts.emplace_back();
      continue;
    }
    if (text.substr(i).starts_with("\\,") || text.substr(i).starts_with("\\\\")) ++i;
    parts.back() += text[i];
  }
  return parts;
}

class Values {
 public:
  explicit Values(const OptionSource& source) : source_(source) {}

  std::string Text(std::string_view flag) const { return source_.get(flag).value_or(""); }

  bool Switch(std::string_view flag) const {
    const std::string text = Text(flag);
    if (text == "1" || text == "true" || text == "yes" || text == "on") return true;
    if (text.empty() || text == "0" || text == "false" || text == "no" || text == "off") return false;
    Reject(flag, "1 or 0");
  }

  std::optional<int64_t> Count(std::string_view flag) const {
    if (Text(flag).empty()) return std::nullopt;
    const std::optional<int64_t> count = ParseInteger(Text(flag));
    if (!count || *count < 1 || *count > kLargestCount) Reject(flag, "a whole number from 1 up");
    return count;
  }

  std::optional<int64_t> Nanoseconds(std::string_view flag) const {
    const std::string text = Text(flag);
    if (text.empty()) return std::nullopt;
    std::string_view rest = text;
    const std::optional<double> seconds = TakeNumber(rest);
    if (!seconds || *seconds > 1e9 || !(rest.empty() || rest == "s")) Reject(flag, "a number of seconds");
    return std::llround(*seconds * 1e9);
  }

  [[noreturn]] void Reject(std::string_view flag, std::string_view expected) const {
    Fail(flag, "takes " + std::string(expected) + ", not \"" + Printable(Text(flag)) + "\"");
  }

  [[noreturn]] void Fail(std::string_view flag, const std::string& complaint, std::string_view other = {}) const {
    throw std::invalid_argument(source_.spell(flag) + " " + complaint +
                                (other.empty() ? "" : " " + source_.spell(other)));
  }

 private:
  const OptionSource& source_;
};

std::vector<std::pair<int64_t, int64_t>> ParseRanks(const Values& values) {
  std::vector<std::pair<int64_t, int64_t>> ranks;
  const std::string text = values.Text("ranks");
  if (text.empty() || text == "all") return ranks;
  for (const std::string& part : SplitAtCommas(text)) {
    const size_t dash = part.find('-');
    const std::optional<int64_t> low = ParseInteger(part.substr(0, dash));
    const std::optional<int64_t> high = dash == std::string::npos ? low : ParseInteger(part.substr(dash + 1));
    if (!low || !high || *high < *low) values.Reject("ranks", "a list such as 0,4-7");
    ranks.emplace_back(*low, *high);
  }
  return ranks;
}

std::map<std::string, std::string> ParseTags(const Values& values) {
  std::map<std::string, std::string> tags;
  const std::string text = values.Text(kTagsOption);
  if (text.empty()) return tags;
  for (const std::string& pair : SplitAtCommas(text)) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) values.Reject(kTagsOption, "KEY=VALUE");
    tags[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return tags;
}

void ParseLongJobOptions(const Values& values, CaptureOptions& options) {
  options.on_demand = values.Switch("on-demand");
  if (const std::string text = values.Text("on-slow"); !text.empty()) {
    std::string_view rest = text;
    options.slow_factor = TakeNumber(rest);
    if (options.slow_factor <= 1 || options.slow_factor > 1e6 || !(rest.empty() || rest == "x"))
      values.Reject("on-slow", "a factor above 1, such as 3");
    if (options.choice.mode == Mode::kWhole) values.Fail("on-slow", "needs steps, so it cannot go with", "whole");
  }
  if (options.stays_on() && options.finalize)
    values.Fail("finalize", "would prevent later captures, so it cannot go with",
                options.on_demand ? "on-demand" : "on-slow");
  for (const std::string_view flag : {"update", "updates", "duration"}) {
    if (options.on_demand && !values.Text(flag).empty())
      values.Fail(flag, "chooses what to capture, which tracegraph snap does under", "on-demand");
  }
}

int64_t DefaultStep(const CaptureOptions& options) {
  const StepChoice& choice = options.choice;
  if (choice.mode == Mode::kWhole || choice.mode == Mode::kProfilerApi) return 1;
  return std::clamp<int64_t>(options.LatestFirstStep(), 1, kDefaultStep);
}

}  // namespace

std::string VariableOf(std::string_view flag) {
  std::string name = "TRACEGRAPH_";
  for (const char c : flag) name += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return name;
}

std::optional<std::string> GetVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

OptionSource EnvironmentOptions() {
  return {.get = [](std::string_view flag) { return GetVariable(VariableOf(flag)); }, .spell = VariableOf};
}

int64_t CaptureOptions::LatestFirstStep() const {
  return stop_after.value_or(kLargestCount) - choice.steps + 1 - (torch ? 1 : 0);
}

bool CaptureOptions::CapturesRank(int64_t rank) const {
  return ranks.empty() ||
         std::ranges::any_of(ranks, [rank](const auto& run) { return run.first <= rank && rank <= run.second; });
}

StepChoice ParseStepChoice(const OptionSource& source) {
  const Values values(source);
  StepChoice choice;
  for (size_t i = 0; i < kModeOptions; ++i) {
    const OptionSpec& option = kSelectionOptions[i];
    if (option.value.empty() ? !values.Switch(option.flag) : values.Text(option.flag).empty()) continue;
    if (choice.mode != Mode::kAuto) values.Fail(option.flag, "cannot go with", OptionOf(choice.mode).flag);
    choice.mode = static_cast<Mode>(i + 1);
    if (!option.value.empty()) choice.marker = values.Text(option.flag);
  }
  choice.step = values.Count("update");
  choice.steps = values.Count("updates").value_or(1);
  choice.after_ns = values.Nanoseconds("after").value_or(0);
  choice.duration_ns = values.Nanoseconds("duration");
  if (choice.duration_ns == 0) values.Reject("duration", "a number of seconds above 0");
  if (choice.mode != Mode::kWhole) {
    if (choice.duration_ns) values.Fail("duration", "needs", "whole");
  } else if (choice.step.value_or(1) != 1 || choice.steps != 1) {
    values.Fail(choice.steps != 1 ? "updates" : "update", "cannot go with", "whole");
  }
  return choice;
}

CaptureOptions ParseCaptureOptions(const OptionSource& source) {
  const Values values(source);
  CaptureOptions options;
  options.choice = ParseStepChoice(source);
  options.output = values.Text(kOutputOption);
  options.tags = ParseTags(values);
  options.ranks = ParseRanks(values);
  options.stop_after = values.Count("stop-after");
  options.grace_ns = values.Nanoseconds("grace").value_or(options.grace_ns);
  options.device_wait_ns = values.Nanoseconds("device-wait").value_or(options.device_wait_ns);
  options.cupti = values.Text("cupti");
  options.finalize = values.Switch("finalize");
  options.stacks = !values.Switch("no-stacks");
  options.torch = values.Switch("torch");
  options.module = values.Text("module");
  if (!options.torch && !values.Text("module").empty()) values.Fail("module", "needs", "torch");
  options.job = values.Text("job");
  if (const std::string text = values.Text("max-memory"); !text.empty()) {
    options.max_memory_bytes = ParseSize(text).value_or(0);
    if (options.max_memory_bytes < kSmallestMemory) values.Reject("max-memory", "a size from 1M up, such as 256M");
  }
  ParseLongJobOptions(values, options);

  StepChoice& choice = options.choice;
  options.step_is_default = !choice.step;
  if (!choice.step) choice.step = DefaultStep(options);
  if (options.stop_after && *options.stop_after < options.last_step()) {
    values.Fail(
        "stop-after",
        "would end the program before step " + std::to_string(options.last_step()) + " is captured; raise it, or lower",
        choice.steps > 1 ? "updates" : "update");
  }
  if (options.stop_after && choice.mode == Mode::kWhole) {
    if (!choice.duration_ns) values.Fail("stop-after", "would never come: the whole run needs", "duration");
    options.stop_after = 1;
  }
  // These modes count steps in CUPTI's callbacks, which detaching would end.
  if (options.finalize && (choice.mode == Mode::kBetweenKernel || choice.mode == Mode::kProfilerApi)) {
    values.Fail("finalize", "cannot go with", OptionOf(choice.mode).flag);
  }
  return options;
}

std::optional<int64_t> ParseSize(std::string_view text) {
  const std::optional<double> number = TakeNumber(text);
  if (!number) return std::nullopt;
  double bytes = *number;
  if (const size_t unit = text.empty() ? std::string_view::npos : std::string_view("KkMmGgTt").find(text[0]);
      unit != std::string_view::npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>((unit / 2) + 1));
    text.remove_prefix(text.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!(text.empty() || text == "B") || bytes > static_cast<double>(kLargestCount)) return std::nullopt;
  return static_cast<int64_t>(bytes);
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string JoinTags(const std::vector<std::string>& pairs) {
  std::string out;
  for (const std::string& pair : pairs) {
    if (!out.empty()) out += ',';
    for (const char c : pair) {
      if (c == ',' || c == '\\') out += '\\';
      out += c;
    }
  }
  return out;
}

std::string SelectionFlags(Mode mode, std::string_view marker) {
  if (mode == Mode::kAuto) return "";
  const OptionSpec& option = OptionOf(mode);
  return "--" + std::string(option.flag) + (option.value.empty() ? "" : " " + ShellQuote(marker));
}

}  // namespace tracegraph::schema
