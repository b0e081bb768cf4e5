#include "analyzer/link/counters.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "schema/range_names.h"

namespace tracegraph {
namespace {

constexpr size_t kShortestAddress = 4;  // In hex digits. A shorter number is a flag or a mask, and is kept.

void DropAddresses(std::string& name) {
  for (size_t at = name.find("0x"); at != std::string::npos; at = name.find("0x", at)) {
    const size_t end = std::min(name.find_first_not_of("0123456789abcdefABCDEF", at + 2), name.size());
    if (end - at - 2 < kShortestAddress || (at > 0 && absl::ascii_isalnum(name[at - 1]))) {
      at = end;
      continue;
    }
    const std::string_view before = std::string_view(name).substr(0, at);
    if (before.ends_with(" at ")) {
      at -= 4;
    } else if (before.ends_with('@') || before.ends_with(' ') || before.ends_with('_')) {
      at -= 1;
    }
    name.erase(at, end - at);
  }
}

// Names that differ only in their numbers.
struct NameFamily {
  std::map<NameId, std::string> names;
  std::map<size_t, std::set<NameId>> by_step;
};

std::vector<std::string_view> NumbersIn(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<std::string_view> numbers;
  for (size_t at = 0; (at = name.find_first_of(kDigits, at)) != std::string_view::npos; at += numbers.back().size())
    numbers.push_back(name.substr(at, name.find_first_not_of(kDigits, at) - at));
  return numbers;
}

// A counter has many more values in the run than in any one step.
std::vector<bool> WhichAreCounters(const NameFamily& family) {
  std::map<NameId, std::vector<std::string_view>> numbers;
  for (const auto& [id, name] : family.names) numbers[id] = NumbersIn(name);
  std::vector<bool> counters;
  for (size_t place = 0; place < numbers.begin()->second.size(); ++place) {
    std::set<std::string_view> in_the_run;
    size_t most_in_a_step = 0;
    for (const auto& [step, ids] : family.by_step) {
      std::set<std::string_view> in_the_step;
      for (const NameId id : ids) in_the_step.insert(numbers[id][place]);
      most_in_a_step = std::max(most_in_a_step, in_the_step.size());
      in_the_run.merge(in_the_step);
    }
    counters.push_back(in_the_run.size() >= 2 * most_in_a_step && in_the_run.size() > 1);
  }
  return counters;
}

std::string WithoutCounters(std::string_view name, const std::vector<bool>& counters) {
  const bool drops_last = counters.back() && schema::StripCounter(name) != name;
  const std::vector<std::string_view> numbers = NumbersIn(name);
  const std::string_view kept = drops_last ? schema::StripCounter(name) : name;
  std::string plain(kept);
  for (size_t place = numbers.size(); place-- > 0;) {
    const auto at = static_cast<size_t>(numbers[place].data() - name.data());
    if (counters[place] && at < kept.size()) plain.replace(at, numbers[place].size(), "#");
  }
  return plain;
}

}  // namespace

std::string PlainSpanName(std::string_view text) {
  std::string name(schema::SplitOperatorText(text).name);
  DropAddresses(name);
  return name;
}

absl::flat_hash_map<NameId, std::string> NamesWithoutCounters(const Trace& trace, const StepList& list) {
  std::vector<Interval> steps;
  for (const Step& step : list.steps) {
    if (step.window) steps.push_back(step.owns);
  }
  if (steps.size() < 2) return {};
  std::map<std::pair<std::string, size_t>, NameFamily> families;  // By pattern, and by how many of its '#' are numbers.
  Column<Name, std::optional<NameFamily*>> family_of(trace.names.size());
  for (const Span& span : trace.spans) {
    // A framework's numbers tell its operators, compiled graphs and buckets apart.
    if (span.library) continue;
    std::optional<NameFamily*>& family = family_of[span.name];
    if (!family) {
      std::string name = PlainSpanName(trace.names[span.name]);
      const size_t numbers =
          schema::IsLibraryRange(trace.names[span.domain], trace.names[span.name]) ? 0 : NumbersIn(name).size();
      family = numbers > 0 ? &families[{schema::PatternOf(name), numbers}] : nullptr;
      if (numbers > 0) (*family)->names[span.name] = std::move(name);
    }
    if (*family == nullptr) continue;
    const auto after = std::ranges::upper_bound(steps, span.time.start, {}, &Interval::start);
    if (after != steps.begin() && after[-1].Contains(span.time.start))
      (*family)->by_step[static_cast<size_t>(after - steps.begin())].insert(span.name);
  }
  absl::flat_hash_map<NameId, std::string> plain;
  for (const auto& [pattern, family] : families) {
    if (family.names.size() < 2) continue;
    const std::vector<bool> counters = WhichAreCounters(family);
    if (std::ranges::count(counters, true) == 0) continue;
    for (const auto& [id, name] : family.names) plain[id] = WithoutCounters(name, counters);
  }
  return plain;
}

}  // namespace tracegraph
