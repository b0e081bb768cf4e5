#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/output.h"
#include "analyzer/read/bundle.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> Verify(const Args& args) {
  if (!args.Has("BUNDLE")) return UsageError("usage", "name the bundle's folder");
  TG_ASSIGN_OR_RETURN(const Verification result, VerifyBundle(args.Text("BUNDLE")));
  const bool intact = result.problems.empty();
  Json document = NewDocument("verify");
  document.update({{"intact", intact}, {"files", result.files}, {"problems", Json::array()}});
  std::string text =
      intact ? fmt::format("intact: {}\n", Counted(static_cast<int64_t>(result.files), "file")) : "not intact\n";
  for (const auto& [file, problem] : result.problems) {
    document["problems"].push_back({{"file", file}, {"problem", problem}});
    text += fmt::format("  {:<9}{}\n", problem, schema::Printable(file));
  }
  TG_RETURN_IF_ERROR(Emit(args, document, [&text] { return text; }));
  return intact ? kDone : kGateFailed;
}

}  // namespace

Command VerifyCommand() {
  return Command{.name = "verify",
                 .help = "Find any changed, missing or extra file in a bundle",
                 .footer = "It exits 1 if there is one.\n\nExample:\n  tracegraph verify bundle/",
                 .flags = {{"BUNDLE", "DIR", "What report --bundle wrote"}},
                 .run = Verify}
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
