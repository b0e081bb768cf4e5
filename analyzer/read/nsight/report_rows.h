// Turns the cells of one line into a row.
#pragma once

#include <optional>

#include "analyzer/read/nsight/reports.h"

namespace tracegraph::nsight {

// Nullopt if a cell that the report needs is missing or impossible. Records any loss of precision in `reports`.
std::optional<Row> ParseRow(const Header& header, const Cells& cells, Reports& reports);

}  // namespace tracegraph::nsight
