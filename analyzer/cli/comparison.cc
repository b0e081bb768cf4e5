#include "analyzer/cli/comparison.h"

#include <absl/strings/numbers.h>

#include "analyzer/base/format.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/render/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<Side> ReadSide(Args flags, Paths& paths, std::vector<std::string>& files) {
  Side side{flags.Text("INPUT")};
  for (const std::string& run : ListRuns(side.input)) {
    flags.Slot("INPUT") = {run};
    TG_ASSIGN_OR_RETURN(const Loaded loaded, Load(flags));
    TG_ASSIGN_OR_RETURN(side.runs.emplace_back(), ProfileOf(loaded.Ask(), paths));
    std::ranges::copy(loaded.sources, std::back_inserter(files));
  }
  return side;
}

}  // namespace

std::span<const Flag> ComparisonFlags() {
  static const std::vector<Flag> kFlags = {
      {"tolerance", "PERCENT", "A smaller change is none (default 2)"},
      {"allow-different", "", "Give a verdict even if the two cannot be compared"},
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
  CompareOptions options{.allow_different = args.Has("allow-different")};
  TG_ASSIGN_OR_RETURN(const std::optional<int64_t> limit, args.Number("limit", 0));
  if (limit) options.limit = static_cast<size_t>(*limit);
  std::string tolerance = args.Text("tolerance");
  if (tolerance.ends_with('%')) tolerance.pop_back();
  if (!args.Has("tolerance") || (absl::SimpleAtod(tolerance, &options.tolerance_percent) &&
                                 options.tolerance_percent >= 0 && options.tolerance_percent <= 1e6))
    return options;
  return UsageError("usage", "--tolerance takes a percentage such as 2, not " + Quote(args.Text("tolerance")));
}

absl::StatusOr<Comparison> CompareWith(const std::string& baseline, const Args& flags, const CompareOptions& options) {
  Comparison comparison;
  Paths paths;
  TG_ASSIGN_OR_RETURN(const Side old, ReadSide(ForInput(flags, baseline), paths, comparison.files));
  TG_ASSIGN_OR_RETURN(const Side now, ReadSide(flags, paths, comparison.files));
  comparison.document = Compare(old, now, paths, options);
  return comparison;
}

absl::StatusOr<Comparison> CompareIfAsked(const Args& args, size_t limit) {
  if (!args.Has("baseline")) return Comparison();
  if (args.Text("INPUT") == "-")
    return UsageError("usage", "with --baseline, INPUT is read twice, so it must be a file");
  TG_ASSIGN_OR_RETURN(CompareOptions options, CompareOptionsFrom(args));
  options.limit = limit;
  return CompareWith(args.Text("baseline"), args, options);
}

absl::StatusOr<int> EmitComparison(const Args& args, const Comparison& comparison) {
  const Json& document = comparison.document;
  TG_RETURN_IF_ERROR(Emit(args, document, [&document] { return CompareText(document); }, comparison.files));
  if (!args.Has("fail-on-regression")) return kDone;
  if (document["verdict"] == "incomparable") return kUnusableInput;
  return document["verdict"] == "regressed" ? kGateFailed : kDone;
}

}  // namespace tracegraph::cli
