// The figures of a summary that add up the whole step.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// A figure is known if its events were being recorded, or a report gives its total.
struct Totals {
  std::optional<Nanos> wall_ns;
  std::optional<Nanos> host_ns;
  std::optional<int64_t> spans;
  std::optional<int64_t> calls;
  std::optional<int64_t> kernels;
  std::optional<Nanos> kernel_ns;
  std::optional<int64_t> copies;
  std::optional<Nanos> copy_ns;
  std::optional<int64_t> fills;
  std::optional<Nanos> fill_ns;
  std::optional<int64_t> graphs;
  std::optional<Nanos> graph_ns;
  std::optional<int64_t> peak_bytes;
};
void Declare(FieldList<Totals>& f);
Totals TotalsOf(const Analysis& analysis);

struct DeviceRow : DeviceBreakdown {
  int64_t rank = 0;
  bool placed = true;  // False where the format gives only the busy time.
  std::optional<int64_t> peak_bytes;
};
void Declare(FieldList<DeviceRow>& f);

// One row for each device of each rank.
std::vector<DeviceRow> DeviceRowsOf(const Analysis& analysis);

}  // namespace tracegraph
