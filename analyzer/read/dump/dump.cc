#include "analyzer/read/dump/dump.h"

#include <map>
#include <string>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/dump/header.h"
#include "analyzer/read/dump/record.h"
#include "analyzer/read/dump/tables.h"
#include "analyzer/read/formats.h"
#include "analyzer/read/io/in_order.h"

namespace tracegraph {
namespace {

using schema::Field;
using schema::Kind;

class DumpReader {
 public:
  explicit DumpReader(Input& input) : input_(input), tables_(trace_, segment_faults_) {}

  absl::StatusOr<Trace> Read() && {
    std::optional<std::string_view> line = input_.NextLine();
    while (line && json::IsBlank(*line)) line = input_.NextLine();
    TG_RETURN_IF_ERROR(input_.error());
    json::Parser parser;
    TG_ASSIGN_OR_RETURN(unknown_fields_, ReadDumpHeader(parser, line.value_or(""), trace_));
    trace_.provenance.format = "tracegraph";
    records_ = 1;
    lines_ = input_.line();
    Blocks(input_.threads(), [this] { return std::make_unique<Lines>(*this); }).ParseInOrder();
    TG_RETURN_IF_ERROR(input_.error());
    // After a seal, they count as an unfinished segment.
    if (gave_up_at_ && !sealed_) return TooManyBadLines(*gave_up_at_);
    CheckEnding();
    tables_.Finish();
    for (const auto& [loss, count] : losses_) AddLoss(trace_.gaps, loss, count);
    trace_.gaps.Count(gap::kUnknownRecords, unknown_kinds_, "record", "of an unknown kind skipped");
    trace_.gaps.Count(gap::kUnknownRecords, unknown_fields_, "unknown field", "skipped");
    return std::move(trace_);
  }

 private:
  class Lines final : public Block {
   public:
    explicit Lines(DumpReader& reader) : reader_(reader) {}

    bool Take() override {
      const std::string_view lines = reader_.input_.NextLines(DumpBlock::kBytes);
      block_.Fill(lines);
      return !lines.empty();
    }

    void Parse() override { block_.Parse(); }

    bool Commit() override {
      if (reader_.gave_up_at_) return false;
      for (const DumpRecord& record : block_.records()) reader_.Handle(record, reader_.lines_ + record.line());
      reader_.lines_ += block_.lines();
      return true;
    }

   private:
    DumpReader& reader_;
    DumpBlock block_;
  };

  void Handle(const DumpRecord& record, int64_t line) {
    ++records_;
    if (!record.Has(Field::kKind)) {
      segment_faults_.Add(fault::kMalformedRecord, line, "not a JSON object with a `kind`");
      if (++bad_in_a_row_ == kMostBadLinesInARow) gave_up_at_ = line;
      return;
    }
    bad_in_a_row_ = 0;
    const std::optional<Kind> kind = record.kind();
    if (!kind) {
      ++unknown_kinds_;
    } else if (kind == Kind::kHeader) {
      trace_.faults.Add(fault::kMalformedRecord, line, "a second header; keep each dump in a file of its own");
    } else if (const std::optional<Field> bad = record.bad_field()) {
      segment_faults_.Add(fault::kMalformedRecord, line,
                          fmt::format("`{}` has the wrong type or an impossible value", schema::NameOf(*bad)));
    } else if (kind == Kind::kSeal) {
      Seal(record, line);
    } else if (kind == Kind::kEnd) {
      ended_ = true;
      --records_;
    } else {
      unknown_fields_ += record.unknown_fields();
      tables_.Add(*kind, record, line);
    }
  }

  void Seal(const DumpRecord& record, int64_t line) {
    // Only too few records are a fault, since another tool may have added records of its own.
    if (const int64_t sealed = record.Number(Field::kRecords, 0); records_ - 1 < sealed) {
      segment_faults_.Add(
          fault::kMissingRecords, line,
          fmt::format("the seal counts {}, and the segment has {}", Counted(sealed, "record"), records_ - 1));
    }
    for (const auto& [loss, value] : record.members()) {
      if (const auto* count = std::get_if<int64_t>(&value); count != nullptr && *count > 0) {
        int64_t& total = losses_[std::string(loss)];
        total = std::min(total + std::min(*count, kLargestTime), kLargestTime);
      }
    }
    KeepSegmentFaults();
    records_ = 0;
    sealed_steps_ = steps().size();
    sealed_probes_ = trace_.probes.size();
    sealed_ = true;
  }

  void CheckEnding() {
    if (!sealed_) {
      trace_.faults.Add(fault::kUnsealedCapture, lines_,
                        fmt::format("the capture has no seal: the file is cut off at byte {}", input_.offset()));
      KeepSegmentFaults();
    } else if (records_ > 0 || input_.cut()) {
      steps().resize(sealed_steps_);
      trace_.probes.resize(sealed_probes_);
      trace_.gaps.Add(gap::kTornTail,
                      fmt::format("the dump ends in an unfinished segment, at byte {}", input_.offset()));
    } else if (!ended_) {
      trace_.gaps.Add(gap::kNoCleanExit, "the program was killed, or is still running");
    }
  }

  void KeepSegmentFaults() {
    for (const Fault& fault : segment_faults_.all()) trace_.faults.Add(fault);
    segment_faults_ = {};
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the header has been read.
  std::vector<LoggedStep>& steps() { return trace_.capture->steps; }

  Input& input_;
  Trace trace_;
  // Faults in the current segment. They are kept only once it is sealed, since a half-written last segment is not a
  // fault.
  Faults segment_faults_;
  DumpTables tables_;
  int64_t lines_ = 0;
  int64_t records_ = 0;  // Since the last seal.
  int64_t bad_in_a_row_ = 0;
  std::optional<int64_t> gave_up_at_;
  size_t sealed_steps_ = 0;
  size_t sealed_probes_ = 0;
  bool sealed_ = false;
  bool ended_ = false;
  int64_t unknown_kinds_ = 0;
  int64_t unknown_fields_ = 0;
  std::map<std::string, int64_t> losses_;
};

}  // namespace

bool LooksLikeDump(std::string_view head) {
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  const std::string_view line = head.substr(0, head.find('\n'));
  if (!line.starts_with('{') || line.find(R"("traceEvents")") != std::string_view::npos) return false;
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  // Some JSON writers escape the slashes in the schema name. A dump that lost its header is accepted too, so that the
  // error can say that the header is missing.
  return has(line, schema::kDumpSchemaFamily) || has(line, R"(tracegraph\/dump\/)") ||
         has(head, R"({"kind":"name","id":)");
}

absl::StatusOr<Trace> ReadDump(Input& input) { return DumpReader(input).Read(); }

const Format kDumpFormat{.description = "a tracegraph dump",
                         .looks_like = LooksLikeDump,
                         .read = [](const OpenFile& file, FileContents& contents) -> absl::Status {
                           TG_ASSIGN_OR_RETURN(contents.traces.emplace_back(), ReadDump(file.input));
                           return absl::OkStatus();
                         },
                         .holds_a_rank = true};

}  // namespace tracegraph
