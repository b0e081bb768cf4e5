#include "tests/standin/buffers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace standin {

void Buffers::Add(Record record, uint32_t thread) {
  auto buffer =
      std::ranges::find_if(buffers_, [thread](const Buffer& each) { return each.thread == thread && !each.full; });
  if (buffer != buffers_.end() && buffer->used + record.bytes.size() > buffer->memory.size()) {
    buffer->full = true;
    buffer = buffers_.end();
  }
  if (buffer == buffers_.end()) {
    uint8_t* memory = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    request(&memory, &size, &most_records);
    const bool in_use =
        std::ranges::any_of(buffers_, [memory](const Buffer& each) { return each.memory.data() == memory; });
    if (memory == nullptr || in_use || reinterpret_cast<uintptr_t>(memory) % 8 != 0) std::abort();
    buffer = buffers_.insert(buffers_.begin(), {.memory = {memory, size}, .thread = thread});
  }
  buffer->used += record.bytes.size();
  buffer->complete_at = std::max(buffer->complete_at, record.complete_at);
  buffer->records.push_back(std::move(record));
}

void Buffers::Return(Flush flush, uint64_t now) {
  for (auto next = buffers_.begin(); next != buffers_.end();) {
    if (flush != Flush::kForced && (next->complete_at > now || (flush == Flush::kFullOnly && !next->full))) {
      ++next;
      continue;
    }
    Buffer buffer = std::move(*next);
    next = buffers_.erase(next);
    std::ranges::shuffle(buffer.records, random_);
    uint8_t* to = buffer.memory.data();
    for (Record& record : buffer.records) {
      if (record.complete_at > now) std::memset(record.bytes.data() + record.end_offset, 0, sizeof(uint64_t));
      to = std::ranges::copy(record.bytes, to).out;
    }
    complete(nullptr, 0, buffer.memory.data(), buffer.memory.size(), buffer.used);
  }
}

void Buffers::CloseAll() {
  for (Buffer& buffer : buffers_) buffer.full = true;
}

}  // namespace standin
