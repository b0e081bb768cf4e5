#include "analyzer/results/baseline/check.h"

#include <absl/strings/str_replace.h>

#include <filesystem>

#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/render/text.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr int64_t kUsualLimit = 100;

// An existing file that is not a baseline is an error, so it is never overwritten.
absl::StatusOr<BaselineFile> ReadBaseline(const std::string& path, bool may_be_new) {
  std::error_code ignored;
  const std::string text = schema::ReadTextFile(path);
  const bool absent = !std::filesystem::exists(path, ignored);
  if (may_be_new && (absent || std::filesystem::file_size(path, ignored) == 0)) return BaselineFile();
  if (absent)
    return InputError("input_not_found", schema::Printable(path) + " does not exist; --update-baseline writes it");
  absl::StatusOr<BaselineFile> file = BaselineFile::Parse(text);
  return file.ok() ? file : At(schema::Printable(path), file.status());
}

// A later release may find other steps in the same trace. Where nothing chose them but our search, the baseline's own
// selection is used, if the trace has it.
void FollowBaseline(const BaselineFile& baseline, Engine& engine) {
  const StepList& list = engine.analysis().lead().list;
  const auto recorded = baseline.facts.find({"run", "selection"});
  if (recorded == baseline.facts.end() || recorded->second == list.SelectionText() || list.basis == StepBasis::kFlag ||
      list.basis == StepBasis::kCapture || list.basis == StepBasis::kConventionalName)
    return;
  const std::string between = "--between ";
  schema::StepChoice choice = engine.analysis().selection().choice;
  if (recorded->second == schema::SelectionFlags(schema::Mode::kWhole, "")) {
    choice.mode = schema::Mode::kWhole;
  } else if (recorded->second.starts_with(between)) {
    choice.mode = schema::Mode::kBetween;
    choice.marker = absl::StrReplaceAll(recorded->second.substr(between.size()), {{"'\\''", "'"}, {"'", ""}});
  }
  // If that fails, the check reports the selection as a difference.
  engine.Choose(choice).IgnoreError();
}

absl::StatusOr<int> CheckRun(const Args& args) {
  const std::string path = args.Text("baseline");
  const bool rewrites = args.Has("update-baseline");
  if (path.empty() || path == "-") return UsageError("usage", "name the baseline's file with --baseline");
  if (rewrites) TG_RETURN_IF_ERROR(CheckOutputsDiffer({{"--baseline", path}, {"--output", args.Text("output")}}));
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> limit, args.Number("limit", 0));
  TG_ASSIGN_OR_RETURN(BaselineFile baseline, ReadBaseline(path, rewrites));
  TG_ASSIGN_OR_RETURN(const InputRequest request, InputRequestFrom(args, args.Text("INPUT")));
  TG_ASSIGN_OR_RETURN(Engine engine, Open(request));
  if (!rewrites) FollowBaseline(baseline, engine);
  TG_ASSIGN_OR_RETURN(Facts facts, engine.BaselineFacts());

  CheckResult check =
      Check(baseline, facts, baseline.facts.empty() && rewrites ? 0 : static_cast<size_t>(limit.value_or(kUsualLimit)));
  check.baseline_file = path;
  check.gaps = ShownGaps(ListGaps(engine.analysis()));
  std::vector<std::string> inputs = engine.input_paths();
  if (rewrites) {
    baseline.facts = std::move(facts);
    TG_RETURN_IF_ERROR(WriteOutput(path, inputs, [&baseline](std::ostream& out) { out << baseline.Text(); }));
    check.passed = check.updated = true;
  }
  inputs.push_back(path);
  TG_RETURN_IF_ERROR(Emit(args, ToValue(check), [&check] { return CheckText(check); }, inputs));
  return check.passed ? kDone : kGateFailed;
}

}  // namespace

Command CheckCommand() {
  return Command{.name = "check",
                 .help = "Hold what a step does against a baseline file that has no timings",
                 .footer =
                     "It exits 1 on any difference beyond the file's tolerances.\n\n"
                     "Example:\n  tracegraph check run/ --baseline train.baseline",
                 .flags = {{"baseline", "FILE", "The baseline, which is meant to be committed"},
                           {"update-baseline", "", "Write it from this run, keeping its tolerances and ignored paths"},
                           {"limit", "N", "Show at most N differences (default 100)"}},
                 .run = CheckRun}
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
