#pragma once

#include "analyzer/results/schemas/json_schema.h"

namespace tracegraph {

// The form of a line of a dump.
DocumentType DumpType();

}  // namespace tracegraph
