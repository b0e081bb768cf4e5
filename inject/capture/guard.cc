#include "inject/capture/guard.h"

#include <atomic>
#include <exception>
#include <string>

#include "inject/capture/message.h"

namespace tracegraph::inject {

void ReportCurrentException() noexcept {
  static std::atomic<bool> reported{false};
  if (reported.exchange(true)) return;
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      Tell(std::string("internal error (") + error.what() + "); the program runs on, but its dump may be incomplete");
    }
  } catch (...) {
    Tell("internal error; the program runs on, but its dump may be incomplete");
  }
}

}  // namespace tracegraph::inject
