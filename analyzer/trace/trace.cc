#include "analyzer/trace/trace.h"

#include <algorithm>

#include "schema/range_names.h"

namespace tracegraph {

std::vector<int64_t> Run::RankNumbers() const {
  std::vector<int64_t> numbers;
  numbers.reserve(size());
  for (const Trace& trace : traces) numbers.push_back(trace.rank);
  for (const Digest& digest : digests) numbers.push_back(digest.rank);
  std::ranges::sort(numbers);
  return numbers;
}

std::string_view SizesOf(const Trace& trace, const Span& span) {
  const std::optional<NameId> sizes = AttributeOf<NameId>(trace, span, "sizes");
  return sizes ? trace.names[*sizes] : schema::SplitOperatorText(trace.names[span.name]).sizes;
}

std::string_view DtypesOf(const Trace& trace, const Span& span) {
  return trace.names[AttributeOf<NameId>(trace, span, "dtypes").value_or(NameId())];
}

}  // namespace tracegraph
