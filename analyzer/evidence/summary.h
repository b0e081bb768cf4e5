// The answer for the chosen updates, in at most 16 KiB of JSON whatever the input.
#pragma once

#include <string>

#include "analyzer/evidence/document.h"
#include "analyzer/link/focus.h"

namespace tracegraph {

// `input` is the input and the selection flags as the user typed them, for the commands that the summary suggests.
Json Summarize(const Focus& focus, const std::string& input);

}  // namespace tracegraph
