// The answer for the chosen steps, of bounded size whatever the input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/findings/findings.h"
#include "analyzer/results/compare/comparison.h"
#include "analyzer/results/efficiency.h"
#include "analyzer/results/memory_figures.h"
#include "analyzer/results/queries/findings.h"
#include "analyzer/results/queries/table.h"
#include "analyzer/results/run_figures.h"
#include "analyzer/results/summary_parts.h"
#include "analyzer/results/totals.h"

namespace tracegraph {

struct Summary {
  RunProvenance provenance;
  Health health;
  RunFigures run;
  StepsSummary steps;
  Totals totals;
  FirstRows<DeviceRow> devices;
  std::optional<Nanos> cross_rank_uncertainty_ns;
  MemoryFigures memory;
  FirstRows<FindingRow> findings;
  std::vector<Covered> coverage;
  Page spans;
  Page kernels;
  Page classes;
  Efficiency efficiency;
  Plan plan;
  FirstRows<Gap> gaps;
  std::vector<std::string> next;

  // For the headline: sums over all devices whose idle time is known, listed or not.
  double busy_ns = 0;
  double idle_ns = 0;
};
void Declare(FieldList<PlanStep>& f);
void Declare(FieldList<Summary>& f);

struct Report : Summary {
  Page critical_path;
  Page idle;
  Page syncs;
  Page launches;
  Page copies;
  Page api;
  Page allocations;
  Page ranks;
  Page collectives;
  Page modules;
  Page gradients;
  std::optional<Comparison> comparison;
};
void Declare(FieldList<Report>& f);

// At most 16 KiB of JSON.
Summary Summarize(const DiagnosedAnalysis& analysis, const Speller& spell);

// The summary with longer lists and more of them, in at most 256 KiB. The caller must bound the comparison's size.
Report MakeReport(const DiagnosedAnalysis& analysis, const Speller& spell, const std::optional<Comparison>& comparison);

}  // namespace tracegraph
