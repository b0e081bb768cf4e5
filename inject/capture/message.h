// Messages to the user from inside their process.
#pragma once

#include <string_view>

namespace tracegraph::inject {

// Writes "tracegraph: TEXT" to standard error in one piece. Never throws or raises SIGPIPE. If the program has no
// standard error, or has put another file in its place, the message is left for `tracegraph run` to print.
void Tell(std::string_view text) noexcept;

}  // namespace tracegraph::inject
