// Turns a trace as read into one that can be analysed: healthy, sorted, nested and attributed.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/trace/limits.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

struct LinkOptions {
  bool salvage = false;
  Limits limits;
};

absl::Status Link(Trace& trace, const LinkOptions& options);

}  // namespace tracegraph
