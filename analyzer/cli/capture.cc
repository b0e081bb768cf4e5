#include "analyzer/cli/capture.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/terminal.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kInjectionVariables = {schema::kCudaInjectionVariable, schema::kNvtxInjectionVariable};

// The library's notes of one kind, by the process that left them.
std::map<pid_t, std::string> NotesByProcess(const std::string& folder, std::string_view kind) {
  std::map<pid_t, std::string> notes;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kind)) continue;
    notes[static_cast<pid_t>(schema::ParseInteger(name.substr(kind.size())).value_or(0))] =
        schema::ReadTextFile(entry->path());
  }
  return notes;
}

std::vector<std::string> Notes(const std::string& folder, std::string_view kind) {
  std::vector<std::string> texts;
  for (auto& [pid, text] : NotesByProcess(folder, kind)) texts.push_back(std::move(text));
  return texts;
}

std::string AnyNote(const std::string& folder, std::string_view kind) {
  const std::vector<std::string> notes = Notes(folder, kind);
  return notes.empty() ? "" : notes.front();
}

std::optional<StopRequest> StopRequestIn(const std::string& folder) {
  StopRequest request;
  for (const auto& [pid, text] : NotesByProcess(folder, schema::kStopNote)) request.finished.insert(pid);
  if (request.finished.empty()) return std::nullopt;
  for (const std::string_view kind : {schema::kLoadedNote, schema::kSkippedNote}) {
    for (const auto& [pid, text] : NotesByProcess(folder, kind)) request.others.insert(pid);
  }
  for (const auto& [pid, text] : NotesByProcess(folder, schema::kGoesOnNote))
    request.steps_since[pid] = schema::ParseInteger(text).value_or(0);
  return request;
}

bool RunsUnderTorchrun(pid_t pid) {
  return std::ranges::any_of(schema::EnvironmentOfProcess(pid),
                             [](std::string_view variable) { return variable.starts_with("TORCHELASTIC_RUN_ID="); });
}

std::string StandardErrorOf(const ChildSpec& spec) {
  if (const std::string& file = spec.log_file.empty() ? spec.error_file : spec.log_file; !file.empty()) {
    close(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    return schema::IdentityOfFile(file);
  }
  return fcntl(STDERR_FILENO, F_GETFD) == 0 ? schema::IdentityOfFile("/proc/self/fd/2") : "none";
}

// The program's processes that are still running after a short wait. The wait is for helpers such as multiprocessing's
// resource tracker, which always outlive the program briefly.
Processes Detached(const std::string& mark) {
  constexpr std::chrono::milliseconds kMoment{100};
  if (ProcessesWith(mark).empty()) return {};
  std::this_thread::sleep_for(kMoment);
  return ProcessesWith(mark);
}

// A launcher and its helpers may also report that they captured nothing. The process that saw the most activity is the
// one that the user means.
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

absl::StatusOr<Captured> Capture(ChildSpec spec, const std::string& folder,
                                 std::optional<std::chrono::nanoseconds> grace) {
  TG_ASSIGN_OR_RETURN(const std::string library, FindInstalled(kLibraryName));
  TG_ASSIGN_OR_RETURN(const TemporaryPath scratch, TemporaryPath::MakeFolder());
  const std::string& notes = scratch.path();
  for (const auto& [variable, other] : OtherInjectedTools())
    Note(fmt::format("{} named {}, which will not be loaded", variable, schema::Printable(other)));
  if (const std::optional<std::string> outer = schema::GetVariable(schema::kNotesVariable))
    std::ofstream(fs::path(*outer) / fmt::format("{}{}", schema::kNestedNote, getpid())) << folder;

  for (const char* variable : kInjectionVariables) spec.environment[variable] = library;
  std::random_device random;
  const std::string run_id = fmt::format("run-{:08x}{:08x}", random(), random());
  const std::string mark = fmt::format("{}={}", schema::kRunIdVariable, run_id);
  spec.environment[schema::kRunIdVariable] = run_id;
  spec.environment[schema::kNotesVariable] = notes;
  spec.environment[schema::VariableOf(schema::kOutputOption)] = fs::absolute(folder);
  spec.environment[schema::kStderrVariable] = StandardErrorOf(spec);

  bool stopped_torchrun = false;
  const auto ask = [&] {
    std::optional<StopRequest> request = StopRequestIn(notes);
    stopped_torchrun = stopped_torchrun || (request && !RunsUnderTorchrun(getpid()) &&
                                            std::ranges::any_of(request->finished, RunsUnderTorchrun));
    return request;
  };
  const auto on_slow_end = [grace] {
    Note(fmt::format("the capture is done; waiting up to {} for the program to end after SIGTERM (--grace)",
                     FormatDuration(grace.value_or(std::chrono::nanoseconds()).count())));
  };
  if (grace) spec.stop = StopPolicy{ask, *grace, mark, on_slow_end};

  EndProgress();
  Captured captured{.child = RunChild(spec),
                    .loaded = !Notes(notes, schema::kLoadedNote).empty(),
                    .left_to_other_ranks = !Notes(notes, schema::kSkippedNote).empty(),
                    .dumps = Notes(notes, schema::kDumpNote),
                    .miss = WeightiestMiss(Notes(notes, schema::kMissNote)),
                    .write_failure = AnyNote(notes, schema::kFailedNote),
                    .nested_folder = AnyNote(notes, schema::kNestedNote),
                    .stopped_torchrun = stopped_torchrun};
  if (captured.dumps.empty()) captured.detached = Detached(mark);
  for (const std::string& messages : Notes(notes, schema::kMessageNote)) {
    for (const std::string& message : schema::Split(messages, '\0')) Note(message);
  }
  return captured;
}

}  // namespace tracegraph::cli
