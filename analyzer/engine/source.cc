#include "analyzer/engine/source.h"

#include <filesystem>

#include "analyzer/base/format.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/folders.h"
#include "schema/text.h"

namespace tracegraph {

absl::StatusOr<Source> FindSource(const std::string& input, bool salvage) {
  const auto [runs, skipped] = ListRuns(input);
  const std::string& folder = runs.front();
  if (!IsBundle(folder))
    return Source{.path = folder,
                  .rank_files = ListRankFiles(folder),
                  .runs = runs,
                  .not_read = {runs.begin() + 1, runs.end()},
                  .skipped = skipped};

  TG_ASSIGN_OR_RETURN(const Verification verified, VerifyBundle(folder));
  for (const auto& [file, problem] : verified.problems) {
    const bool read = file.starts_with(kBundleTraceFolder) || file.starts_with(kBundleReportsFolder) ||
                      file == kBundleInfoName || file == kManifestName;
    if (!read || salvage || std::filesystem::path(file).filename().string().starts_with('.')) continue;
    return InputError("bundle_changed", fmt::format("{}: {} is {}; --salvage reads it all the same",
                                                    schema::Printable(folder), Quote(file), problem));
  }
  const std::filesystem::path root = folder;
  Source source{.path = root / kBundleTraceFolder, .runs = runs, .not_read = runs, .is_bundle = true};
  source.rank_files = ListRankFiles(source.path);
  TG_ASSIGN_OR_RETURN(source.bundled_flags, BundleFlags(folder));
  if (std::error_code ignored; std::filesystem::exists(root / kBundleReportsFolder, ignored))
    source.bundled_reports = root / kBundleReportsFolder;
  return source;
}

}  // namespace tracegraph
