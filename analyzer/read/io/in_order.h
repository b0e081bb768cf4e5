// Parses an input's blocks on several threads, with the same result as on one. Each thread takes the next block and
// parses it, and whichever is free commits the parsed ones in order. So reading and decompression overlap with parsing.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace tracegraph {

// A block's text and what was parsed from it. Each Block object is reused for many blocks of the input.
class Block {
 public:
  virtual ~Block() = default;

  // Runs on one thread at a time. Returns false if no input is left.
  virtual bool Take() = 0;

  virtual void Parse() = 0;

  // Runs on one thread at a time, in input order, possibly during another block's Take. Returning false stops further
  // Takes, but blocks that were already taken are still committed.
  virtual bool Commit() = 0;
};

// Take and Commit are serial, so more threads than this would be idle.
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
