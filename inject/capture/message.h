// Messages to the user from inside their process.
#pragma once

#include <string_view>

namespace tracegraph::inject {

// Writes "tracegraph: TEXT" to standard error in one piece. Takes no lock, and never throws or raises SIGPIPE.
void Tell(std::string_view text) noexcept;

}  // namespace tracegraph::inject
