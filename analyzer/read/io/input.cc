#include "analyzer/read/io/input.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/io/in_order.h"
#include "analyzer/trace/faults.h"

namespace tracegraph {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

Input::Input(std::unique_ptr<ByteSource> source, const Limits& limits, size_t threads)
    : source_(std::move(source)), limits_(limits), threads_(std::min(threads, kMostParsingThreads)) {
  Fill();
  if (window().starts_with("\xFF\xFE") || window().starts_with("\xFE\xFF")) {
    source_ = FromUtf16(std::string(window()), std::move(source_));
    end_ = 0;
    read_ = 0;
    ended_ = false;
    Fill();
  }
  if (window().starts_with(kByteOrderMark)) Consume(kByteOrderMark.size());
}

bool Input::Fill() {
  const size_t kept = end_ - start_;
  if (ended_ || !Admits(kept)) return false;
  if (start_ > 0) std::memmove(buffer_.data(), buffer_.data() + start_, kept);
  start_ = 0;
  end_ = kept;
  // Doubling keeps the search for a long record's end linear.
  const size_t wanted =
      kept + std::max(kBlockBytes, std::min(kept, static_cast<size_t>(limits_.record_bytes) + 1 - kept));
  if (buffer_.size() < wanted + kPadding) buffer_.resize(wanted + kPadding);

  while (end_ < wanted && !ended_) {
    const absl::StatusOr<size_t> got = source_->Read(std::span(buffer_).subspan(end_, wanted - end_));
    ended_ = got.value_or(0) == 0;
    end_ += got.value_or(0);
    read_ += static_cast<int64_t>(got.value_or(0));
    if (got.ok()) continue;
    if (CodeOf(got.status()) == fault::kTruncatedInput) {
      cut_ = fmt::format("{} at byte {} of the decompressed text", std::string(got.status().message()), read_);
    } else {
      error_ = got.status();
    }
  }
  if (read_ > limits_.input_bytes) {
    error_ = TooLarge();
    ended_ = true;
  }
  return end_ > kept && error_.ok();
}

std::optional<std::string_view> Input::NextLine(bool also_at_return) {
  const auto find_break = [&](size_t from) {
    const size_t line_feed = window().find('\n', from);
    const size_t lone = also_at_return ? window().substr(0, line_feed).find('\r', from) : line_feed;
    return lone < std::min(line_feed, window().size()) - 1 ? lone : line_feed;
  };
  size_t length = find_break(0);
  while (length == std::string_view::npos) {
    const size_t searched = window().size();
    if (!Fill()) break;
    length = find_break(searched > 0 ? searched - 1 : 0);
  }
  std::string_view text = window().substr(0, length);
  if (window().empty() || !error_.ok() || !Admits(text.size())) return std::nullopt;
  Consume(std::min(text.size() + 1, window().size()));
  ++line_;
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

std::string_view Input::NextLines(size_t bytes) {
  size_t last = window().substr(0, std::min(bytes, static_cast<size_t>(limits_.record_bytes))).rfind('\n');
  for (size_t searched = 0; last == std::string_view::npos;) {
    last = window().find('\n', searched);
    searched = window().size();
    if (last == std::string_view::npos && !Fill()) break;
    if (last != std::string_view::npos && !Admits(last)) return {};
  }
  if (!error_.ok() || (last == std::string_view::npos && !Admits(window().size()))) return {};
  const std::string_view lines = last != std::string_view::npos ? window().substr(0, last + 1) : window();
  Consume(lines.size());
  return lines;
}

void Input::Unread(std::string_view text) {
  buffer_.insert(buffer_.begin() + static_cast<ptrdiff_t>(start_), text.begin(), text.end());
  end_ += text.size();
}

std::string Input::CutMessage() const { return cut_.value_or(fmt::format("the file is cut off at byte {}", read_)); }

absl::Status Input::TooLarge() const {
  return InputError("input_too_large", fmt::format("more than {} of input; raise --max-input to read it",
                                                   FormatBytes(limits_.input_bytes)));
}

bool Input::Admits(size_t record_bytes) {
  if (std::cmp_less_equal(record_bytes, limits_.record_bytes)) return true;
  error_ = InputError("record_too_large", fmt::format("the record at byte {} is over {}; raise --max-record to read it",
                                                      offset(), FormatBytes(limits_.record_bytes)));
  ended_ = true;
  return false;
}

absl::Status TooManyBadLines(int64_t last_line) {
  const int64_t first = last_line - kMostBadLinesInARow + 1;
  return InputError(
      fault::kMalformedRecord,
      fmt::format("lines {} to {} hold no valid record, so the rest was not read; the file is damaged, or "
                  "is not what its first line says",
                  first, last_line),
      first);
}

}  // namespace tracegraph
