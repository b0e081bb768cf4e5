// Documents as text for a terminal.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/results/document.h"

namespace tracegraph {

inline constexpr std::string_view kSimulatedStamp = "SIMULATED: these figures come from a simulation, not from a GPU";

// At most 60 lines.
std::string SummaryText(const Json& summary);

std::string QueryText(const Json& query, std::span<const std::string> columns);

std::string WhatIfText(const Json& whatif);

std::string CompareText(const Json& comparison);

// As a diff of the baseline file.
std::string CheckText(const Json& check);

// For a pull request. Users' text stays text.
std::string CompareMarkdown(const Json& comparison);
std::string PacketMarkdown(const Json& packet);

// What a finding would gain, or else its category.
std::string GainText(const Json& finding);

// What its gain assumes, and what limits its evidence, as sentences.
std::string BasisText(const Json& finding);

// One finding in full, over several lines.
std::vector<std::string> FindingLines(const Json& finding);

// "message (advice)", safe for a terminal.
std::string GapText(const Json& gap);

}  // namespace tracegraph
