// The three forms of an Nsight Systems recording, as rows of the table of formats.
#include <filesystem>
#include <fstream>

#include "analyzer/base/temporary_path.h"
#include "analyzer/read/formats.h"
#include "analyzer/read/nsight/sqlite.h"

namespace tracegraph {
namespace {

// SQLite and nsys both need a plain file, so one that is compressed or piped is unpacked first.
template <NsightForm kForm>
absl::Status ReadThroughSqlite(const OpenFile& file, FileContents& contents) {
  constexpr bool kIsSqlite = kForm == NsightForm::kSqlite;
  Input& input = file.input;
  std::string path = file.path;
  std::error_code ignored;
  const bool plain = path != "-" && !input.compressed() && std::filesystem::is_regular_file(path, ignored);
  if (plain && std::filesystem::file_size(path, ignored) > static_cast<uint64_t>(file.options.limits.input_bytes))
    return input.TooLarge();
  if (plain && kIsSqlite) {
    TG_ASSIGN_OR_RETURN(contents.traces, ReadNsightSqlite(path, input.threads()));
    return absl::OkStatus();
  }

  TG_ASSIGN_OR_RETURN(const TemporaryPath scratch, TemporaryPath::MakeFolder());
  const std::string database = scratch.path() + "/export.sqlite";
  if (!plain || !path.ends_with("rep")) {  // nsys recognises a report by its file extension.
    path = kIsSqlite ? database : scratch.path() + "/report.nsys-rep";
    std::ofstream copy(path, std::ios::binary);
    for (bool more = true; more && copy; more = input.Fill()) {
      copy << input.window();
      input.Consume(input.window().size());
    }
    TG_RETURN_IF_ERROR(input.error());
    if (!copy.flush()) return InputError("cannot_write", "no room to unpack it in " + scratch.path() + "; set TMPDIR");
  }
  if (!kIsSqlite) TG_RETURN_IF_ERROR(file.options.export_report(path, database));
  TG_ASSIGN_OR_RETURN(contents.traces, ReadNsightSqlite(database, input.threads()));
  if (input.cut()) contents.traces.front().faults.Add(fault::kTruncatedInput, {}, input.CutMessage());
  return absl::OkStatus();
}

absl::Status ReadStats(const OpenFile& file, FileContents& contents) {
  return nsight::ReadReports(file.input, file.path, contents.reports);
}

}  // namespace

const Format kNsightSqliteFormat{.description = "an Nsight Systems export or report",
                                 .looks_like = LooksLikeSqlite,
                                 .read = ReadThroughSqlite<NsightForm::kSqlite>,
                                 .holds_a_rank = true,
                                 .nsight = NsightForm::kSqlite};

const Format kNsysRepFormat{
    .looks_like = LooksLikeNsysRep, .read = ReadThroughSqlite<NsightForm::kNsysRep>, .nsight = NsightForm::kNsysRep};

const Format kNsightStatsFormat{
    .looks_like = nsight::LooksLikeReport, .read = ReadStats, .loose = true, .nsight = NsightForm::kStats};

}  // namespace tracegraph
