#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/output.h"
#include "analyzer/read/bundle.h"
#include "analyzer/render/text.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

absl::StatusOr<int> Verify(const Args& args) {
  if (!args.Has("BUNDLE")) return UsageError("usage", "name the bundle's folder");
  TG_ASSIGN_OR_RETURN(const Verification result, VerifyBundle(args.Text("BUNDLE")));
  VerifyResult verify{.files = static_cast<int64_t>(result.files)};
  for (const auto& [file, problem] : result.problems) verify.problems.push_back({file, problem});
  TG_RETURN_IF_ERROR(Emit(args, ToValue(verify), [&verify] { return VerifyText(verify); }));
  return verify.intact() ? kDone : kGateFailed;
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
