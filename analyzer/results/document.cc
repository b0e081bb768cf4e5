#include "analyzer/results/document.h"

#include <algorithm>

#include "analyzer/base/format.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

constexpr size_t kIndentedLevels = 2;

std::string Compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void Append(std::string& out, const Json& value, size_t level) {  // NOLINT(misc-no-recursion): two levels.
  if (level == kIndentedLevels || !value.is_structured() || value.empty()) {
    out += Compact(value);
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (const auto& [key, item] : value.items()) {
    out += '\n' + std::string(2 * (level + 1), ' ');
    if (value.is_object()) out += Compact(key) + ": ";
    Append(out, item, level + 1);
    out += ',';
  }
  out.back() = '\n';
  out += std::string(2 * level, ' ') + (value.is_array() ? ']' : '}');
}

}  // namespace

bool IsSimulated(const Selection& selection) {
  return std::ranges::any_of(selection.scopes, [](const Scope& scope) { return scope.trace().provenance.simulated; });
}

bool HasAttribution(const Selection& selection) {
  return std::ranges::any_of(selection.scopes, [](const Scope& scope) {
    const Trace& trace = scope.trace();
    return trace.device_tracing && !trace.digest && (trace.ops.empty() || !trace.calls.empty());
  });
}

Json AttributesJson(const Trace& trace, const Span& span) {
  Json attributes = Json::object();
  const schema::OperatorText parts = schema::SplitOperatorText(trace.names[span.name]);
  for (const auto& [key, text] : {std::pair("seq", parts.seq),
                                  {"op_id", parts.op_id},
                                  {"sizes", parts.sizes},
                                  {"input_op_ids", parts.input_op_ids}}) {
    if (!text.empty()) attributes[key] = text;
  }
  for (const Attribute& attribute : trace.AttributesOf(span.attributes)) {
    Json& value = attributes[std::string(trace.names[attribute.key])];
    if (const auto* integer = std::get_if<int64_t>(&attribute.value)) value = *integer;
    if (const auto* real = std::get_if<double>(&attribute.value)) value = *real;
    if (const auto* text = std::get_if<NameId>(&attribute.value)) value = trace.names[*text];
  }
  return attributes;
}

Json GapsJson(const std::vector<Gap>& gaps) {
  Json list = Json::array();
  for (const Gap& gap : gaps) {
    list.push_back({{"code", Shorten(gap.code, 64)},
                    {"message", gap.message},
                    {"advice", gap.advice},
                    {"count", OrNull(gap.count)}});
  }
  return list;
}

std::string ToJsonText(const Json& document) {
  std::string out;
  Append(out, document, 0);
  return out + '\n';
}

}  // namespace tracegraph
