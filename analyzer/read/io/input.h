// A sliding window over an input, so that no reader needs the whole file in memory. The window is always followed by
// the padding that simdjson wants. It enforces the limits on a record and on the whole input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/byte_source.h"
#include "analyzer/trace/limits.h"

namespace tracegraph {

// The error code for a file in no supported format. When a folder is read, such a file is skipped.
inline constexpr std::string_view kUnknownFormat = "unknown_format";

class Input {
 public:
  static constexpr size_t kPadding = 64;

  // Reads the first block, skips a byte order mark, and from then on converts UTF-16.
  Input(std::unique_ptr<ByteSource> source, const Limits& limits, size_t threads = 1);

  // What has been read and not consumed. Valid until the next Fill or NextLine.
  std::string_view window() const { return {buffer_.data() + start_, end_ - start_}; }
  void Consume(size_t bytes) { start_ += bytes; }

  // Adds to the window. Returns false at the end of the input, or on an error.
  bool Fill();

  // Consumes the next line, and returns it without its line break. `also_at_return` also ends a line at a lone CR, as
  // old spreadsheets write.
  std::optional<std::string_view> NextLine(bool also_at_return = false);
  int64_t line() const { return line_; }

  // Consumes as many whole lines as fit in `bytes`, or one longer line, without advancing `line()`. Empty at the end of
  // the input.
  std::string_view NextLines(size_t bytes);

  // Puts back what was consumed last.
  void Unread(std::string_view text);

  // The input offset of the window's start.
  int64_t offset() const { return read_ - static_cast<int64_t>(end_ - start_); }
  bool compressed() const { return source_->compressed(); }
  const Limits& limits() const { return limits_; }
  size_t threads() const { return threads_; }  // How many threads may parse the input.

  // Why the input could not be read to its end. Nothing can be salvaged after this.
  const absl::Status& error() const { return error_; }

  // Set if a compressed stream broke off. What came before it has been delivered.
  const std::optional<std::string>& cut() const { return cut_; }

  // A message that says where the input ends, for a reader that expected more.
  std::string CutMessage() const;
  absl::Status TooLarge() const;

  // Sets `error` if a record of this size is over the limit.
  bool Admits(size_t record_bytes);

 private:
  std::unique_ptr<ByteSource> source_;
  Limits limits_;
  size_t threads_;
  std::vector<char> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  int64_t read_ = 0;
  int64_t line_ = 0;
  bool ended_ = false;
  absl::Status error_;
  std::optional<std::string> cut_;
};

// A reader of lines gives up after this many bad ones in a row, since a small compressed file can hold billions.
inline constexpr int64_t kMostBadLinesInARow = 100'000;
absl::Status TooManyBadLines(int64_t last_line);

}  // namespace tracegraph
