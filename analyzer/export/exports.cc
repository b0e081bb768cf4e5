#include "analyzer/export/exports.h"

#include <algorithm>

#include "analyzer/base/format.h"

namespace tracegraph {

absl::Status CheckHasEvents(const Analysis& analysis) {
  if (analysis.selection().ranks.front().digest == nullptr) return absl::OkStatus();
  return InputError(gap::kDigest.code, fmt::format("digests have no events to export; {}", gap::kDigest.advice));
}

absl::StatusOr<std::string> CheckExport(const Analysis& analysis, const ExportRequest& request) {
  const RankProfile& lead = analysis.lead();
  TG_RETURN_IF_ERROR(CheckHasEvents(analysis));
  if (request.format == ExportFormat::kDot) {
    if (analysis.dataflow().operators.empty())
      return InputError(gap::kNoDataflow.code,
                        fmt::format("the step has no operations to draw; {}", gap::kNoDataflow.advice));
    if (!analysis.dataflow().has_inputs)
      return fmt::format("the trace does not say which operation fed which; {}", gap::kNoDataflow.advice);
  } else if (!lead.has_timeline && (request.format == ExportFormat::kChrome || lead.by_name.kernels.empty())) {
    return InputError(gap::kNoTimeline.code,
                      fmt::format("the input holds totals and no events to export; {}", gap::kNoTimeline.advice));
  }
  return "";
}

void Export(const Analysis& analysis, const ExportRequest& request, std::ostream& out) {
  const Selection& selection = analysis.selection();
  const bool has_spans =
      std::ranges::any_of(selection.scopes, [](const Scope& scope) { return !scope.spans().empty(); });
  if (request.format == ExportFormat::kChrome) WriteChrome(analysis, out);
  if (request.format == ExportFormat::kFolded) WriteFolded(analysis, request.device_time.value_or(!has_spans), out);
  if (request.format == ExportFormat::kDot) WriteDot(analysis, Selector(analysis.paths(), request.select), out);
}

}  // namespace tracegraph
