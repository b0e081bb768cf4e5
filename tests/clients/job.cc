// A loop of steps, with one of the habits that real programs have: `job HABIT STEPS`.
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <thread>

#include "tests/clients/await_dump.h"

namespace {

void Step(const std::function<void()>& body = [] { usleep(1000); }) {
  nvtxRangePushA("step");
  body();
  nvtxRangePop();
}

void ManyRanges(int count) {
  for (int i = 0; i < count; ++i) {
    nvtxRangePushA("inner");
    nvtxRangePop();
  }
}

void Write(int descriptor, const char* text) {
  if (write(descriptor, text, std::strlen(text)) < 0) std::exit(9);
}

int Create(const char* name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644); }

// To standard output and to a file, both through buffers.
template <bool kToCout>
void Prints(long steps) {
  std::ios::sync_with_stdio(false);
  std::FILE* metrics = std::fopen("metrics.csv", "w");
  std::thread([] { std::getchar(); }).detach();
  for (long step = 1; step <= steps; ++step) {
    Step();
    if (kToCout) std::cout << "loss " << step << '\n';
    if (!kToCout) std::printf("loss %ld\n", step);
    std::fprintf(metrics, "%ld\n", step);
  }
}

// All the while that the dump is being written, it closes every descriptor and writes a file under the first number.
void ClosesDescriptors(long steps) {
  for (long step = 1; step <= steps; ++step) Step([] { ManyRanges(50'000); });
  for (int turn = 0; turn < 300; ++turn) {
    for (int descriptor = 3; descriptor < 64; ++descriptor) close(descriptor);
    const int data = open("data.csv", O_WRONLY | O_CREAT | O_APPEND, 0644);
    usleep(500);
    Write(data, "row\n");
  }
}

// It closes standard input and output, and goes on writing to them.
void WritesToClosed(long steps) {
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  for (long step = 1; step <= steps; ++step) {
    Step([] {
      for (int i = 0; i < 20'000; ++i) {
        ManyRanges(1);
        if (write(i % 2, "log\n", 4) >= 0) std::exit(9);
      }
    });
  }
}

// Its data gets descriptor 2, if that is free.
void WritesData(long steps) {
  const int data = Create("logits.csv");
  for (long step = 1; step <= steps; ++step) Step([data] { Write(data, "row\n"); });
  AwaitDump();
}

void ClosesStandardError(long steps) {
  nvtxMarkA("loaded");
  close(STDERR_FILENO);
  WritesData(steps);
}

// Prints its peak memory in KiB.
void RegistersStrings(long steps) {
  for (long step = 1; step <= steps; ++step) {
    for (int i = 0; i < 10'000; ++i)
      nvtxDomainRegisterStringA(nullptr, ("request id " + std::to_string((step * 10'000) + i)).c_str());
    nvtxEventAttributes_t event{
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(nullptr, ("step " + std::to_string(step)).c_str());
    nvtxRangePushEx(&event);
    nvtxRangePop();
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

// It begins its steps once the file `go` exists.
void Detaches(long steps) {
  if (daemon(1, 0) != 0) std::exit(9);
  for (int i = 0; i < 6000 && access("go", F_OK) != 0; ++i) usleep(10'000);
  for (long step = 1; step <= steps; ++step) Step();
}

// One thread ends in the middle of the first step.
void LosesThread(long steps) {
  std::thread([] { nvtxRangePushA("step"); }).join();
  for (long step = 2; step <= steps; ++step) Step();
}

// The process ends when its last thread does.
void MainExits(long steps) {
  std::thread([steps] {
    for (long step = 1; step <= steps; ++step) Step();
  }).detach();
  pthread_exit(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(long)> habits = {{"prints", Prints<false>},
                                                        {"prints-to-cout", Prints<true>},
                                                        {"closes-descriptors", ClosesDescriptors},
                                                        {"writes-to-closed", WritesToClosed},
                                                        {"writes-data", WritesData},
                                                        {"closes-stderr", ClosesStandardError},
                                                        {"registers-strings", RegistersStrings},
                                                        {"detaches", Detaches},
                                                        {"loses-thread", LosesThread},
                                                        {"main-exits", MainExits}};
  if (argc < 3) return 2;
  habits.at(argv[1])(std::strtol(argv[2], nullptr, 10));
}
