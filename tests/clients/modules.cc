// Ten steps over two shared objects and three threads.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <thread>

extern "C" void RunCModule();
extern "C" void StartCppModule();
extern "C" void RunCppModule();

int main() {
  StartCppModule();  // Before the threads: NVTX's own start-up races, to TSan's eyes.
  for (int step = 0; step < 10; ++step) {
    nvtxRangePushA("step");
    RunCModule();
    nvtxRangePushA("parallel");
    const nvtxRangeId_t handed_over = nvtxRangeStartA("handed over");
    const auto work = [](const char* name) {
      nvtxNameOsThreadA(static_cast<uint32_t>(gettid()), name);
      nvtxRangePushA("work");
      RunCppModule();
      nvtxRangePop();
    };
    std::thread first(work, "first worker");
    std::thread second([&] {
      work("second worker");
      nvtxRangeEnd(handed_over);
    });
    first.join();
    second.join();
    nvtxRangePop();
    nvtxRangePop();
  }
}
