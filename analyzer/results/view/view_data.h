// Everything that the viewer shows. Its format is private to the viewer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/results/summary.h"
#include "analyzer/results/view/timeline.h"

namespace tracegraph {

struct ViewTable {
  Page page;
  std::vector<Gap> gaps;
  std::string query;
};

struct ViewTables {
  std::vector<ViewTable> all;  // In the order of their fields.
};

struct ViewStep {
  int64_t number = 0;
  schema::StepState state{};
  Nanos host_ns = 0;
  std::optional<Nanos> wall_ns;
};

// Here and below, a path is its row in PathColumns, or -1 for none.
struct ViewOperator {
  std::string name;
  Phase phase{};
  int64_t path = 0;
  std::optional<Nanos> duration_ns;
  std::vector<size_t> inputs;
};

struct ViewDataflow {
  std::vector<ViewOperator> operators;
  size_t total = 0;
};

struct PathColumns {
  std::vector<int64_t> parent;
  std::vector<std::string> name;
  std::vector<int64_t> count;
  std::vector<Nanos> host;
  std::vector<Nanos> self;
  std::vector<Nanos> device;
  std::vector<Nanos> critical;
};

struct CauseTime {
  Cause cause{};
  Nanos critical_ns = 0;
};

// What the viewer shows beyond the report and the timeline.
struct ViewDetail {
  ViewTables tables;
  std::vector<ViewStep> steps;
  std::optional<MemoryCurve> curve;
  ViewDataflow dataflow;
  bool attributed = false;
  std::vector<int64_t> places;
  PathColumns paths;
  std::vector<CauseTime> causes;
};
void Declare(FieldList<ViewDetail>& f);

struct ViewData {
  Report report;
  ViewDetail detail;
  Timeline timeline;
  std::optional<Comparison> comparison;
};

inline constexpr size_t kMostDrawnEvents = 1'500'000;

ViewData MakeViewData(const DiagnosedAnalysis& analysis, const Speller& spell, std::optional<Comparison> comparison,
                      size_t most_events);

}  // namespace tracegraph
