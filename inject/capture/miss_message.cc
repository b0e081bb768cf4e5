#include "inject/capture/miss_message.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "schema/text.h"

namespace tracegraph::inject {
namespace {

using schema::Mode;

constexpr size_t kMostListed = 8;
constexpr int64_t kUsualStep = 5;

std::string Seconds(int64_t ns) {
  std::array<char, 32> text{};
  const int decimals = ns < 1'000'000'000 ? 3 : 1;
  const double seconds = static_cast<double>(ns) / 1e9;
  return std::string(text.data(),
                     std::to_chars(text.begin(), text.end(), seconds, std::chars_format::fixed, decimals).ptr) +
         " s";
}

std::string Quoted(const std::string& text) { return '"' + schema::Printable(text) + '"'; }

// The selection flags to suggest. Includes --step if the default step would not be reached, or would be the last,
// which has no end.
std::string Flags(Mode mode, const std::string& marker, int64_t count, bool name_the_step) {
  std::string flags = schema::Printable(schema::SelectionFlags(mode, marker));
  const int64_t last_whole = std::max<int64_t>(1, schema::IsChained(mode) ? count - 1 : count);
  if (name_the_step || last_whole < kUsualStep) {
    flags += (flags.empty() ? "--step " : " --step ") + std::to_string(std::min(last_whole, kUsualStep));
  }
  return flags;
}

std::string NothingMatched(const schema::StepChoice& choice) {
  switch (choice.mode) {
    case Mode::kAuto:
      return "no range named like a step (step, iteration, batch, ...)";
    case Mode::kRange:
    case Mode::kBetween:
      return "no range named " + Quoted(choice.marker);
    case Mode::kBetweenKernel:
      return "no launch of a kernel with " + Quoted(choice.marker) + " in its name";
    case Mode::kProfilerApi:
      return "no call of cudaProfilerStart";
    case Mode::kWhole:
      break;
  }
  return "nothing to record";
}

std::string List(const std::vector<Census::Row>& rows) {
  std::string list;
  for (size_t i = 0; i < std::min(rows.size(), kMostListed); ++i) {
    list += (i == 0 ? "" : ", ") + schema::Printable(rows[i].name) + " (" + std::to_string(rows[i].count) + ")";
  }
  if (rows.size() > kMostListed) list += ", and " + std::to_string(rows.size() - kMostListed) + " more";
  return list;
}

// Adds what was seen to `message`, and returns the flags to try.
std::string SuggestFromCensus(Mode mode, const std::vector<Census::Row>& seen, std::string& message) {
  const bool kernels = mode == Mode::kBetweenKernel;
  std::vector<Census::Row> repeating = seen;
  std::erase_if(repeating, [](const Census::Row& row) { return row.count < 2; });
  if (repeating.empty()) {
    if (!seen.empty()) message += std::string("\n  ") + (kernels ? "kernels" : "ranges") + " seen: " + List(seen);
    if (seen.empty() && schema::UsesRanges(mode)) {
      message +=
          "\n  no NVTX range arrived; without ranges, select by --between-kernel TEXT, --profiler-api or --whole";
    }
    return "--whole";
  }
  // A kernel that runs once per step is among the least frequent that repeat.
  if (kernels) std::ranges::stable_sort(repeating, {}, &Census::Row::count);
  message += std::string("\n  ") + (kernels ? "kernels" : "ranges") + " that repeat: " + List(repeating);
  const Census::Row& best = repeating.front();
  if (best.library && !kernels) return "--whole";
  return Flags(kernels ? mode : Mode::kBetween, best.name, best.count, /*name_the_step=*/false);
}

}  // namespace

std::string MissMessage(const schema::CaptureOptions& options, const Miss& miss) {
  const schema::StepChoice& choice = options.choice;
  const std::string elapsed = Seconds(miss.elapsed_ns);
  std::string message;
  std::string flags;
  if (miss.steps_seen > 0) {
    message = "step " + std::to_string(options.first_step()) + " never came: " + std::to_string(miss.steps_seen) +
              (miss.marker.empty() ? "" : " of " + Quoted(miss.marker)) + " began in " + elapsed;
    if (miss.marker_open) message += "\n  the last never ended; is a push missing its pop?";
    flags = Flags(choice.mode, choice.marker, miss.steps_seen, /*name_the_step=*/true);
    if (options.torch) flags = "--torch " + flags;
  } else if (miss.markers_before_after || miss.elapsed_ns < choice.after_ns) {
    message = "no step began after " + Seconds(choice.after_ns) + "; the program ran for " + elapsed;
    flags = schema::Printable(schema::SelectionFlags(choice.mode, choice.marker));
  } else {
    message = NothingMatched(choice) + " in " + elapsed;
    flags = SuggestFromCensus(choice.mode, miss.seen, message);
  }
  for (const Problem& problem : miss.problems) message += "\n  " + problem.text;
  return message + "\n  try: tracegraph run" + (flags.empty() ? "" : " " + flags);
}

}  // namespace tracegraph::inject
