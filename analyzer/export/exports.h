// The chosen steps in other tools' formats.
#pragma once

#include <ostream>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

enum class ExportFormat : uint8_t { kChrome, kFolded, kDot };
constexpr auto EnumNames(ExportFormat /*tag*/) { return schema::Names("chrome", "folded", "dot"); }

struct ExportRequest {
  ExportFormat format{};
  // Weigh folded stacks by GPU time, not CPU time. If unset, CPU time is used when there are spans.
  std::optional<bool> device_time;
  std::string select;  // The phase or the operators that a dataflow is to show.
};

// Fails for digests.
absl::Status CheckHasEvents(const Analysis& analysis);

// Fails if the input lacks what the format shows. Otherwise returns a note on what the export will leave out, or an
// empty string.
absl::StatusOr<std::string> CheckExport(const Analysis& analysis, const ExportRequest& request);

// The request must have passed CheckExport.
void Export(const Analysis& analysis, const ExportRequest& request, std::ostream& out);

// Chrome's trace format, laid out as PyTorch's profiler does, with an arrow from each launch to its work. Reading it
// back gives the same spans, work and attribution. Ranks are on one timeline, by the estimates of their offsets.
void WriteChrome(const Analysis& analysis, std::ostream& out);

// One line a span path, "outer;inner NANOSECONDS". The weight is host self time or, with `device_time`, the time of
// the device work launched there, which then forms the leaves.
void WriteFolded(const Analysis& analysis, bool device_time, std::ostream& out);

// The dataflow for Graphviz, with a cluster for each phase. A dashed edge leads from a forward operation to its
// backward operation.
void WriteDot(const Analysis& analysis, const Selector& selector, std::ostream& out);

}  // namespace tracegraph
