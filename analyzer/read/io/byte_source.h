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

// "-" is standard input. `count`, if given, rises by what is read from the file.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenBytes(const std::string& path, std::atomic<int64_t>* count = nullptr);

// `bytes` must outlive it.
std::unique_ptr<ByteSource> BytesOf(std::string_view bytes);

// UTF-8 from UTF-16, as PowerShell and spreadsheets write. `head` starts with the byte order mark, and `rest` follows
// it.
std::unique_ptr<ByteSource> FromUtf16(std::string head, std::unique_ptr<ByteSource> rest);

}  // namespace tracegraph
