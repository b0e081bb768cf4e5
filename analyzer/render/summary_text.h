// The opening of a summary, which its text and its Markdown share.
#pragma once

#include <string>
#include <vector>

#include "analyzer/results/summary.h"

namespace tracegraph {

// "step 5", or "steps 5 to 7"
std::string StepsText(const ChosenSteps& steps);

// "step 5 of 40: 154 ms, GPU busy 4%"
std::string Headline(const Summary& summary);

// How the step was chosen, how it compares with the others, and what it holds.
std::vector<std::string> Context(const Summary& summary);

}  // namespace tracegraph
