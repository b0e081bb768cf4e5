// Bytes from a file or standard input, decompressed if they are gzip or zstd.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "analyzer/trace/error.h"

namespace tracegraph {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns 0 at the end. A compressed stream that stops early or is damaged gives an error with the code
  // `truncated_input`, after all that could be decompressed.
  virtual absl::StatusOr<size_t> Read(std::span<char> into) = 0;

  virtual bool compressed() const { return false; }
};

// "-" is standard input.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenBytes(const std::string& path);

// UTF-8 from UTF-16, as PowerShell and spreadsheets write. `head` starts with the byte order mark, and `rest` follows
// it.
std::unique_ptr<ByteSource> FromUtf16(std::string head, std::unique_ptr<ByteSource> rest);

}  // namespace tracegraph
