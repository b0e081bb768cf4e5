#include "analyzer/read/folders.h"

#include <algorithm>
#include <memory>

#include "analyzer/base/format.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/foreign_formats.h"
#include "analyzer/read/io/byte_source.h"
#include "analyzer/read/run_reader.h"
#include "schema/dump.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

// JAX writes to plugins/profile/DATE/ under its log folder, and a set of runs may hold such folders.
constexpr int kDeepestRun = 5;
constexpr size_t kMostNamedFiles = 3;

struct Identified {
  const Format* format = nullptr;
  bool stray = false;
  bool foreign = false;
};

Identified Identify(const fs::path& file, const Limits& limits) {
  absl::StatusOr<std::unique_ptr<ByteSource>> source = OpenBytes(file);
  // Reading such a file as a dump will say what is wrong with it.
  if (!source.ok() || file.string().ends_with(schema::kDumpSuffix)) return {&kDumpFormat};
  Input input(*std::move(source), limits);
  if (input.window().empty() && file.extension() != ".csv") return {};
  if (!input.error().ok()) return {&kDumpFormat};
  if (const std::optional<ForeignFormat> foreign = ForeignFormatOf(input.window()))
    return {.foreign = foreign->is_recording};
  const Format* format = DetectFormat(input.window());
  // Any JSON looks like a Chrome trace. A file that is longer than its first block has to be read to tell.
  if (format == &kChromeFormat && !Holds(input.window(), "\"ph\"") && !Holds(input.window(), "traceEvents") &&
      !input.Fill() && !input.cut())
    return {.stray = true};
  return {format};
}

// A spawned data loader may have counted its own ranges as steps. Without a trainer's dump beside it, it stands.
void TakeLoadersOut(FolderContents& contents) {
  bool has_trainer = false;
  for (const auto& [file, format] : contents.traces) {
    if (!file.ends_with(schema::kDumpSuffix) || contents.traces.size() < 2) continue;
    const absl::StatusOr<Provenance> provenance = ReadDumpProvenance(file);
    if (provenance.ok() && provenance->loader) contents.loaders.push_back(file);
    has_trainer |= provenance.ok() && !provenance->loader;
  }
  if (!has_trainer) contents.loaders.clear();
  std::erase_if(contents.traces, [&](const FolderContents::File& file) {
    return std::ranges::binary_search(contents.loaders, file.path);
  });
}

// Any text or CSV file looks like one of Nsight's reports until it is read, and any JSON like a Chrome trace.
bool HoldsARun(const FolderContents& contents) {
  return std::ranges::any_of(contents.traces, [](const FolderContents::File& file) {
    if (file.format->nsight != NsightForm::kStats && file.format != &kChromeFormat) return true;
    absl::StatusOr<std::unique_ptr<ByteSource>> source = OpenBytes(file.path);
    if (!source.ok()) return false;
    Input input(*std::move(source), {});
    if (file.format == &kChromeFormat) {
      return std::ranges::any_of(schema::Names("traceEvents", "deviceProperties", "\"pid\""),
                                 [&input](std::string_view key) { return Holds(input.window(), key); });
    }
    nsight::Reports reports;
    return CodeOf(nsight::ReadReports(input, file.path, reports)) != kUnknownFormat && !reports.tables.empty();
  });
}

}  // namespace

const Format* DetectFormat(std::string_view head) {
  if (ForeignFormatOf(head)) return nullptr;
  for (const bool loose : {false, true}) {
    for (const Format* format : kFormats) {
      if (format->loose == loose && format->looks_like(head)) return format;
    }
  }
  return nullptr;
}

FolderContents::FolderContents(const std::string& folder, const Limits& limits) {
  std::vector<std::string> files;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) continue;
    std::error_code ignored;
    if (entry->is_directory(ignored)) folders.push_back(entry->path());
    if (entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  std::ranges::sort(folders);
  for (const std::string& file : files) {
    const Identified found = Identify(file, limits);
    if (found.format != nullptr) traces.push_back({file, found.format});
    if (found.stray) strays.push_back(file);
    if (found.foreign) foreign.push_back(file);
  }
  TakeLoadersOut(*this);
}

RunList ListRuns(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored) || IsBundle(path)) return {{path}};
  FolderContents top(path);
  if (top.folders.empty() || HoldsARun(top)) return {{path}};
  RunList list;
  std::string unreadable = path;  // Reading this folder will name the format of what it holds.
  std::vector<std::string> level = std::move(top.folders);
  for (int depth = 1; depth <= kDeepestRun && list.runs.empty(); ++depth) {
    for (const std::string& folder : std::exchange(level, {})) {
      if (IsBundle(folder)) {
        list.skipped.push_back(folder);
        continue;
      }
      const FolderContents contents(folder);
      if (HoldsARun(contents)) list.runs.push_back(folder);
      if (!contents.foreign.empty() && top.foreign.empty() && unreadable == path) unreadable = folder;
      // A link may lead back up.
      if (!fs::is_symlink(folder, ignored)) std::ranges::copy(contents.folders, std::back_inserter(level));
    }
  }
  if (list.runs.empty()) list.runs = list.skipped.empty() ? std::vector{unreadable} : std::exchange(list.skipped, {});
  return list;
}

bool IsTraceFile(const std::string& file) {
  const Format* format = Identify(file, {}).format;
  return format != nullptr && (format->nsight != NsightForm::kStats || file.ends_with(".csv"));
}

std::vector<std::string> ListRankFiles(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& [file, format] : FolderContents(folder).traces) {
    if (format->holds_a_rank) files.push_back(file);
  }
  return files;
}

void NoteSkipped(const std::vector<std::string>& paths, std::string_view noun, std::string_view why, Gaps& gaps) {
  std::string names;
  for (size_t i = 0; i < std::min(paths.size(), kMostNamedFiles); ++i)
    names += (i == 0 ? "" : ", ") + Quote(fs::path(paths[i]).filename().string());
  gaps.Count(gap::kSkippedFiles, std::ssize(paths), noun,
             fmt::format("skipped {}: {}{}", why, names, paths.size() > kMostNamedFiles ? ", ..." : ""));
}

}  // namespace tracegraph
