// Parses an input's blocks on several threads, with the same result as on one. Each thread takes the next block and
// parses it, and whichever is free commits the parsed ones in order. So reading and decompression overlap with parsing.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace tracegraph {

// A block's text and what was parsed from it. It is used again and again.
class Block {
 public:
  virtual ~Block() = default;

  // Runs on one thread at a time. Returns false if no input is left.
  virtual bool Take() = 0;

  virtual void Parse() = 0;

  // Runs on one thread at a time, in the order of taking, perhaps during another's Take. After it has returned false no
  // more is taken, and what has been is still committed.
  virtual bool Commit() = 0;
};

// Past this, taking and committing leave more threads nothing to do.
inline constexpr size_t kMostParsingThreads = 8;

class Blocks {
 public:
  Blocks(size_t threads, const std::function<std::unique_ptr<Block>()>& make);

  // Starts no thread until the first block has been committed and a second is found. An exception on any thread is
  // thrown here.
  void ParseInOrder();

 private:
  size_t threads_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace tracegraph
