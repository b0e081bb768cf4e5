// Everything that the viewer shows. Its format is private to the viewer.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/results/summary.h"
#include "analyzer/results/view/run_view.h"
#include "analyzer/results/view/stack_tree.h"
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

struct ViewPeaks {
  double gbps = 0;
  std::map<std::string, double> tflops;
};

// What the viewer shows beyond the report and the timeline.
struct ViewDetail {
  ViewTables tables;
  std::optional<MemoryCurve> curve;
  ViewDataflow dataflow;
  bool attributed = false;
  std::vector<int64_t> places;
  PathColumns paths;
  std::vector<CauseTime> causes;
  StackColumns stacks;
  std::optional<ViewPeaks> peaks;
  std::vector<int64_t> operator_places;
  std::vector<ExtraTime> differences;

  std::map<std::string, Nanos> own_critical;  // By path, without its children. Only for working out `differences`.
};
void Declare(FieldList<ViewDetail>& f);

// One step, or the steps that flags chose.
struct ViewPage {
  Report report;
  ViewDetail detail;
  Timeline timeline;
  std::optional<int64_t> typical;  // The step that `differences` are from, or its own number if it is the typical one.
};

struct ViewData {
  std::vector<ViewPage> pages;  // The chosen steps, and then other steps of the run.
  std::vector<ViewStep> steps;
  std::optional<Comparison> comparison;
  // The pages point into these.
  std::vector<std::unique_ptr<const Selection>> selections;
  std::vector<std::unique_ptr<const DiagnosedAnalysis>> analyses;
};

inline constexpr size_t kMostDrawnEvents = 1'500'000;

// `most_events` is for all pages together.
ViewData MakeViewData(const DiagnosedAnalysis& analysis, const Speller& spell, std::optional<Comparison> comparison,
                      size_t most_events);

}  // namespace tracegraph
