// One seeded training step, written in each format that there is a reader for: nested spans, each with a launch and its
// kernel.
#pragma once

#include <string>

namespace tracegraph::bench {

const std::string& DumpText();
const std::string& ChromeText();
const std::string& CandleText();
const std::string& ReportsText();
const std::string& DigestsText();

// The path of a file, which lasts as long as the process.
const std::string& SqliteExport();

}  // namespace tracegraph::bench
