// A query's rows as CSV, by RFC 4180.
#pragma once

#include <ostream>

#include "analyzer/results/queries/table.h"

namespace tracegraph {

// An unknown value is an empty cell. A text that a spreadsheet would run as a formula gets an apostrophe before it.
void WriteCsv(const Page& page, std::ostream& out);

}  // namespace tracegraph
