#include "analyzer/read/dump.h"

#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "analyzer/read/dump_header.h"
#include "analyzer/read/dump_record.h"
#include "analyzer/read/dump_tables.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

using schema::Field;
using schema::Kind;

bool IsBlank(std::string_view line) { return line.find_first_not_of(" \t\r") == std::string_view::npos; }

class DumpReader {
 public:
  explicit DumpReader(Input& input) : input_(input), tables_(trace_, segment_faults_) {}

  absl::StatusOr<Trace> Read() && {
    std::optional<std::string_view> line = input_.NextLine();
    while (line && IsBlank(*line)) line = input_.NextLine();
    TG_RETURN_IF_ERROR(input_.error());
    TG_ASSIGN_OR_RETURN(unknown_fields_, ReadDumpHeader(parser_, line.value_or(""), trace_));
    trace_.provenance.format = "tracegraph";
    records_ = 1;
    const auto parse = [this](json::Object& object) { return record_.Parse(object); };
    for (int64_t block_end = 0; true;) {
      if (input_.offset() >= block_end) block_end = ReadBlock();
      if (line = input_.NextLine(); !line) break;
      if (!IsBlank(*line)) HandleRecord(json::WithObject(parser_, *line, parse));
    }
    TG_RETURN_IF_ERROR(input_.error());
    CheckEnding();
    tables_.Finish();
    for (const auto& [loss, count] : losses_) AddLoss(trace_.gaps, loss, count);
    trace_.gaps.Count(gap::kUnknownRecords, unknown_kinds_, "record", "of an unknown kind skipped");
    trace_.gaps.Count(gap::kUnknownRecords, unknown_fields_, "unknown field", "skipped");
    return std::move(trace_);
  }

 private:
  // The quick way: the window's whole lines in one pass. It stops at the first that is not exactly one object, and
  // leaves the rest to be read singly, where one bad line cannot spoil another. Returns the offset of their end.
  int64_t ReadBlock() {
    const std::string_view block = input_.window().substr(0, input_.window().rfind('\n') + 1);
    const int64_t end = input_.offset() + std::ssize(block);
    simdjson::ondemand::document_stream stream;
    if (block.empty() ||
        parser_.iterate_many(block.data(), block.size(), block.size() + 1).get(stream) != simdjson::SUCCESS)
      return end;
    for (auto document : stream) {
      json::Object object;
      const char* after = block.end();
      if (document.get_object().get(object) != simdjson::SUCCESS || !record_.Parse(object)) break;
      std::ignore = document.current_location().get(after);
      if (!input_.ConsumeLineIfItEndsAt(after)) break;
      HandleRecord(/*parsed=*/true);
    }
    return end;
  }

  void HandleRecord(bool parsed) {
    ++records_;
    if (!parsed || !record_.Has(Field::kKind)) {
      segment_faults_.Add(fault::kMalformedRecord, input_.line(), "not a JSON object with a `kind`");
      return;
    }
    const std::optional<Kind> kind = schema::ParseEnum<Kind>(record_.Text(Field::kKind));
    if (!kind) {
      ++unknown_kinds_;
    } else if (kind == Kind::kHeader) {
      trace_.faults.Add(fault::kMalformedRecord, input_.line(), "a second header; keep each dump in a file of its own");
    } else if (const std::optional<Field> bad = record_.bad_field()) {
      segment_faults_.Add(fault::kMalformedRecord, input_.line(),
                          fmt::format("`{}` has the wrong type or an impossible value", schema::NameOf(*bad)));
    } else if (kind == Kind::kSeal) {
      Seal();
    } else if (kind == Kind::kEnd) {
      ended_ = true;
      --records_;
    } else {
      unknown_fields_ += record_.unknown_fields();
      tables_.Add(*kind, record_, input_.line());
    }
  }

  void Seal() {
    // More is no fault: another tool may have added records of its own.
    if (const int64_t sealed = record_.Number(Field::kRecords, 0); records_ - 1 < sealed) {
      segment_faults_.Add(
          fault::kMissingRecords, input_.line(),
          fmt::format("the seal counts {}, and the segment has {}", Counted(sealed, "record"), records_ - 1));
    }
    for (const auto& [loss, value] : record_.members()) {
      if (const auto* count = std::get_if<int64_t>(&value); count != nullptr && *count > 0) {
        int64_t& total = losses_[std::string(loss)];
        total = std::min(total + std::min(*count, kLargestTime), kLargestTime);
      }
    }
    KeepSegmentFaults();
    records_ = 0;
    sealed_updates_ = updates().size();
    sealed_probes_ = trace_.probes.size();
    sealed_ = true;
  }

  void CheckEnding() {
    if (!sealed_) {
      trace_.faults.Add(fault::kUnsealedCapture, input_.line(),
                        fmt::format("the capture has no seal: the file is cut off at byte {}", input_.offset()));
      KeepSegmentFaults();
    } else if (records_ > 0 || input_.cut()) {
      updates().resize(sealed_updates_);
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
  std::vector<LoggedUpdate>& updates() { return trace_.capture->updates; }

  Input& input_;
  Trace trace_;
  Faults segment_faults_;  // They count only once their segment is sealed: a torn tail is no fault.
  DumpTables tables_;
  json::Parser parser_;
  DumpRecord record_;
  int64_t records_ = 0;  // Since the last seal.
  size_t sealed_updates_ = 0;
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
  // Some writers escape the slashes. A dump that lost its header is claimed too, so that the error can say so.
  return has(line, schema::kDumpSchemaFamily) || has(line, R"(tracegraph\/dump\/)") ||
         has(head, R"({"kind":"name","id":)");
}

absl::StatusOr<Trace> ReadDump(Input& input) { return DumpReader(input).Read(); }

}  // namespace tracegraph
