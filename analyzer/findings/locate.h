// Gives a finding its place in the user's code.
#pragma once

#include "analyzer/findings/finding.h"

namespace tracegraph {

// The source is the line that owns most of the time that the fix removes. If that is host time in the line itself, the
// message says so, and the suggested query lists such lines.
void Locate(const Analysis& analysis, Finding& finding);

// The line that owns most of a path's own time on the critical path.
std::optional<SourceLine> SourceOfOwnTime(const Analysis& analysis, PathId path);

// ", sleeping", to follow a source line. Empty for a thread that runs.
std::string_view WordsForState(schema::ThreadState state);
const char* AdviceForState(schema::ThreadState state);

}  // namespace tracegraph
