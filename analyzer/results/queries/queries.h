// The kinds of `tracegraph query`. Each is one function that builds a table, listed once in queries.cc.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/selector.h"
#include "analyzer/base/error.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"
#include "analyzer/results/queries/table.h"

namespace tracegraph {

// A table may point into `analysis`.
QueryTable SpansTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable TreeTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable SlowestTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable CriticalPathTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable IdleTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable SyncsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable LaunchesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable EdgesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable FindingsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable CoverageTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable KernelsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable ApiTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable CopiesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable MemoryTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable OperationsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable TensorsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable HeaviestTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable DataflowTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable ModulesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable ParametersTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable CollectivesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable RanksTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable ClocksTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable GradientsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable FramesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable NsightTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);
QueryTable StepsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/);

// For a table of what probes record. It says which step that came from and, if there is `none`, adds the gap.
QueryTable FromProbes(QueryTable table, const Analysis& analysis, bool none, const GapKind& kind, const char* message);

struct QueryKind {
  std::string_view name;
  std::string_view rows;  // What one row is.
  QueryTable (*build)(const DiagnosedAnalysis&, const Selector&, const Speller&);
};

std::span<const QueryKind> QueryKinds();
absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name);

struct QueryResult {
  Json document;
  std::vector<std::string> shown_columns;
};

absl::StatusOr<QueryResult> RunQuery(const DiagnosedAnalysis& analysis, const QueryRequest& request,
                                     const Speller& spell);

}  // namespace tracegraph
