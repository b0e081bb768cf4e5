// How this process ends on a signal, and which signals it passes on to a program.
#pragma once

#include <csignal>

namespace tracegraph::cli {

// Every signal that can be caught, except SIGCHLD and the job control signals, which must stop and continue tracegraph
// too.
sigset_t ForwardedSignals();

// Whether `signal` asks the whole command to end, as Ctrl-C does, and was not inherited as ignored.
bool IsInterrupt(int signal);

// From here on, a signal that ends this process removes its temporary files first.
void CleanUpOnSignals();

// Ends this process by `signal`, without a core dump. A shell only breaks out of a loop if the command died of the
// signal.
[[noreturn]] void DieOf(int signal);

}  // namespace tracegraph::cli
