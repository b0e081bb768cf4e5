// No step is shorter than the time that a stage of its input pipeline needs for one batch.
#pragma once

#include <string>

#include "analyzer/analysis/forecast/step_parts.h"

namespace tracegraph {

struct Producer {
  Nanos busy_ns = 0;
  PathId path;  // Of its longest span. None for a loader's worker processes, which the trace does not show.
};

// The busiest other thread that launches no kernels, less its waits.
Producer BusiestThread(const StepParts& parts);

// A step that waits for a loader's workers would only wait longer if the rest of it were faster.
Producer LoaderWorkers(const StepParts& parts);

}  // namespace tracegraph
