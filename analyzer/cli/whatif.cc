#include "analyzer/results/whatif.h"

#include <absl/strings/numbers.h>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/requests.h"
#include "analyzer/render/text.h"

namespace tracegraph::cli {
namespace {

constexpr double kLargestFactor = 1e6;

absl::StatusOr<Scaling> ParseScale(const std::string& word) {
  const size_t equals = word.rfind('=');
  Scaling scale{word.substr(0, equals)};
  const bool parsed =
      equals != std::string::npos && equals > 0 && absl::SimpleAtod(word.substr(equals + 1), &scale.factor);
  if (parsed && scale.factor >= 0 && scale.factor <= kLargestFactor) return scale;
  return UsageError("usage", "--scale takes TEXT=FACTOR, as in attention=0.5, not " + Quote(word));
}

std::string FixNames() { return fmt::format("{}", fmt::join(schema::kNamesOf<Fix>, ", ")); }

}  // namespace

absl::StatusOr<WhatIfRequest> WhatIfRequestFrom(const Args& args) {
  std::vector<Scaling> scales;
  for (const std::string& word : args.All("scale")) {
    TG_ASSIGN_OR_RETURN(Scaling scale, ParseScale(word));
    scales.push_back(std::move(scale));
  }
  std::vector<Fix> tries;
  for (const std::string& word : args.All("try")) {
    const std::optional<Fix> fix = schema::ParseEnum<Fix>(word);
    if (!fix)
      return UsageError("usage",
                        fmt::format("--try takes one of {}, not {}{}", FixNames(), Quote(word),
                                    DidYouMean(word, {schema::kNamesOf<Fix>.begin(), schema::kNamesOf<Fix>.end()})));
    if (std::ranges::count(tries, *fix) == 0) tries.push_back(*fix);
  }
  return WhatIfRequest{scales, args.All("fix"), tries};
}

namespace {

absl::StatusOr<int> PrintWhatIf(const Args& args) {
  TG_ASSIGN_OR_RETURN(const WhatIfRequest request, WhatIfRequestFrom(args));
  TG_ASSIGN_OR_RETURN(const Engine engine, Open(args, args.Text("INPUT")));
  TG_ASSIGN_OR_RETURN(const Forecast forecast, engine.WhatIf(request));
  TG_RETURN_IF_ERROR(Emit(args, ToValue(forecast), [&forecast] { return WhatIfText(forecast); }, engine.input_paths()));
  return kDone;
}

}  // namespace

Command WhatIfCommand() {
  return Command{
      .name = "whatif",
      .help = "Predict the step's time with a usual fix tried, a finding fixed, or spans and kernels scaled",
      .footer =
          "Examples:\n  tracegraph whatif run/ --try bf16 --try compile\n  tracegraph whatif run/ --scale 'Data "
          "loading=0' --scale class:gemm=0.5",
      .flags = {{"try", "NAME", "Forecast one of: " + FixNames(), true},
                {"scale", "TEXT=FACTOR",
                 "Multiply the host time of the spans, and the time of the kernels and memcpys, that TEXT or "
                 "class:CLASS names",
                 true},
                {"fix", "FINDING_ID", "Apply the fix of this finding, or of all with this code", true}},
      .run = PrintWhatIf}
      .With(InputFlags())
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
