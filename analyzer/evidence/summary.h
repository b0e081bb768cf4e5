// The answer for the chosen updates, of bounded size whatever the input.
#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// At most 16 KiB of JSON.
Json Summarize(const Inquiry& inquiry);

// The summary with longer lists and more of them, in at most 256 KiB. `comparison` is null, or itself bounded.
Json BuildPacket(const Inquiry& inquiry, const Json& comparison = Json());

}  // namespace tracegraph
