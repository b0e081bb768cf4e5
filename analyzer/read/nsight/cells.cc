#include "analyzer/read/nsight/cells.h"

#include <algorithm>

#include "analyzer/read/io/decimal.h"
#include "schema/enum_names.h"

namespace tracegraph::nsight {
namespace {

constexpr size_t kMostGuesses = 10'000;
constexpr size_t kNone = std::string_view::npos;

bool EndsCell(std::string_view row, size_t at, char delimiter) { return at == row.size() || row[at] == delimiter; }

size_t AfterBlanks(std::string_view row, size_t at) {
  while (at < row.size() && row[at] == ' ') ++at;
  return at;
}

bool IsDoubledQuote(std::string_view row, size_t at) { return at != kNone && row.substr(at + 1).starts_with('"'); }

}  // namespace

std::string_view Trim(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

bool SplitQuoted(std::string_view row, char delimiter, Cells& cells, std::string& unquoted) {
  cells.clear();
  unquoted.clear();
  for (size_t at = 0; at <= row.size(); ++at) {
    const size_t first = at = AfterBlanks(row, at);
    if (at == row.size() || row[at] != '"') {
      while (!EndsCell(row, at, delimiter)) ++at;
      cells.emplace_back(row.data() + first, at - first);
      // Only the table format pads cells on the right. In other formats a trailing space is part of the name.
      if (delimiter == '|') cells.back() = Trim(cells.back());
      continue;
    }
    size_t close = row.find('"', first + 1);
    const bool doubled = IsDoubledQuote(row, close);
    while (IsDoubledQuote(row, close)) close = row.find('"', close + 2);
    if (close == kNone) return false;
    std::string_view& cell = cells.emplace_back(row.substr(first + 1, close - first - 1));
    if (doubled) {
      unquoted.reserve(row.size());  // So that earlier cells' text does not move.
      const size_t start = unquoted.size();
      for (size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) unquoted += cell[i];
      cell = std::string_view(unquoted).substr(start);
    }
    at = AfterBlanks(row, close + 1);
    if (!EndsCell(row, at, delimiter)) return false;
  }
  return true;
}

// Tries each quote that could close a cell, nearest first. A cell that is not quoted holds no quote, which rules out
// most wrong guesses at once.
std::optional<Cells> SplitUndoubled(std::string_view row, char delimiter, size_t count) {
  struct Extent {
    size_t start;
    size_t end;  // The position of the delimiter after the cell.
  };
  const auto next_close = [&](size_t from) {
    size_t quote = row.find('"', from);
    while (quote != kNone && !EndsCell(row, quote + 1, delimiter)) quote = row.find('"', quote + 1);
    return quote == kNone ? kNone : quote + 1;
  };
  const auto quoted = [row](size_t start) { return row.substr(start).starts_with('"'); };
  std::vector<Extent> extents;
  for (size_t guess = 0; guess < kMostGuesses; ++guess) {
    const size_t start = extents.empty() ? 0 : extents.back().end + 1;
    if (start > row.size() && extents.size() == count) {
      Cells cells;
      for (const Extent cell : extents) {
        const size_t margin = quoted(cell.start) ? 1 : 0;
        cells.emplace_back(row.substr(cell.start + margin, cell.end - cell.start - (2 * margin)));
      }
      return cells;
    }
    if (start <= row.size() && extents.size() < count) {
      const size_t end = quoted(start) ? next_close(start + 1) : std::min(row.find(delimiter, start), row.size());
      if (end != kNone && (quoted(start) || row.substr(start, end - start).find('"') == kNone)) {
        extents.push_back({start, end});
        continue;
      }
    }
    while (!extents.empty() &&
           (!quoted(extents.back().start) || (extents.back().end = next_close(extents.back().end)) == kNone)) {
      extents.pop_back();
    }
    if (extents.empty()) break;
  }
  return std::nullopt;
}

std::vector<size_t> ColumnStarts(std::string_view rule) {
  std::vector<size_t> starts;
  if (rule.find_first_not_of("- ") != kNone) return starts;
  for (size_t at = rule.find('-'); at != kNone; at = rule.find('-', rule.find(' ', at))) starts.push_back(at);
  return starts;
}

Cells SplitColumns(std::string_view row, const std::vector<size_t>& starts) {
  Cells cells(starts.size());
  size_t column = 0;
  size_t characters = 0;
  size_t first = 0;
  for (size_t at = 0; at < row.size() && column + 1 < starts.size(); ++at) {
    const bool continues_character = (static_cast<unsigned char>(row[at]) & 0xC0U) == 0x80;
    if (continues_character || characters++ != starts[column + 1]) continue;
    cells[column++] = Trim(row.substr(first, at - first));
    first = at;
  }
  cells[column] = Trim(row.substr(first));
  return cells;
}

std::optional<int64_t> ParseNumber(std::string_view cell, int shift) {
  if (const int64_t plain = PlainDecimal(cell, shift); plain != kNotPlain) return plain;
  std::string text(cell);
  // Thousands separators of some locales: a space, a no-break space, a narrow no-break space, an apostrophe.
  for (const std::string_view mark : schema::Names(" ", "\xC2\xA0", "\xE2\x80\xAF", "'", "\xE2\x80\x99", "\xA0")) {
    for (size_t at = text.find(mark); at != kNone; at = text.find(mark, at)) text.erase(at, mark.size());
  }
  size_t point = text.find_last_of(".,");
  if (point != kNone) {
    const bool repeated = text.find(text[point]) != point;
    const bool alone = text.find_first_of(".,") == point;
    const bool three_digits = text.size() - point == 4 && text.find_first_not_of("0123456789", point + 1) == kNone;
    if (repeated && !three_digits) return std::nullopt;
    if (repeated || (alone && three_digits && shift == 0)) point = kNone;
  }
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point || (text[i] != '.' && text[i] != ',')) plain += i == point ? '.' : text[i];
  }
  return ParseDecimal(plain, shift);
}

}  // namespace tracegraph::nsight
