// The kinds of `tracegraph query`. Each is one function that builds a table, listed once in queries.cc.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"
#include "analyzer/evidence/queries/table.h"
#include "analyzer/trace/error.h"

namespace tracegraph {

// A table may point into `inquiry`.
QueryTable SpansTable(const Inquiry& inquiry, const Selector& selector);
QueryTable TreeTable(const Inquiry& inquiry, const Selector& selector);
QueryTable SlowestTable(const Inquiry& inquiry, const Selector& selector);
QueryTable CriticalPathTable(const Inquiry& inquiry, const Selector& selector);
QueryTable IdleTable(const Inquiry& inquiry, const Selector& selector);
QueryTable SyncsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable LaunchesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable EdgesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable FindingsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable CoverageTable(const Inquiry& inquiry, const Selector& selector);
QueryTable KernelsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable ApiTable(const Inquiry& inquiry, const Selector& selector);
QueryTable CopiesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable MemoryTable(const Inquiry& inquiry, const Selector& selector);
QueryTable OperationsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable TensorsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable HeaviestTable(const Inquiry& inquiry, const Selector& selector);
QueryTable DataflowTable(const Inquiry& inquiry, const Selector& selector);
QueryTable ModulesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable ParametersTable(const Inquiry& inquiry, const Selector& selector);
QueryTable CollectivesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable RanksTable(const Inquiry& inquiry, const Selector& selector);
QueryTable ClocksTable(const Inquiry& inquiry, const Selector& selector);
QueryTable GradientsTable(const Inquiry& inquiry, const Selector& selector);
QueryTable FramesTable(const Inquiry& inquiry, const Selector& selector);
QueryTable NsightTable(const Inquiry& inquiry, const Selector& selector);
QueryTable UpdatesTable(const Inquiry& inquiry, const Selector& selector);

// For a table of what probes record. It says which update that came from and, if there is `none`, adds the gap.
QueryTable FromProbes(QueryTable table, const Inquiry& inquiry, bool none, const GapKind& kind, const char* message);

struct QueryKind {
  std::string_view name;
  std::string_view rows;  // What one row is.
  QueryTable (*build)(const Inquiry&, const Selector&);
};

std::span<const QueryKind> QueryKinds();
absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name);

struct QueryResult {
  Json document;
  std::vector<std::string> shown_columns;
};

absl::StatusOr<QueryResult> RunQuery(const Inquiry& inquiry, const QueryKind& kind, const std::string& select,
                                     const Paging& paging);

}  // namespace tracegraph
