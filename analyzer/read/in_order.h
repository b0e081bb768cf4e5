// Parses an input's blocks on several threads, with the same result as on one. Each thread takes the next block, parses
// it while the others do the same, and commits it in its turn. So reading and decompression overlap with parsing too.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace tracegraph {

// One thread's block, used again and again.
class BlockWorker {
 public:
  virtual ~BlockWorker() = default;

  // Runs on one thread at a time. Returns false if there is no block left.
  virtual bool Take() = 0;

  virtual void Parse() = 0;

  // Runs on one thread at a time, in the order of taking, perhaps during another's Take. After it has returned false no
  // more is taken, and what has been is still committed.
  virtual bool Commit() = 0;
};

// Past this, taking and committing leave more threads nothing to do.
inline constexpr size_t kMostParsingThreads = 8;

// Uses a thread for each worker, but none of its own until the first block has been committed and a second is found.
// An exception on any thread is thrown here.
void ParseInOrder(const std::vector<std::unique_ptr<BlockWorker>>& workers);

}  // namespace tracegraph
