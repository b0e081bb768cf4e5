// Documents as text for a terminal.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analyzer/evidence/document.h"

namespace tracegraph {

inline constexpr std::string_view kSimulatedStamp = "SIMULATED: these figures come from a simulation, not from a GPU";

// At most 60 lines.
std::string SummaryText(const Json& summary);

std::string QueryText(const Json& query, std::span<const std::string> columns);

std::string WhatIfText(const Json& whatif);

// "message (advice)", safe for a terminal.
std::string GapText(const Json& gap);

}  // namespace tracegraph
