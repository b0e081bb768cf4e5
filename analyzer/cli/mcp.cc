#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "analyzer/base/format.h"
#include "analyzer/cli/capture.h"
#include "analyzer/cli/command.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

// The package's folder replaces the current one on sys.path, where a file named mcp.py would be run.
constexpr const char* kStartServer =
    "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv[1]]; "
    "from tracegraph._mcp import main; main(sys.argv[2], int(sys.argv[3]), sys.argv[4:])";

absl::StatusOr<int> ServeMcp(const Args& args) {
  namespace fs = std::filesystem;
  const std::optional<int64_t> memory = schema::ParseSize(args.Get("max-memory").value_or("4G"));
  if (memory.value_or(0) == 0)
    return UsageError("usage", "--max-memory takes a size such as 4G, not " + Quote(args.Text("max-memory")));
  TG_ASSIGN_OR_RETURN(const fs::path packages, FindInstalled("python"));
  const fs::path bin = packages.parent_path().parent_path() / "bin";
  const std::string beside = bin / "python3";
  const std::string python = args.Get("python").value_or(access(beside.c_str(), X_OK) == 0 ? beside : "python3");

  std::vector<std::string> words = {
      python, "-c", kStartServer, packages, bin / "tracegraph", std::to_string(memory.value_or(0))};
  for (const std::string& folder : args.Has("DIR") ? args.All("DIR") : std::vector<std::string>{"."}) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored))
      return UsageError("usage", Quote(folder) + " is not a folder");
    words.push_back(folder);
  }
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(python.c_str(), pointers.data());
  return UsageError("usage", fmt::format("cannot run {}: {}; name a Python that has the mcp package with --python",
                                         Quote(python), std::generic_category().message(errno)));
}

}  // namespace

Command McpCommand() {
  return Command{
      .name = "mcp",
      .help = "Serve read-only tools to a coding agent, over standard input and output",
      .footer = "It needs the mcp package: pip install 'tracegraph[mcp]'\n\nExample:\n  tracegraph mcp runs/",
      .flags = {{"DIR", "PATH", "The folders that it may read (default: the current one)", true},
                {"max-memory", "SIZE", "How much the traces that stay open may take (default 4G)"},
                {"python", "FILE", "The Python to run it in (default: the one beside tracegraph, or python3)"}},
      .run = ServeMcp};
}

}  // namespace tracegraph::cli
