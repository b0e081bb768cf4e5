#include "schema/snap.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "schema/options.h"
#include "schema/system.h"

namespace tracegraph::schema {
namespace {

constexpr int64_t kLargestSnapNumber = int64_t{1} << 60;

// Both messages are one line of numbers. Its line break shows that it was read whole.
std::string LineOfNumbers(std::initializer_list<int64_t> numbers) {
  std::string line;
  for (const int64_t number : numbers) line += std::to_string(number) + " ";
  line.back() = '\n';
  return line;
}

// Numbers after the expected ones are ignored, so that a later release can add some.
bool ReadNumbers(std::string_view line, std::initializer_list<int64_t*> fields) {
  if (!line.ends_with('\n')) return false;
  const std::vector<std::string> words = Split(line.substr(0, line.size() - 1), ' ');
  auto word = words.begin();
  for (int64_t* field : fields) {
    *field = word != words.end() ? ParseInteger(*word++).value_or(-1) : -1;
    if (*field < 0 || *field > kLargestSnapNumber) return false;
  }
  return true;
}

}  // namespace

bool IsLaterCaptureFolder(std::string_view name) {
  const auto numbered = [name](std::string_view prefix) {
    return name.starts_with(prefix) && ParseInteger(name.substr(prefix.size()));
  };
  return name == kStuckFolder || name == kOutOfMemoryFolder ||
         std::ranges::any_of(Names(kSnapFolder, kSlowFolder, kNanFolder), numbered);
}

std::string SnapRequest::FolderName() const {
  constexpr size_t kWidth = 3;
  const std::string digits = std::to_string(number);
  return std::string(kSnapFolder).append(kWidth - std::min(digits.size(), kWidth), '0') + digits;
}

std::string SnapRequest::Text() const { return LineOfNumbers({id, number, steps, duration_ns, first_step}); }

std::optional<SnapRequest> SnapRequest::Parse(std::string_view text) {
  SnapRequest r;
  if (!ReadNumbers(text, {&r.id, &r.number, &r.steps, &r.duration_ns, &r.first_step}) || r.steps == 0)
    return std::nullopt;
  return r;
}

std::string SnapAnswer::Text() const {
  return LineOfNumbers({id, static_cast<int64_t>(state), world_size, step, step_ns});
}

std::optional<SnapAnswer> SnapAnswer::Parse(std::string_view text) {
  SnapAnswer a;
  int64_t state = 0;
  if (!ReadNumbers(text, {&a.id, &state, &a.world_size, &a.step, &a.step_ns}) ||
      state >= std::ssize(kNamesOf<SnapState>))
    return std::nullopt;
  a.state = static_cast<SnapState>(state);
  return a;
}

int64_t SnapPollPeriodNs(int64_t world_size) {
  constexpr int64_t kShortest = 100'000'000;
  constexpr int64_t kRanksAtShortest = 64;
  constexpr int64_t kMostTimesLonger = 20;
  return kShortest * std::clamp<int64_t>(world_size / kRanksAtShortest, 1, kMostTimesLonger);
}

}  // namespace tracegraph::schema
