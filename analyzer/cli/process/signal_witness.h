// Tells a signal that was sent to us alone, which the program has yet to get, from one that it got as well: from the
// terminal, through the process group, or from a scheduler that signals every process. The system does not say which it
// was. So a second child stands beside the program, and reports what reached it.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace tracegraph::cli {

class SignalWitness {
 public:
  // The caller has ForwardedSignals() blocked.
  explicit SignalWitness(const std::vector<std::string>& program);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Whether the same sender has just sent it this signal too. Nothing if there is no witness to ask.
  std::optional<bool> Got(const siginfo_t& signal);

  pid_t pid() const { return pid_; }

 private:
  void Dismiss();

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace tracegraph::cli
