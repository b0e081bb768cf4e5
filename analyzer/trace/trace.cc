#include "analyzer/trace/trace.h"

#include <algorithm>

namespace tracegraph {

std::vector<int64_t> Run::RankNumbers() const {
  std::vector<int64_t> numbers;
  numbers.reserve(size());
  for (const Trace& trace : traces) numbers.push_back(trace.rank);
  for (const Digest& digest : digests) numbers.push_back(digest.rank);
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace tracegraph
