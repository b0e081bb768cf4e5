// Reads an input once, and answers any number of queries about it. Analyses are cached between queries. Only one thread
// may use an engine at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analyzer/engine/options.h"
#include "analyzer/engine/source.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/baseline/check.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/view/view_data.h"
#include "analyzer/results/whatif.h"

namespace tracegraph {

class Engine {
 public:
  // If the input holds several runs, reads the first and says so in a gap.
  static absl::StatusOr<Engine> Open(const Source& source, const OpenOptions& options);

  // For traces that are in memory already, with their ranks assigned.
  static absl::StatusOr<Engine> Open(Run run, const OpenOptions& options);

  // Later questions are about these steps. On failure the steps stay as they were.
  absl::Status Choose(const schema::StepChoice& choice);

  Summary Summarize(const Speller& spell) const { return tracegraph::Summarize(*analysis_, spell); }
  Report MakeReport(const Speller& spell, const std::optional<Comparison>& comparison = {}) const {
    return tracegraph::MakeReport(*analysis_, spell, comparison);
  }
  ViewData View(const Speller& spell, const std::optional<Comparison>& comparison,
                size_t most_events = kMostDrawnEvents) const {
    return MakeViewData(*analysis_, spell, comparison, most_events);
  }
  absl::StatusOr<QueryResult> Query(const QueryRequest& request, const Speller& spell) const {
    return RunQuery(*analysis_, request, spell);
  }
  absl::StatusOr<Forecast> WhatIf(const WhatIfRequest& request) const {
    return tracegraph::WhatIf(*analysis_, request);
  }
  absl::StatusOr<Facts> BaselineFacts() const { return FactsOf(*analysis_); }

  // For exports, which stream the events themselves.
  const DiagnosedAnalysis& analysis() const { return *analysis_; }
  const Run& run() const { return *run_; }

  // The input's files and folders, which no output may overwrite.
  const std::vector<std::string>& input_paths() const { return input_paths_; }

 private:
  Engine() = default;

  // Each of these three points into the one before, so they are on the heap and keep their addresses.
  std::unique_ptr<Run> run_;
  std::unique_ptr<Selection> selection_;
  std::unique_ptr<DiagnosedAnalysis> analysis_;
  std::vector<std::string> input_paths_;
};

}  // namespace tracegraph
