// Tells whether a signal went only to tracegraph, and so must be forwarded, or to the program as well: from the
// terminal, through the process group, or from a scheduler that signals every process. The kernel does not say which,
// so a second child runs beside the program and reports the signals that reach it.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace tracegraph::cli {

class SignalWitness {
 public:
  // The caller must have ForwardedSignals() blocked.
  explicit SignalWitness(const std::vector<std::string>& program);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Whether the witness has just got the same signal from the same sender. Nullopt if there is no witness.
  std::optional<bool> Got(const siginfo_t& signal);

  pid_t pid() const { return pid_; }

 private:
  void Dismiss();

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace tracegraph::cli
