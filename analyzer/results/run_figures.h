// The run as a whole: its steps' mean, percentiles and throughput, overall and by kind.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/base/fields.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"

namespace tracegraph {

struct StepFigures {
  int64_t steps = 0;
  std::optional<Nanos> mean_ns;
  std::optional<Nanos> p50_ns;
  std::optional<Nanos> p99_ns;
  std::optional<double> samples_per_s;
  std::optional<double> tokens_per_s;
  std::optional<Nanos> scheduler_wait_ns;
};

struct KindFigures : StepFigures {
  schema::StepKind kind{};
};

struct RunFigures : StepFigures {
  int64_t warmup_steps = 0;
  std::optional<StepMeasure> measure;
  int64_t analysed_steps = 0;
  bool sampled = false;
  std::optional<Nanos> idle_ns;
  std::vector<KindFigures> kinds;
  bool is_subject = false;  // No flag chose some steps, and there are several.
};
void Declare(FieldList<KindFigures>& f);
void Declare(FieldList<RunFigures>& f);

RunFigures RunFiguresOf(const DiagnosedAnalysis& analysis);

}  // namespace tracegraph
