// The sources under html/, which the build embeds.
#pragma once

#include <string_view>

namespace tracegraph {

extern const std::string_view kViewerStyle;
extern const std::string_view kViewerScript;  // All modules as one.
extern const std::string_view kDagreScript;   // Empty in a build without dagre.

}  // namespace tracegraph
