// The parts of a summary that say what was analysed: where it came from, whether it is sound, and which step it is.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/step_times.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// How much of each list and text a bounded document holds.
struct Bounds {
  size_t rows = 0;   // Rows of spans, kernels and findings.
  size_t items = 0;  // Entries of devices, gaps, tags and the like.
  size_t text = 0;   // Characters of a name, path or command.
};

// With several ranks, this is the first rank's provenance without the fields specific to that rank.
struct RunProvenance : Provenance {
  std::optional<std::string> command_line;
  std::optional<std::string> base;
  NamedValues shown_tags;
  int64_t processes = 0;
  std::vector<std::string> gpus;
};
void Declare(FieldList<RunProvenance>& f);
RunProvenance ProvenanceOf(const Analysis& analysis, const Bounds& bounds);

struct Health {
  bool valid() const { return errors.empty(); }

  std::vector<Fault> errors;
};
void Declare(FieldList<Fault>& f);
void Declare(FieldList<Health>& f);
Health HealthOf(const Analysis& analysis);

struct StepsSummary {
  int64_t count = 0;
  ChosenSteps chosen;
  schema::StepState state{};
  schema::Mode mode{};
  std::optional<std::string> marker;
  StepBasis basis{};
  std::optional<std::string> found;
  bool typical = false;
  std::optional<int64_t> probed;
  std::optional<StepSample> sample;
  std::optional<double> capture_slowdown_percent;
};
void Declare(FieldList<StepSample>& f);
void Declare(FieldList<StepsSummary>& f);
StepsSummary StepsSummaryOf(const Analysis& analysis, const Bounds& bounds);

}  // namespace tracegraph
