// Threads that push ranges freely while the main one steps, and that are still at it when the process exits.
//
//   stress STEPS RANGES_PER_STEP [pthread_exit]
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <cstdlib>
#include <string>
#include <thread>

namespace {

void Ranges(long count) {
  for (long i = 0; i < count; ++i) {
    nvtxRangePushA(("distinct name " + std::to_string(i)).c_str());
    nvtxRangeEnd(nvtxRangeStartA("started"));
    nvtxRangePop();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const long steps = std::strtol(argv[1], nullptr, 10);
  const long ranges = std::strtol(argv[2], nullptr, 10);
  nvtxInitialize(nullptr);  // NVTX's own start-up races, to TSan's eyes.
  const bool leaves_by_pthread_exit = argc > 3;
  for (int i = 0; i < 3 && !leaves_by_pthread_exit; ++i) {
    std::thread([] {
      for (;; std::this_thread::sleep_for(std::chrono::microseconds(50))) Ranges(3);
    }).detach();
  }
  for (long step = 0; step < steps; ++step) {
    nvtxRangePushA("step");
    std::thread(Ranges, ranges).join();
    nvtxRangePop();
  }
  if (leaves_by_pthread_exit) pthread_exit(nullptr);
}
