// Plays a script (see tests/support/script.py): ranges through real NVTX calls, on the threads that the script names,
// and everything else through the stand-in CUPTI.
//
// After an `at` line the process's clocks stand at the script's time, so that a capture has exactly the times of a
// recording. After `resume`, and at the end of the script, they run again.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "tests/clients/await_dump.h"
#include "tests/standin/driver.h"
#include "tests/standin/line.h"

namespace {

using standin::Line;

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kEpoch = 1'700'000'000 * kSecond;

std::atomic<int64_t> frozen_at{0};
std::atomic<int64_t> running_offset{0};  // From the monotonic clock, once the script's clock has been resumed.
std::atomic<int64_t> realtime_step{0};

int64_t SystemClock(clockid_t id) {
  timespec now{};
  syscall(SYS_clock_gettime, id, &now);
  return (now.tv_sec * kSecond) + now.tv_nsec;
}

void Resume(int64_t from) {
  running_offset = from - SystemClock(CLOCK_MONOTONIC);
  frozen_at = 0;
}

// Until the dump is written and the library's threads have ended, which they do once tracing is off.
void AwaitIdle() {
  const auto is_the_librarys = [](const std::filesystem::directory_entry& task) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    return name == "tracegraph";
  };
  AwaitDump();
  while (std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/task"), is_the_librarys))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

class Player {
 public:
  explicit Player(const char* path) {
    std::ifstream script(path);
    for (std::string text; std::getline(script, text);) lines_.push_back(text);
  }

  void Play() {
    std::set<int64_t> numbers;
    for (const std::string& text : lines_) {
      if (text.starts_with("thread\t")) numbers.insert(Line(text).Number("id"));
    }
    numbers.erase(0);
    std::vector<std::thread> threads;
    threads.reserve(numbers.size());
    for (const int64_t number : numbers) threads.emplace_back([this, number] { TakeTurns(number); });
    TakeTurns(0);
    for (std::thread& thread : threads) thread.join();
    if (frozen_at != 0) Resume(frozen_at);
  }

 private:
  // Only the thread whose turn it is touches the player's state.
  void TakeTurns(int64_t number) {
    for (;;) {
      {
        std::unique_lock lock(mutex_);
        turn_changed_.wait(lock, [&] { return turn_ == number || turn_ < 0; });
        if (turn_ < 0) return;
      }
      int64_t next_turn = number;
      while (next_turn == number) {
        const Line line(next_ < lines_.size() ? lines_[next_++] : "thread\tid=-1");
        if (line.verb() == "thread") {
          next_turn = line.Number("id");
        } else if (!PlayRange(line) && !PlayProcess(line)) {
          standin::Submit(lines_[next_ - 1]);
        }
      }
      const std::scoped_lock lock(mutex_);
      turn_ = next_turn;
      turn_changed_.notify_all();
    }
  }

  bool PlayRange(const Line& line) {
    const std::string& verb = line.verb();
    const std::string name = line.Text("name");
    nvtxEventAttributes_t attributes{
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name.c_str();
    nvtxDomainHandle_t domain = line.Has("domain") ? nvtxDomainCreateA(line.Text("domain").c_str()) : nullptr;
    if (verb == "push") {
      nvtxDomainRangePushEx(domain, &attributes);
    } else if (verb == "pop") {
      nvtxDomainRangePop(domain);
    } else if (verb == "start") {
      started_[line.Number("id")] = nvtxDomainRangeStartEx(domain, &attributes);
    } else if (verb == "end") {
      nvtxDomainRangeEnd(domain, started_[line.Number("id")]);
    } else if (verb == "name_thread") {
      nvtxNameOsThreadA(static_cast<uint32_t>(gettid()), name.c_str());
    } else if (verb == "name_stream") {
      nvtxNameCuStreamA(std::bit_cast<CUstream>(line.Number("stream")), name.c_str());
    } else {
      return false;
    }
    return true;
  }

  static bool PlayProcess(const Line& line) {
    const std::string& verb = line.verb();
    if (verb == "at") {
      frozen_at = kEpoch + line.Number("ns");
    } else if (verb == "resume") {
      Resume(frozen_at);
    } else if (verb == "step_clock") {
      realtime_step += line.Number("ns");
    } else if (verb == "sleep") {
      std::this_thread::sleep_for(std::chrono::milliseconds(line.Number("ms")));
    } else if (verb == "load_cupti") {
      standin::OpenCupti();
    } else if (verb == "init") {
      standin::Inject();
    } else if (verb == "await_dump") {
      AwaitDump();
    } else if (verb == "await_idle") {
      AwaitIdle();
    } else if (verb == "exit") {
      if (frozen_at != 0) Resume(frozen_at);
      std::exit(static_cast<int>(line.Number("status")));
    } else if (verb == "limit_files") {
      const rlimit limit{static_cast<rlim_t>(line.Number("bytes")), RLIM_INFINITY};
      setrlimit(RLIMIT_FSIZE, &limit);
    } else if (verb == "kill") {
      raise(static_cast<int>(line.Number("signal")));
    } else if (verb == "fork") {
      Fork(line.Has("exec"));
    } else {
      return false;
    }
    return true;
  }

  static void Fork(bool then_exec) {
    const pid_t child = fork();
    if (child == 0) {
      for (int i = 0; i < 10; ++i) {
        nvtxRangePushA("step");
        nvtxRangePop();
      }
      if (then_exec) execlp("true", "true", nullptr);
      std::exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0) std::abort();
  }

  std::vector<std::string> lines_;
  size_t next_ = 0;
  std::map<int64_t, nvtxRangeId_t> started_;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  int64_t turn_ = 0;
};

}  // namespace

// Deadlines use CLOCK_MONOTONIC, which stays real.
extern "C" int clock_gettime(clockid_t id, timespec* out) noexcept {
  int64_t now = frozen_at;
  const bool scripted = (id == CLOCK_REALTIME || id == CLOCK_MONOTONIC_RAW) && (now != 0 || running_offset != 0);
  if (!scripted) now = SystemClock(id);
  if (now == 0) now = SystemClock(CLOCK_MONOTONIC) + running_offset;
  if (scripted) now += id == CLOCK_REALTIME ? realtime_step.load() : -kEpoch / 2;
  *out = {now / kSecond, now % kSecond};
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  Player(argv[1]).Play();
}
