#include "inject/capture/message.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>
#include <string>

#include "inject/capture/descriptors.h"
#include "inject/capture/launcher_link.h"
#include "schema/job.h"

namespace tracegraph::inject {
namespace {

// Bypasses stdio, whose lock the program may hold.
class StandardErrorSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);

    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
      const timespec no_wait{};
      sigtimedwait(&pipe_signal, nullptr, &no_wait);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void flush_() override {}
};

}  // namespace

void Tell(std::string_view text) noexcept {
  try {
    if (!HasStandardError()) {
      LeaveNote(schema::kMessageNote, std::string(text) + '\0');
      return;
    }
    // A logger for each message: there are few, and nothing is left to inherit over fork or to destroy at exit.
    spdlog::logger logger("tracegraph", std::make_shared<StandardErrorSink>());
    logger.set_pattern("%n: %v");
    logger.log(spdlog::level::warn, spdlog::string_view_t(text.data(), text.size()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it.
  }
}

}  // namespace tracegraph::inject
