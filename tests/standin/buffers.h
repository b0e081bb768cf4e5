// The stand-in's activity buffers, as awkward as CUPTI's: one for each thread, all out at once; withheld while any
// record in them is incomplete; returned late, in reverse order, with their records shuffled. The caller locks.
#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <list>
#include <random>
#include <span>
#include <vector>

#include "tests/standin/records.h"

namespace standin {

class Buffers {
 public:
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;

  void Add(Record record, uint32_t thread);

  enum class Flush : uint8_t { kFullOnly, kPlain, kForced };
  void Return(Flush flush, uint64_t now);

  // Ends each thread's current buffer, as if it were full.
  void CloseAll();
  size_t out() const { return buffers_.size(); }

 private:
  struct Buffer {
    std::span<uint8_t> memory;
    uint32_t thread = 0;
    bool full = false;
    size_t used = 0;
    uint64_t complete_at = 0;
    std::vector<Record> records;
  };

  std::list<Buffer> buffers_;  // The newest first.
  std::mt19937 random_{std::random_device()()};
};

}  // namespace standin
