// The kinds of `tracegraph query`. Each is one function that builds a table, listed once in queries.cc.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/evidence/document.h"
#include "analyzer/evidence/query_table.h"
#include "analyzer/link/focus.h"
#include "analyzer/trace/error.h"

namespace tracegraph {

// A table may point into `focus`.
QueryTable SpansTable(const Focus& focus, const Selector& selector);
QueryTable TreeTable(const Focus& focus, const Selector& selector);
QueryTable SlowestTable(const Focus& focus, const Selector& selector);
QueryTable CriticalPathTable(const Focus& focus, const Selector& selector);
QueryTable KernelsTable(const Focus& focus, const Selector& selector);
QueryTable ApiTable(const Focus& focus, const Selector& selector);
QueryTable CopiesTable(const Focus& focus, const Selector& selector);
QueryTable MemoryTable(const Focus& focus, const Selector& selector);
QueryTable OperationsTable(const Focus& focus, const Selector& selector);
QueryTable TensorsTable(const Focus& focus, const Selector& selector);
QueryTable GradientsTable(const Focus& focus, const Selector& selector);
QueryTable FramesTable(const Focus& focus, const Selector& selector);
QueryTable NsightTable(const Focus& focus, const Selector& selector);
QueryTable UpdatesTable(const Focus& focus, const Selector& selector);

struct QueryKind {
  std::string_view name;
  std::string_view rows;  // What one row is.
  QueryTable (*build)(const Focus&, const Selector&);
};

std::span<const QueryKind> QueryKinds();
absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name);

struct QueryResult {
  Json document;
  std::vector<std::string> shown_columns;
};

absl::StatusOr<QueryResult> RunQuery(const Focus& focus, const QueryKind& kind, const std::string& select,
                                     const Paging& paging);

}  // namespace tracegraph
