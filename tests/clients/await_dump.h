#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

// Waits up to 20 s for a dump to appear in the library's folder, if it has been given one.
inline void AwaitDump() {
  const char* folder = std::getenv("TRACEGRAPH_OUTPUT");
  for (int i = 0; folder != nullptr && i < 4000; ++i) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      if (entry.path().extension() == ".jsonl") return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}
