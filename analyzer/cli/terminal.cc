#include "analyzer/cli/terminal.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <system_error>
#include <thread>

#include "analyzer/base/format.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kWipeLine = "\r\x1B[K";

bool IsTerminal(int descriptor) { return isatty(descriptor) != 0 && schema::GetVariable("TERM") != "dumb"; }

// The terminal's width. The progress line must fit, since a line that wraps cannot be erased.
size_t Columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class ProgressLine {
 public:
  std::atomic<int64_t>& Show(std::string stage, int64_t total) {
    const std::scoped_lock lock(mutex_);
    stage_ = std::move(stage);
    total_ = total;
    done_ = 0;
    try {
      if (!painter_.joinable() && IsTerminal(STDERR_FILENO))
        painter_ = std::jthread([this](const std::stop_token& stop) { Paint(stop); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the work goes on without a progress line.
    }
    return done_;
  }

  void End() { painter_ = {}; }

 private:
  void Paint(const std::stop_token& stop) {
    // Signals must go to the thread that waits for the child process.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    const auto start = std::chrono::steady_clock::now();
    std::unique_lock lock(mutex_);
    bool painted = false;
    while (!stopping_.wait_for(lock, stop, painted ? 200ms : 1000ms, [&stop] { return stop.stop_requested(); })) {
      const int64_t done = std::min(done_.load(), total_);
      // No percentage is shown below 1%, since SQLite reads its file without advancing the counter.
      const std::string share =
          done >= std::max<int64_t>(total_ / 100, 1) ? fmt::format("{}%, ", 100 * done / total_) : "";
      const std::string line =
          fmt::format("tracegraph: {} ({}{} s)", stage_, share, (std::chrono::steady_clock::now() - start) / 1s);
      std::fputs((kWipeLine + Shorten(line, std::max<size_t>(Columns(), 10) - 1)).c_str(), stderr);
      painted = true;
    }
    if (painted) std::fputs(kWipeLine, stderr);
  }

  std::mutex mutex_;
  std::condition_variable_any stopping_;
  std::string stage_;
  int64_t total_ = 0;
  std::atomic<int64_t> done_ = 0;
  std::jthread painter_;  // Declared last, so that the thread is joined before the other members are destroyed.
};

ProgressLine& TheLine() {
  static ProgressLine line;
  return line;
}

}  // namespace

std::string Styled(std::string text, Style style, int descriptor) {
  if (text.empty() || !IsTerminal(descriptor) || schema::GetVariable("NO_COLOR")) return text;
  text.insert(std::min(text.find('\n'), text.size()), "\x1B[0m");
  return (style == Style::kBold ? "\x1B[1m" : "\x1B[1;31m") + text;
}

std::atomic<int64_t>& ShowProgress(std::string stage, int64_t total) { return TheLine().Show(std::move(stage), total); }

void EndProgress() { TheLine().End(); }

}  // namespace tracegraph::cli
