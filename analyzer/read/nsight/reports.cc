#include "analyzer/read/nsight/reports.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/nsight/report_rows.h"
#include "schema/text.h"

namespace tracegraph::nsight {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr size_t kMostLinesInARow = 32;

struct Line {
  std::string text;
  int64_t number = 0;
  bool unterminated = false;
};

// What nsys prints between tables.
bool IsBanner(std::string_view line) {
  line = Trim(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  return std::ranges::any_of(schema::Names("Processing [", "Generating SQLite", "Exporting ", "Using ", "Running [",
                                           "NOTICE:", "SKIPPED:", "WARNING:", "** "),
                             [line](std::string_view start) { return line.starts_with(start); });
}

bool IsFiller(std::string_view line) {
  return line.find_first_not_of(" \t,;|+-\"\x1A") == std::string_view::npos || line.starts_with("```");
}

// The table format draws a frame of "|" around each row.
std::string_view Unframed(std::string_view line, char delimiter) {
  if (delimiter != '|') return line;
  const std::string_view text = Trim(line);
  return text.size() > 1 && text.starts_with('|') && text.ends_with('|') ? text.substr(1, text.size() - 2) : line;
}

struct Layout {
  Header header;
  char delimiter = ',';
  std::vector<size_t> column_starts;  // Empty unless it is the column format.
};

std::optional<Layout> LayoutOf(std::string_view line, std::string_view next_line) {
  if (std::vector<size_t> starts = ColumnStarts(next_line); starts.size() > 1) {
    if (const std::optional<Header> header = ParseHeader(SplitColumns(line, starts)))
      return Layout{*header, ' ', std::move(starts)};
  }
  Cells cells;
  std::string unquoted;
  for (const char delimiter : kDelimiters) {
    if (!SplitQuoted(Unframed(line, delimiter), delimiter, cells, unquoted)) continue;
    if (const std::optional<Header> header = ParseHeader(cells)) return Layout{*header, delimiter};
  }
  return std::nullopt;
}

std::pair<int64_t, Nanos> Fingerprint(const Rows& rows) {
  std::pair<int64_t, Nanos> sums;
  for (const Row& row : rows) {
    sums.first = std::min(sums.first + std::max<int64_t>(row.stats.count, 1), kLargestTime);
    sums.second = std::min(sums.second + row.stats.total + row.time.length(), kLargestTime);
  }
  return sums;
}

class FileReader {
 public:
  FileReader(Input& input, const std::string& file, Reports& reports) : input_(input), file_(file), reports_(reports) {}

  absl::Status Read() {
    const bool empty = input_.window().empty();
    for (; error_.ok() && SkipToOddLine(); lines_.pop_front()) {
      if (IsFiller(lines_[0].text) || (layout_ && ReadRow())) continue;
      const std::string_view next = Has(1) ? std::string_view(lines_[1].text) : "";
      if (std::optional<Layout> layout = LayoutOf(lines_[0].text, next)) {
        Begin(std::move(*layout));
      } else if (IsBanner(lines_[0].text)) {
        EndTable();
        banner_ = lines_[0].text;
        skipped_ |= banner_.starts_with("SKIPPED:");
      } else if (layout_ && layout_->header.report != Report::kOther && !lines_[0].text.starts_with("# ")) {
        CountBadRow();
      }
    }
    EndTable();
    TG_RETURN_IF_ERROR(input_.error());
    TG_RETURN_IF_ERROR(error_);
    if (input_.cut()) NoteCut();
    if (!found_ && !empty && !skipped_) {
      return InputError(
          kUnknownFormat,
          "none of the Nsight Systems reports that tracegraph reads" +
              (other_header_.empty() ? "" : " has the columns " + schema::Printable(Shorten(other_header_, 200))) +
              "\n  try: nsys stats -f csv -o . -r cuda_gpu_trace,cuda_api_trace,nvtx_pushpop_trace FILE");
    }
    reports_.files.push_back(file_);
    return absl::OkStatus();
  }

 private:
  // Reads the rows that stand whole on one line, without copying them. False at the end of the file.
  bool SkipToOddLine() {
    return Has(0, [this](std::string_view text) {
      return layout_ && layout_->header.report != Report::kOther && Split(*layout_, text) && AddRow(layout_->header);
    });
  }

  bool Has(size_t index) {
    return Has(index, [](std::string_view /*text*/) { return false; });
  }

  // Reads up to line `index`, leaving out those that `take` accepts.
  template <typename Take>
  bool Has(size_t index, Take take) {
    while (lines_.size() <= index) {
      const int64_t before = input_.offset();
      const std::optional<std::string_view> text = input_.NextLine(/*also_at_return=*/true);
      if (!text) return false;
      if (!take(*text))
        lines_.push_back({std::string(*text), input_.line(), input_.offset() - before == std::ssize(*text)});
    }
    return true;
  }

  void Begin(Layout layout) {
    EndTable();
    if (layout.header.report != Report::kOther && !layout.header.unknown_unit.empty()) {
      error_ = InputError("unknown_unit",
                          fmt::format("line {}: cannot read the unit of {}; use ns, us, ms or sec, and B or MB",
                                      lines_[0].number, Quote(layout.header.unknown_unit)),
                          lines_[0].number);
    }
    if (layout.header.report == Report::kOther && other_header_.empty()) other_header_ = lines_[0].text;
    layout_ = std::move(layout);
  }

  // Into `cells_`. False if the text does not have the layout's cells.
  bool Split(const Layout& layout, std::string_view text) {
    if (!layout.column_starts.empty()) {
      cells_ = SplitColumns(text, layout.column_starts);
      return true;
    }
    text = Unframed(text, layout.delimiter);
    const size_t count = layout.header.count;
    if (SplitQuoted(text, layout.delimiter, cells_, unquoted_)) {
      while (cells_.size() > count && cells_.back().empty()) cells_.pop_back();
      if (cells_.size() == count) return true;
    }
    cells_ = SplitUndoubled(text, layout.delimiter, count).value_or(Cells());
    return !cells_.empty();
  }

  bool AddRow(const Header& header) {
    const std::optional<Row> row = ParseRow(header, cells_, reports_);
    if (!row) return false;
    rows_.Add(*row);
    bad_in_a_row_ = 0;
    return true;
  }

  // A name may contain line breaks, so a line that does not split into cells is joined with the following lines, up to
  // one that is a valid row by itself.
  bool ReadRow() {
    if (!layout_ || layout_->header.report == Report::kOther) return false;
    const Layout& layout = *layout_;
    std::string text = lines_[0].text;
    size_t extra = 0;
    while (!Split(layout, text)) {
      ++extra;
      if (lines_[0].text.find('"') == std::string::npos || extra == kMostLinesInARow || !Has(extra) ||
          Split(layout, lines_[extra].text))
        return false;
      text += '\n' + lines_[extra].text;
    }
    if (!AddRow(layout.header)) return false;
    lines_.erase(lines_.begin(), lines_.begin() + static_cast<ptrdiff_t>(extra));
    return true;
  }

  void CountBadRow() {
    if (++bad_in_a_row_ == kMostBadLinesInARow) error_ = TooManyBadLines(lines_[0].number);
    if (lines_[0].unterminated) {
      NoteCut();
    } else if (reports_.bad_rows++ == 0) {
      reports_.first_bad_row = fmt::format("line {} of {}", lines_[0].number, schema::Printable(file_));
    }
  }

  void NoteCut() {
    if (!std::exchange(cut_, true))
      reports_.faults.Add(fault::kTruncatedInput, input_.line(), schema::Printable(file_) + ": " + input_.CutMessage());
  }

  // The summaries of OS calls, OpenMP, Vulkan and others have the same header as the CUDA API summary, so only the
  // function names tell them apart.
  bool IsAnotherApi() const {
    return std::ranges::none_of(rows_, [this](const Row& row) { return reports_.names[row.name].starts_with("cu"); });
  }

  void EndTable() {
    const Report report = layout_ ? layout_->header.report : Report::kOther;
    const bool foreign =
        report == Report::kOther || (report == Report::kApiSum && !rows_.empty() && IsAnotherApi()) ||
        (report == Report::kRangeSum && banner_.starts_with(" **") && banner_.find("NVTX") == std::string::npos);
    layout_.reset();
    Rows rows = std::exchange(rows_, {});
    if (foreign) return;
    found_ = true;
    Reports::FromFile& table = reports_.tables[report];
    if (table.rows.empty()) {
      table = {file_, std::move(rows)};
    } else if (!rows.empty() &&
               Fingerprint(rows) != Fingerprint(table.rows)) {  // A repeat with the same totals is ignored.
      error_ = InputError(
          "ambiguous_input",
          table.file == file_
              ? fmt::format(
                    "the file holds at least 2 recordings, each with its own {} report; save each in a file of its own",
                    schema::NameOf(report))
              : fmt::format("its {} report differs from the one in {}; give each recording a folder, or name one file",
                            schema::NameOf(report), schema::Printable(table.file)));
    }
  }

  Input& input_;
  const std::string& file_;
  Reports& reports_;
  std::deque<Line> lines_;  // The current line, followed by the lookahead.
  std::optional<Layout> layout_;
  Cells cells_;
  std::string unquoted_;
  Rows rows_;
  std::string banner_;
  std::string other_header_;  // The header of the first table that is not a supported report.
  int64_t bad_in_a_row_ = 0;
  bool found_ = false;
  bool skipped_ = false;
  bool cut_ = false;
  absl::Status error_;
};

}  // namespace

const Rows& Reports::operator[](Report report) const {
  static const Rows kNoRows;
  const auto found = tables.find(report);
  return found != tables.end() ? found->second.rows : kNoRows;
}

bool LooksLikeReport(std::string_view head) {
  if (head.empty()) return true;

  std::string_view previous;
  for (size_t at = 0; at < head.size();) {
    const std::string_view line = head.substr(at, head.find_first_of("\r\n", at) - at);
    at += line.size() + 1;
    if (line.empty()) continue;
    if (line.starts_with("SKIPPED:") || LayoutOf(previous, line)) return true;
    previous = line;
  }
  return LayoutOf(previous, "").has_value();
}

absl::Status ReadReports(Input& input, const std::string& file, Reports& reports) {
  return FileReader(input, file, reports).Read();
}

}  // namespace tracegraph::nsight
