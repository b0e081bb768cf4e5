#pragma once

#include <string>

#include "analyzer/results/view/view_data.h"

namespace tracegraph {

// One HTML file that needs nothing else. `input` is the input and its flags, as the user would type them.
std::string ViewerHtml(const ViewData& view, const std::string& input);

// The form of the data in it, for html/results.d.ts.
ValueType ViewerDataType();

}  // namespace tracegraph
