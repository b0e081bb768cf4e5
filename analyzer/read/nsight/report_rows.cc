#include "analyzer/read/nsight/report_rows.h"

#include <algorithm>
#include <cmath>

#include "analyzer/read/copy_names.h"
#include "analyzer/read/io/decimal.h"

namespace tracegraph::nsight {
namespace {

constexpr std::string_view kEllipsis = "\xE2\x80\xA6";
constexpr int kMicrosecondShift = 3;  // nsys prints three decimals, so times in microseconds are still exact.

class RowParser {
 public:
  RowParser(const Header& header, const Cells& cells, Reports& reports)
      : header_(header), cells_(cells), reports_(reports) {}

  std::optional<Row> Parse() {
    Row row;
    const std::string_view name = Text(Cell::kName);
    const bool summary = header_.report >= Report::kKernelSum;
    if (summary) {
      row.stats = {Required(Cell::kCount), Required(Cell::kTotal), Number(Cell::kMin), Number(Cell::kMax)};
    } else {
      row.time.start = Required(Cell::kStart);
      row.time.end = row.time.start + Required(Cell::kDuration);
    }
    if (!sound_ || name.empty() || (summary && row.stats.count <= 0)) return std::nullopt;
    if (name.ends_with(kEllipsis)) ++reports_.cut_names;
    row.name = reports_.names.Intern(name);
    row.pid = Number(Cell::kPid).value_or(0);
    row.tid = Number(Cell::kTid).value_or(0);
    row.correlation = Number(Cell::kCorrelation).value_or(kUnknown);
    row.range_id = Number(Cell::kRangeId).value_or(kUnknown);
    row.projected_ns = Number(Cell::kProjectedDuration).value_or(0);
    row.ops = Number(Cell::kOps).value_or(0);
    row.failed = Number(Cell::kResult).value_or(0) != 0;
    if (header_.report == Report::kApiTrace) row.label = reports_.names.Intern(Text(Cell::kThreadName));
    if (header_.report == Report::kGpuTrace) ParseWork(row);
    return row;
  }

 private:
  std::string_view Text(Cell cell) const {
    const std::optional<Header::Column>& column = header_[cell];
    return column ? cells_[column->index] : std::string_view();
  }

  int ShiftOf(Cell cell) const { return header_[cell].value_or(Header::Column{}).shift; }

  [[gnu::always_inline]] std::optional<int64_t> Number(Cell cell) const {
    if (Text(cell).empty()) return std::nullopt;
    const int64_t plain = PlainDecimal(Text(cell), ShiftOf(cell));
    return plain != kNotPlain && plain <= kLargestTime ? plain : UnusualNumber(cell);
  }

  std::optional<int64_t> UnusualNumber(Cell cell) const {
    const std::optional<int64_t> number = ParseNumber(Text(cell), ShiftOf(cell));
    return number && std::abs(*number) <= kLargestTime && (*number >= 0 || cell == Cell::kStart) ? number
                                                                                                 : std::nullopt;
  }

  int64_t Required(Cell cell) {
    const std::optional<int64_t> number = Number(cell);
    sound_ &= number.has_value();
    // A spreadsheet turns long numbers into "1.97E+09".
    if (number && (ShiftOf(cell) > kMicrosecondShift ||
                   std::ranges::any_of(Text(cell), [](char c) { return c == 'e' || c == 'E'; })))
      reports_.rounded_times = true;
    return number.value_or(0);
  }

  void ParseWork(Row& row) {
    // The device cell looks like "Tesla V100-SXM2-16GB (0)".
    std::string_view device = Text(Cell::kDevice);
    row.queue = {0, Number(Cell::kContext).value_or(kUnknown), Number(Cell::kStream).value_or(kUnknown)};
    if (const size_t open = device.rfind('('); open != std::string_view::npos && device.ends_with(')')) {
      row.queue.device = ParseDecimal(device.substr(open + 1, device.size() - open - 2), 0).value_or(0);
      row.label = reports_.names.Intern(Trim(device.substr(0, open)));
    } else {
      row.queue.device = Number(Cell::kDevice).value_or(0);
    }
    for (size_t i = 0; i < 3; ++i) {
      row.grid[i] = static_cast<int32_t>(Number(static_cast<Cell>(static_cast<size_t>(Cell::kGridX) + i)).value_or(0));
      row.block[i] =
          static_cast<int32_t>(Number(static_cast<Cell>(static_cast<size_t>(Cell::kBlockX) + i)).value_or(0));
    }
    row.bytes = Number(Cell::kBytes).value_or(kUnknown);
    if (row.bytes == kUnknown) return;
    row.source = MemoryKindNamed(Text(Cell::kSource));
    row.destination = MemoryKindNamed(Text(Cell::kDestination));
    if (ShiftOf(Cell::kBytes) > 3 && !RecoverBytes(row)) ++reports_.rounded_sizes;
  }

  // Sizes in MB keep three decimals, so 256 bytes read as 0.000. The throughput column is the exact size times
  // floor(10^9 / duration), and for a copy of under a millisecond it has the digits to give that size back.
  bool RecoverBytes(Row& row) const {
    const std::optional<int64_t> throughput = Number(Cell::kThroughput);
    const int64_t per_second = row.time.length() > 0 ? 1'000'000'000 / row.time.length() : 0;
    if (!throughput || per_second <= 1000 || ShiftOf(Cell::kThroughput) > 6 ||
        ShiftOf(Cell::kDuration) > kMicrosecondShift)
      return false;
    const int64_t exact = (*throughput + (per_second / 2)) / per_second;
    if (std::abs(exact - row.bytes) > 500) return false;
    row.bytes = exact;
    return true;
  }

  const Header& header_;
  const Cells& cells_;
  Reports& reports_;
  bool sound_ = true;
};

}  // namespace

std::optional<Row> ParseRow(const Header& header, const Cells& cells, Reports& reports) {
  return RowParser(header, cells, reports).Parse();
}

}  // namespace tracegraph::nsight
