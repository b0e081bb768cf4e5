// How each fix would change a step. A model that finds nothing to change gives an empty change.
#pragma once

#include "analyzer/analysis/forecast/step_parts.h"

namespace tracegraph {

// precision.cc
StepChange ToBf16(const StepParts& parts);
StepChange ToTf32(const StepParts& parts);
StepChange AlignGemms(const StepParts& parts);

// fusion.cc
StepChange FuseAttention(const StepParts& parts);
StepChange FuseChains(const StepParts& parts);  // Only the kernels and their launch calls.
StepChange Compile(const StepParts& parts);
StepChange FuseOptimizer(const StepParts& parts);

// overlap.cc
StepChange UseGraphs(const StepParts& parts);
StepChange Prefetch(const StepParts& parts);
StepChange PinCopies(const StepParts& parts);
StepChange DropSyncs(const StepParts& parts);
StepChange UseStreams(const StepParts& parts);
StepChange OverlapRepeatedKernels(const StepParts& parts);  // Only where one small kernel runs many times in a row.

}  // namespace tracegraph
