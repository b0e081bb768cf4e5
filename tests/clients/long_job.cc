// A job that runs until it is told to end: `long_job MICROSECONDS_A_STEP`. With STANDIN_CUPTI, each step launches a
// kernel. It reads one command a line, and answers each with the step in which it took effect:
//   slow MS | every N MS | pace MICROSECONDS | hang | go | usage | quit
#include <malloc.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

#include "tests/standin/driver.h"

namespace {

std::mutex mutex;
std::string command;
std::atomic<bool> has_command{false};

void ReadCommands() {
  for (std::string line; line != "quit";) {
    if (!std::getline(std::cin, line)) line = "quit";
    while (has_command) usleep(100);
    const std::scoped_lock lock(mutex);
    command = line;
    has_command = true;
  }
}

std::istringstream TakeCommand() {
  const std::scoped_lock lock(mutex);
  has_command = false;
  return std::istringstream(std::exchange(command, ""));
}

void Within(const char* name, long microseconds) {
  nvtxRangePushA(name);
  if (microseconds > 0) std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  nvtxRangePop();
}

// In a collective, while another thread has a range open too.
void Hang() {
  std::atomic<bool> over{false};
  std::thread loader([&over] {
    nvtxRangePushA("read_shard");
    while (!over) usleep(1000);
    nvtxRangePop();
  });
  nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
  nvtxEventAttributes_t event{
      .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_ASCII};
  event.message.ascii = "ncclAllReduce";
  nvtxDomainRangePushEx(nccl, &event);
  nvtxDomainRangePop(nccl);
  nvtxRangePushA("wait_for_peers");
  while (!has_command) usleep(1000);
  nvtxRangePop();
  over = true;
  loader.join();
}

// Pages in memory, bytes in use on the heap, threads and descriptors.
std::string Usage() {
  long mapped = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  const auto count = [](const char* folder) {
    return std::to_string(std::distance(std::filesystem::directory_iterator(folder), {}));
  };
  return std::to_string(resident) + " " + std::to_string(mallinfo2().uordblks + mallinfo2().hblkhd) + " " +
         count("/proc/self/task") + " " + count("/proc/self/fd");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  long pace = std::strtol(argv[1], nullptr, 10);
  const bool on_gpu = std::getenv("STANDIN_CUPTI") != nullptr;
  if (on_gpu) {
    standin::OpenCupti();
    standin::Inject();
    for (const char* line : {"device\tname=Stand-in GPU", "context"}) standin::Submit(line);
  }
  std::thread reader(ReadCommands);
  long period = 0;
  long periodic_ms = 0;
  std::string verb;
  for (long step = 1; verb != "quit"; ++step) {
    nvtxRangePushA("step");
    nvtxRangePushA("forward");
    if (on_gpu) {
      standin::Submit("enter\tname=cudaLaunchKernel_v7000");
      standin::Submit("kernel\tname=kernel_" + std::to_string(step % 10) + "\tafter=1000\tfor=10000");
      standin::Submit("leave");
    }
    Within("layer", pace);
    nvtxRangePop();
    if (period > 0 && step % period == 0) Within("checkpoint", periodic_ms * 1000);
    if (has_command) {
      std::istringstream words = TakeCommand();
      words >> verb;
      std::cout << step << ' ' << (verb == "usage" ? Usage() : "") << '\n' << std::flush;
      if (long ms = 0; verb == "slow" && words >> ms) Within("stall", ms * 1000);
      if (verb == "every") words >> period >> periodic_ms;
      if (verb == "pace") words >> pace;
      if (verb == "hang") Hang();
    }
    nvtxRangePop();
  }
  reader.join();
}
