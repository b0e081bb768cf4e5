// The kinds of `tracegraph query`. Each is one function that builds a table, listed once in queries.cc.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/selector.h"
#include "analyzer/base/error.h"
#include "analyzer/results/document.h"
#include "analyzer/results/queries/table.h"

namespace tracegraph {

// A table may point into `analysis`.
QueryTable SpansTable(const Analysis& analysis, const Selector& selector);
QueryTable TreeTable(const Analysis& analysis, const Selector& selector);
QueryTable SlowestTable(const Analysis& analysis, const Selector& selector);
QueryTable CriticalPathTable(const Analysis& analysis, const Selector& selector);
QueryTable IdleTable(const Analysis& analysis, const Selector& selector);
QueryTable SyncsTable(const Analysis& analysis, const Selector& selector);
QueryTable LaunchesTable(const Analysis& analysis, const Selector& selector);
QueryTable EdgesTable(const Analysis& analysis, const Selector& selector);
QueryTable FindingsTable(const Analysis& analysis, const Selector& selector);
QueryTable CoverageTable(const Analysis& analysis, const Selector& selector);
QueryTable KernelsTable(const Analysis& analysis, const Selector& selector);
QueryTable ApiTable(const Analysis& analysis, const Selector& selector);
QueryTable CopiesTable(const Analysis& analysis, const Selector& selector);
QueryTable MemoryTable(const Analysis& analysis, const Selector& selector);
QueryTable OperationsTable(const Analysis& analysis, const Selector& selector);
QueryTable TensorsTable(const Analysis& analysis, const Selector& selector);
QueryTable HeaviestTable(const Analysis& analysis, const Selector& selector);
QueryTable DataflowTable(const Analysis& analysis, const Selector& selector);
QueryTable ModulesTable(const Analysis& analysis, const Selector& selector);
QueryTable ParametersTable(const Analysis& analysis, const Selector& selector);
QueryTable CollectivesTable(const Analysis& analysis, const Selector& selector);
QueryTable RanksTable(const Analysis& analysis, const Selector& selector);
QueryTable ClocksTable(const Analysis& analysis, const Selector& selector);
QueryTable GradientsTable(const Analysis& analysis, const Selector& selector);
QueryTable FramesTable(const Analysis& analysis, const Selector& selector);
QueryTable NsightTable(const Analysis& analysis, const Selector& selector);
QueryTable StepsTable(const Analysis& analysis, const Selector& selector);

// For a table of what probes record. It says which step that came from and, if there is `none`, adds the gap.
QueryTable FromProbes(QueryTable table, const Analysis& analysis, bool none, const GapKind& kind, const char* message);

struct QueryKind {
  std::string_view name;
  std::string_view rows;  // What one row is.
  QueryTable (*build)(const Analysis&, const Selector&);
};

std::span<const QueryKind> QueryKinds();
absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name);

struct QueryResult {
  Json document;
  std::vector<std::string> shown_columns;
};

absl::StatusOr<QueryResult> RunQuery(const Analysis& analysis, const QueryKind& kind, const std::string& select,
                                     const Paging& paging);

}  // namespace tracegraph
