// Turns a command's own flags into a request to the engine. `serve` takes the same flags as the commands do.
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/engine/engine.h"

namespace tracegraph::cli {

// Without --limit, the request is for `default_limit` rows.
absl::StatusOr<QueryRequest> QueryRequestFrom(const Args& args, size_t default_limit);
absl::StatusOr<WhatIfRequest> WhatIfRequestFrom(const Args& args);

}  // namespace tracegraph::cli
