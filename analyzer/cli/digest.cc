#include "analyzer/results/digest.h"

#include <filesystem>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/engine/many_ranks.h"
#include "analyzer/read/one_run.h"
#include "analyzer/read/ranks.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".digest.jsonl";

// The user's flags, plus flags that fix the steps that were chosen.
std::vector<std::string> FlagsToFollow(std::map<std::string, std::string> flags, const schema::StepChoice& followed) {
  using enum schema::Mode;
  if (followed.mode != kAuto) flags[std::string(schema::OptionOf(followed.mode).flag)] = followed.marker;
  if (followed.mode != kWhole) flags["update"] = std::to_string(followed.step.value_or(1));
  flags.erase("rank");
  std::vector<std::string> words;
  for (const Flag& flag : InputFlags()) {
    if (flags.contains(flag.name))
      words.push_back("--" + flag.name + (flag.value.empty() ? "" : "=" + flags[flag.name]));
  }
  return words;
}

// A digest's file name. Ranks without a number keep their order, and several hosts can share the folder.
std::string NameOf(const Digest& digest, size_t place) {
  const Provenance& provenance = digest.provenance;
  if (provenance.rank) return fmt::format("rank{}{}", *provenance.rank, kSuffix);
  return fmt::format("{}.{:06}{}", fs::path(provenance.file).filename().string(), place, kSuffix);
}

absl::StatusOr<int> WriteDigests(const Args& args) {
  TG_ASSIGN_OR_RETURN(const InputRequest request, InputRequestFrom(args, args.Text("INPUT")));
  const bool from_folder = !request.source.rank_files.empty();
  std::vector<std::string> files = from_folder ? request.source.rank_files : std::vector{request.source.path};
  TG_ASSIGN_OR_RETURN(Digests digests, DigestFiles(files, WithProgress(request)));

  Run one{.digests = std::move(digests.all), .files = files};
  TG_RETURN_IF_ERROR(KeepOneRun(one, {}));
  for (const Gap& gap : one.gaps.all()) Note(gap.message);
  digests.all = std::move(one.digests);
  Run identities;
  for (Digest& digest : digests.all) {
    digest.follow = FlagsToFollow(request.portable_flags, digests.followed);
    identities.digests.push_back({{.provenance = digest.provenance}});
  }
  TG_RETURN_IF_ERROR(AssignRanks(identities));
  if (digests.lacking > 0) Note(Counted(digests.lacking, "rank") + " left out, without the chosen step");

  const std::string output = args.Text("output");
  std::ranges::copy(request.source.not_read, std::back_inserter(files));
  std::error_code ignored;
  const bool named_as_file = output.empty() || output == "-" || output.ends_with(".json") || output.ends_with(".jsonl");
  if (!output.ends_with('/') && !fs::is_directory(output, ignored) && (named_as_file || !from_folder)) {
    TG_RETURN_IF_ERROR(WriteOutput(output, files, [&digests](std::ostream& out) {
      for (Digest& digest : digests.all) out << DigestText(std::move(digest));
    }));
    return kDone;
  }
  for (size_t i = 0; i < digests.all.size(); ++i) {
    const std::string path = fs::path(output) / NameOf(digests.all[i], i);
    TG_RETURN_IF_ERROR(
        WriteOutput(path, files, [&](std::ostream& out) { out << DigestText(std::move(digests.all[i])); }));
  }
  Note(fmt::format("wrote {} into {}", Counted(std::ssize(digests.all), "digest"), schema::Printable(output)));
  return kDone;
}

}  // namespace

Command DigestCommand() {
  return Command{
      .name = "digest",
      .help = "Reduce each rank to a small file, for jobs with many ranks",
      .footer = "Example:\n  tracegraph digest run/ --output digests/ && tracegraph summary digests/",
      .flags = {{"output", "PATH", "A folder, for a file a rank, or one .jsonl file (default standard output)"},
                {"format", "text|json", "How to print an error (default text)"}},
      .run = WriteDigests}
      .With(InputFlags());
}

}  // namespace tracegraph::cli
