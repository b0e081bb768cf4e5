// The table of input formats. To add one, define its `Format` in a file of its own, and list it here.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/nsight/reports.h"
#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// A file whose first block is in `input`'s window.
struct OpenFile {
  const std::string& path;
  Input& input;
  const ReadOptions& options;
};

// Where a reader puts what it finds.
struct FileContents {
  std::vector<Trace> traces;
  std::vector<Digest> digests;
  nsight::Reports& reports;  // Shared by all files of a folder, since several reports make one recording.
};

// Nsight Systems writes one recording in three forms, which often share a folder.
enum class NsightForm : uint8_t { kNone, kSqlite, kNsysRep, kStats };

struct Format {
  // Shown in the error for a file of unknown format. Empty leaves this format out of that message.
  std::string_view description;
  bool (*looks_like)(std::string_view head);
  absl::Status (*read)(const OpenFile& file, FileContents& contents);
  bool loose = false;  // `looks_like` also accepts other formats, so this format is tried last.
  // Each file has one rank's events and can be read alone, so a folder can be digested file by file.
  bool holds_a_rank = false;
  NsightForm nsight = NsightForm::kNone;
};

extern const Format kDumpFormat, kDigestFormat, kNsightSqliteFormat, kNsysRepFormat, kChromeFormat, kCandleFormat,
    kNsightStatsFormat;
inline constexpr std::array kFormats = {&kDumpFormat,   &kDigestFormat, &kNsightSqliteFormat, &kNsysRepFormat,
                                        &kChromeFormat, &kCandleFormat, &kNsightStatsFormat};

}  // namespace tracegraph
