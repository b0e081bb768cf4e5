// The opening of a summary, which its text and its Markdown share.
#pragma once

#include <string>
#include <vector>

#include "analyzer/results/document.h"

namespace tracegraph {

// "update 5 of 40: 154 ms, GPU busy 4%"
std::string Headline(const Json& summary);

// How the step was chosen, how it compares with the others, and what it holds.
std::vector<std::string> Context(const Json& summary);

}  // namespace tracegraph
