// Answers `tracegraph query`: one page of one kind of evidence.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <vector>

#include "analyzer/results/queries/findings.h"
#include "analyzer/results/queries/kind.h"

namespace tracegraph {

std::span<const QueryKind> QueryKinds();
absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name);

// All rows of `kind`, which must exist.
QueryTable WholeTable(std::string_view kind, const DiagnosedAnalysis& analysis, const Speller& spell);

struct QueryResult {
  std::string_view kind;
  bool simulated = false;
  schema::Mode mode{};
  ChosenSteps steps;
  std::optional<std::string> select;
  size_t total = 0;
  size_t offset = 0;
  std::optional<size_t> next_offset;
  Page extra;  // One row, of the kind's own fields.
  Page page;
  std::vector<Gap> gaps;

  // For text output.
  std::vector<std::string_view> shown_columns;
  std::vector<FindingRow> findings;  // The page's rows, if they are findings.
};
void Declare(FieldList<QueryResult>& f);

absl::StatusOr<QueryResult> RunQuery(const DiagnosedAnalysis& analysis, const QueryRequest& request,
                                     const Speller& spell);

}  // namespace tracegraph
