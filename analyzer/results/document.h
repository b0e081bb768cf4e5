// Helpers that all results share.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"
#include "analyzer/base/optional.h"

namespace tracegraph {

using enum Unit;

// A member of what a pointer or an optional holds, if it holds anything.
template <typename Holder, typename T, typename Owner>
auto MemberOf(const Holder& holder, T Owner::* member) {
  using Result = decltype(std::optional(std::declval<T>()));  // An optional member is not wrapped again.
  return holder ? Result((*holder).*member) : Result();
}

template <typename Text>
std::optional<Text> NonEmpty(const Text& text) {
  return If(!text.empty(), text);
}

inline std::optional<int64_t> KnownId(int64_t id) { return If(id != kUnknown, id); }

inline std::optional<std::string> PathText(const Paths& paths, PathId path) {
  return path ? std::optional(paths.Text(path)) : std::nullopt;
}

// The first fields of a result about some steps.
struct ChosenSteps {
  int64_t first = 0;
  int64_t count = 0;
};
void Declare(FieldList<ChosenSteps>& f);
ChosenSteps ChosenStepsOf(const Analysis& analysis);

enum class StepMeasure : uint8_t { kHost, kWall };
constexpr auto EnumNames(StepMeasure /*tag*/) { return schema::Names("host", "wall"); }

// Descriptions of fields that several results have.
inline constexpr std::string_view kMeasureMeaning =
    "Whether the times are the host's alone, or include the GPU's work.";
inline constexpr std::string_view kSimulatedMeaning = "The figures come from a simulation, not from a GPU.";
inline constexpr std::string_view kUncertaintyMeaning = "How far apart the bounds on any rank's clock are, at most.";
inline constexpr std::string_view kGapsMeaning = "Evidence that is missing, and how to get it.";

void Declare(FieldList<Gap>& f);

// The gaps with their codes shortened, since a dump may contain arbitrary codes.
std::vector<Gap> ShownGaps(std::vector<Gap> gaps);

// A span's attributes: payloads, shapes and `emit_nvtx` suffixes.
NamedValues AttributeValues(const Trace& trace, const Span& span);

void Declare(FieldList<SourceLine>& f);

}  // namespace tracegraph
