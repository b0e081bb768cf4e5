#include "analyzer/results/document.h"

#include <algorithm>

#include "analyzer/base/format.h"
#include "schema/range_names.h"

namespace tracegraph {

void Declare(FieldList<ChosenSteps>& f) {
  f.Add("update", &ChosenSteps::first, "The number of the first step that was analysed.");
  f.Add("update_count", &ChosenSteps::count, "How many steps were analysed. Counts and times are summed over them.");
}

ChosenSteps ChosenStepsOf(const Analysis& analysis) { return {analysis.lead().first, analysis.lead().count}; }

void Declare(FieldList<Gap>& f) {
  f.Add("code", &Gap::code, "A stable name for what is missing. The manual lists them.");
  f.Add("message", &Gap::message, "What is missing, in words.");
  f.Add("advice", &Gap::advice, "How to get it. It may be empty.");
  f.Add("count", &Gap::count, "How many things are missing or unusable, where they can be counted.");
}

std::vector<Gap> ShownGaps(std::vector<Gap> gaps) {
  constexpr size_t kLongestCode = 64;
  for (Gap& gap : gaps) gap.code = Shorten(gap.code, kLongestCode);
  return gaps;
}

void Declare(FieldList<SourceLine>& f) {
  f.Add("file", &SourceLine::file, "The source file, as the trace names it. Without debug information, the binary.");
  f.Add("line", &SourceLine::line, "The line. PyTorch's profiler gives the first line of the function.");
  f.Add("function", &SourceLine::function, "The function.");
}

NamedValues AttributeValues(const Trace& trace, const Span& span) {
  NamedValues values;
  const schema::OperatorText parts = schema::SplitOperatorText(trace.names[span.name]);
  for (const auto& [key, text] : {std::pair("seq", parts.seq),
                                  {"op_id", parts.op_id},
                                  {"sizes", parts.sizes},
                                  {"input_op_ids", parts.input_op_ids}}) {
    if (!text.empty()) values.push_back({key, ToValue(text)});
  }
  for (const Attribute& attribute : trace.AttributesOf(span.attributes)) {
    Value& value = values.emplace_back(NamedValue{std::string(trace.names[attribute.key])}).value;
    if (const auto* integer = std::get_if<int64_t>(&attribute.value)) value = Value(*integer);
    if (const auto* real = std::get_if<double>(&attribute.value)) value = Value(*real);
    if (const auto* text = std::get_if<NameId>(&attribute.value)) value = ToValue(trace.names[*text]);
  }
  return values;
}

}  // namespace tracegraph
