// Bytes from a file or standard input, decompressed if they are gzip or zstd.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "analyzer/base/error.h"

namespace tracegraph {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns 0 at the end. A compressed stream that stops early or is damaged gives an error with the code
  // `truncated_input`, after all that could be decompressed.
  virtual absl::StatusOr<size_t> Read(std::span<char> into) = 0;

  virtual bool compressed() const { return false; }
};

// "-" is standard input. The bytes read from the file, before decompression, are added to `count` if it is given.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenBytes(const std::string& path, std::atomic<int64_t>* count = nullptr);

// `bytes` must outlive the result.
std::unique_ptr<ByteSource> BytesOf(std::string_view bytes);

// Converts UTF-16, which PowerShell and spreadsheets write, to UTF-8. `head` is the start of the input, with the byte
// order mark, and `rest` is the remainder.
std::unique_ptr<ByteSource> FromUtf16(std::string head, std::unique_ptr<ByteSource> rest);

}  // namespace tracegraph
