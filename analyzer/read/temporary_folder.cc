#include "analyzer/read/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "schema/options.h"

namespace tracegraph {

namespace fs = std::filesystem;

absl::StatusOr<TemporaryFolder> TemporaryFolder::Make() {
  const std::string parent = schema::GetVariable("TMPDIR").value_or("/tmp");
  std::error_code ignored;
  std::string path = fs::absolute(parent, ignored) / "tracegraph-XXXXXX";
  if (mkdtemp(path.data()) != nullptr) return TemporaryFolder(path);
  return InputError("cannot_write", "cannot make a folder in " + parent + ": " +
                                        std::generic_category().message(errno) + "; set TMPDIR");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace tracegraph
