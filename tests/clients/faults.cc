// Twelve steps of ten ranges each, one of which also does something that a profiler has to survive. It prints each
// step's number, so that a run with the library can be compared with one without.
//
//   faults FAULT STEP
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <latch>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/clients/await_dump.h"

namespace {

void Ranges(const char* name, int count) {
  for (int i = 0; i < count; ++i) {
    nvtxRangePushA(name);
    nvtxRangePop();
  }
}

// All 64 of a round are alive at once.
void ThreadsComeAndGo() {
  for (int round = 0; round < 3; ++round) {
    std::latch all(64);
    std::vector<std::jthread> threads(64);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&all] {
        nvtxRangePushA("thread");
        all.arrive_and_wait();
        nvtxRangePop();
      });
    }
  }
}

// As a data loader does, and while another thread is inside the library.
void ForkWorkers() {
  const std::jthread busy([](const std::stop_token& stop) {
    for (int i = 0; i < 100'000 && !stop.stop_requested(); ++i) nvtxRangeEnd(nvtxRangeStartA("busy"));
  });
  for (int worker = 0; worker < 16; ++worker) {
    if (const pid_t child = fork(); child != 0) {
      int status = -1;
      waitpid(child, &status, 0);
      std::printf("worker ended with %d\n", status);
      continue;
    }
    alarm(60);
    Ranges("step", 20);
    nvtxRangeEnd(nvtxRangeStartA("in a worker"));
    worker % 2 == 0 ? std::exit(0) : _exit(0);
  }
}

const std::map<std::string, std::function<void()>> kFaults = {
    {"sigint", [] { raise(SIGINT); }},
    {"_exit", [] { _exit(7); }},
    {"exec", [] { execlp("echo", "echo", "replaced", nullptr); }},
    {"crash", [] { raise(SIGSEGV); }},
    {"fork", ForkWorkers},
    {"threads", ThreadsComeAndGo},
    {"pops",
     [] {
       for (int i = 0; i < 1000; ++i) nvtxRangePop();
     }},
    {"pushes",
     [] {
       for (int i = 0; i < 20'000; ++i) nvtxRangePushA("never popped");
     }},
    {"names",
     [] {
       for (int i = 0; i < 1'000'000; ++i) Ranges(("name_" + std::to_string(i) + "_x").c_str(), 1);
     }},
    {"endless",
     [] {
       Ranges("spin", 20'000'000);
       std::exit(0);
     }},
    {"many", [] { Ranges("many", 50'000); }},
};

}  // namespace

int main(int /*argc*/, char** argv) {
  const long faulty = std::strtol(argv[2], nullptr, 10);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::signal(SIGINT, SIG_DFL);
  for (int step = 1; step <= 12; ++step) {
    std::printf("step %d\n", step);
    nvtxRangePushA("step");
    Ranges("work", 10);
    if (step == faulty && step > 7) AwaitDump();
    if (step == faulty) kFaults.at(argv[1])();
    nvtxRangePop();
  }
}
