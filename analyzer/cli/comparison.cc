#include "analyzer/cli/comparison.h"

#include <absl/strings/numbers.h>

#include "analyzer/base/format.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/render/text.h"

namespace tracegraph::cli {

std::span<const Flag> ComparisonFlags() {
  static const std::vector<Flag> kFlags = {
      {"tolerance", "PERCENT", "A smaller change is none (default 2)"},
      {"allow-different", "", "Give a verdict even if the two cannot be compared"},
      {"ignore-tag", "KEY", "This tag may differ: it says which code ran, not what it ran on", true},
  };
  return kFlags;
}

std::span<const Flag> VerdictFlags() {
  static const std::vector<Flag> kFlags = {
      {"limit", "N", "At most N rows in each list (default 12)"},
      {"fail-on-regression", "", "Exit 1 on regressed, and 3 on incomparable"},
  };
  return kFlags;
}

absl::StatusOr<CompareOptions> CompareOptionsFrom(const Args& args) {
  CompareOptions options{.allow_different = args.Has("allow-different"), .ignored_tags = args.All("ignore-tag")};
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> limit, args.Number("limit", 0));
  if (limit) options.limit = static_cast<size_t>(*limit);
  std::string tolerance = args.Text("tolerance");
  if (tolerance.ends_with('%')) tolerance.pop_back();
  if (!args.Has("tolerance") || (absl::SimpleAtod(tolerance, &options.tolerance_percent) &&
                                 options.tolerance_percent >= 0 && options.tolerance_percent <= 1e6))
    return options;
  return UsageError("usage", "--tolerance takes a percentage such as 2, not " + Quote(args.Text("tolerance")));
}

SideInput CandidateSide(const Args& args, const std::string& path) {
  return {path, [args](const std::string& run, size_t cycle) -> absl::StatusOr<Engine> {
            TG_ASSIGN_OR_RETURN(InputRequest request, InputRequestFrom(args, run));
            request.options.read.cycle = cycle;
            return Open(request);
          }};
}

SideInput BaselineSide(const Args& args, const std::string& path) {
  Args flags = args;
  for (const char* flag : {"nsight-dir", "checkpoint"}) flags.Slot(flag).clear();
  return CandidateSide(flags, path);
}

absl::StatusOr<std::optional<Comparison>> CompareIfAsked(const Args& args, const Engine& engine, size_t limit,
                                                         std::vector<std::string>& input_paths) {
  if (!args.Has("baseline")) return std::nullopt;
  TG_ASSIGN_OR_RETURN(CompareOptions options, CompareOptionsFrom(args));
  options.limit = limit;
  SideInput candidate = CandidateSide(args, args.Text("INPUT"));
  candidate.first_run = &engine;
  return CompareInputs(BaselineSide(args, args.Text("baseline")), candidate, options, input_paths);
}

absl::StatusOr<int> PrintComparison(const Args& args, const SideInput& baseline, const SideInput& candidate,
                                    const CompareOptions& options) {
  std::vector<std::string> inputs;
  TG_ASSIGN_OR_RETURN(const Comparison comparison, CompareInputs(baseline, candidate, options, inputs));
  TG_RETURN_IF_ERROR(Emit(args, ToValue(comparison), [&comparison] { return CompareText(comparison); }, inputs));
  if (!args.Has("fail-on-regression")) return kDone;
  if (comparison.verdict == Verdict::kIncomparable) return kUnusableInput;
  return comparison.verdict == Verdict::kRegressed ? kGateFailed : kDone;
}

}  // namespace tracegraph::cli
