// Outputs are built as JSON documents, which render/ prints in any form. Fields keep the order they were added in.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/link/selection.h"
#include "analyzer/trace/trace.h"
#include "schema/enum_names.h"

namespace tracegraph {

using Json = nlohmann::ordered_json;

// Unknown is null, never zero.
template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
Json If(bool known, const T& value) {
  return known ? Json(value) : Json();
}

inline Json IdOrNull(int64_t id) { return If(id != kUnknown, id); }
inline Json PathOrNull(const Paths& paths, PathId path) { return path ? Json(paths.Text(path)) : Json(); }

template <typename Enum>
Json Word(Enum value) {
  return schema::NameOf(value);
}

// Starts a document of the schema "tracegraph/NAME/1".
inline Json NewDocument(std::string_view name) { return {{"schema", "tracegraph/" + std::string(name) + "/1"}}; }

bool IsSimulated(const Selection& selection);

// Whether it is known which span launched what. That takes both device work and the calls.
bool HasAttribution(const Selection& selection);

// Payloads, shapes and `emit_nvtx` suffixes.
Json AttributesJson(const Trace& trace, const Span& span);

Json GapsJson(const std::vector<Gap>& gaps);

// Two levels are indented, and what is deeper stays on one line: a row a line, for people and for grep.
std::string ToJsonText(const Json& document);

}  // namespace tracegraph
