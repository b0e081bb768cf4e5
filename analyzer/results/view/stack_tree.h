// The call stacks of the chosen steps as one tree, for a flame graph.
#pragma once

#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"

namespace tracegraph {

struct StackColumns {
  std::vector<int64_t> parent = {-1};
  std::vector<std::string> name = {""};
  std::vector<Nanos> host = {0};
  std::vector<Nanos> device = {0};
};
void Declare(FieldList<StackColumns>& f);

// Of the first rank that has stacks. Frames too small to draw are left out.
StackColumns StackTreeOf(const Analysis& analysis);

}  // namespace tracegraph
