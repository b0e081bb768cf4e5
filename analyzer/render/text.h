// Results as text for a terminal, and as Markdown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/results/baseline/check.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/small_results.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/whatif.h"

namespace tracegraph {

inline constexpr std::string_view kSimulatedStamp = "SIMULATED: these figures come from a simulation, not from a GPU";

// At most 60 lines.
std::string SummaryText(const Summary& summary);

std::string QueryText(const QueryResult& query);
std::string WhatIfText(const Forecast& forecast);
std::string CompareText(const Comparison& comparison);

// Formatted as a diff of the baseline file.
std::string CheckText(const CheckResult& check);

std::string DoctorText(const DoctorResult& doctor);
std::string VerifyText(const VerifyResult& verify);

// Markdown for a pull request, with text from users escaped.
std::string CompareMarkdown(const Comparison& comparison);
std::string ReportMarkdown(const Report& report);

// What a finding would gain, or else its category.
std::string GainText(const FindingRow& finding);

// The message, ending in the source unless it names that already.
std::string MessageWithSource(const FindingRow& finding);

// Sentences on what a finding's gain assumes, and on what limits its evidence.
std::string BasisText(const FindingRow& finding);

// One finding in full, over several lines.
std::vector<std::string> FindingLines(const FindingRow& finding);

// "message (advice)", safe for a terminal.
std::string GapText(const Gap& gap);

}  // namespace tracegraph
