#pragma once

#include <string>

#include "analyzer/results/view/view_data.h"

namespace tracegraph {

// A self-contained HTML file. `input` is the input and its flags, as the user would type them.
std::string ViewerHtml(const ViewData& view, const std::string& input);

// The type of the data embedded in the viewer, for html/results.d.ts.
ValueType PageDataType();
ValueType WholeRunType();

}  // namespace tracegraph
