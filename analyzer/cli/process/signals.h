// How this process ends on a signal, and which signals it passes on to a program.
#pragma once

#include <csignal>

namespace tracegraph::cli {

// Every signal that can be caught, except SIGCHLD and those of job control, which must stop and continue us too.
sigset_t ForwardedSignals();

// Whether it asks for the whole command to end, as Ctrl-C does, and we were not started with it ignored.
bool IsInterrupt(int signal);

// From here on, a signal that ends this process removes its temporary files first.
void CleanUpOnSignals();

// Ends this process by `signal`, without a core dump. A shell stops its loop only for a command that ended so.
[[noreturn]] void DieOf(int signal);

}  // namespace tracegraph::cli
