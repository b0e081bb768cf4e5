#include "analyzer/cli/capture.h"

#include <array>
#include <filesystem>
#include <random>

#include "analyzer/cli/output.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/read/temporary_folder.h"
#include "analyzer/trace/wording.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kInjectionVariables = {schema::kCudaInjectionVariable, schema::kNvtxInjectionVariable};

std::vector<std::string> Notes(const std::string& folder, std::string_view kind) {
  std::vector<std::string> notes;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kind)) notes.push_back(schema::ReadTextFile(entry->path()));
  }
  return notes;
}

// A launcher and its helpers may miss too. The process that saw most is the one that the user means.
std::string WeightiestMiss(const std::vector<std::string>& notes) {
  std::pair<int64_t, std::string> best{-1, ""};
  for (const std::string& note : notes) {
    const size_t end = note.find('\n');
    if (end != std::string::npos)
      best = std::max(best, {schema::ParseInteger(note.substr(0, end)).value_or(0), note.substr(end + 1)});
  }
  return best.second;
}

}  // namespace

absl::StatusOr<std::string> FindInstalled(const std::string& name) {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib" / name;
  if (fs::exists(path, error)) return path.string();
  return InputError("library_not_found",
                    schema::Printable(path.string()) + " is missing; this tracegraph was built without capture");
}

std::map<std::string, std::string> OtherInjectedTools() {
  std::map<std::string, std::string> tools;
  for (const char* variable : kInjectionVariables) {
    const std::optional<std::string> library = schema::GetVariable(variable);
    if (library && !library->ends_with(kLibraryName)) tools[variable] = *library;
  }
  return tools;
}

absl::StatusOr<Captured> Capture(ChildSpec spec, const std::string& folder, bool stops) {
  TG_ASSIGN_OR_RETURN(const std::string library, FindInstalled(kLibraryName));
  TG_ASSIGN_OR_RETURN(const TemporaryFolder notes, TemporaryFolder::Make());
  for (const auto& [variable, other] : OtherInjectedTools())
    Note(fmt::format("{} named {}, which will not be loaded", variable, schema::Printable(other)));
  for (const char* variable : kInjectionVariables) spec.environment[variable] = library;
  std::random_device random;
  spec.environment[schema::kRunIdVariable] = fmt::format("run-{:08x}{:08x}", random(), random());
  spec.environment[schema::kNotesVariable] = notes.path();
  spec.environment[schema::VariableOf(schema::kOutputOption)] = fs::absolute(folder);
  if (stops) spec.should_stop = [&notes] { return !Notes(notes.path(), schema::kStopNote).empty(); };

  EndProgress();
  const ChildResult child = RunChild(spec);
  return Captured{.child = child,
                  .loaded = !Notes(notes.path(), schema::kLoadedNote).empty(),
                  .left_to_other_ranks = !Notes(notes.path(), schema::kSkippedNote).empty(),
                  .dumps = Notes(notes.path(), schema::kDumpNote),
                  .miss = WeightiestMiss(Notes(notes.path(), schema::kMissNote))};
}

}  // namespace tracegraph::cli
