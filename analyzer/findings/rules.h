// The table of rules. To add one, define its function in a file of its own under rules/, and list it here.
#pragma once

#include <array>

#include "analyzer/findings/rule.h"

namespace tracegraph {

using RuleMaker = Rule();

// NOLINTBEGIN(readability-redundant-declaration): in a batch of sources, a definition may come first.
RuleMaker OutOfMemoryRule, StuckStepRule, NonFiniteLossRule, StartUpRule, SlowCallsRule, UnexplainedTimeRule,
    LatencyRule, NonFiniteValuesRule, MissingGradientsRule, ZeroGradientsRule, CheckpointMismatchRule, SlowRankRule,
    PageableCopiesRule, SyncDrainsRule, AllocationCallsRule, ModuleLoadingRule, HostStallsRule, LaunchBoundRule,
    FusableChainsRule, LowerPrecisionRule, UnfusedAttentionRule, MisalignedGemmsRule, UnfusedOptimizerRule,
    SerialisedKernelsRule, BelowRooflineRule, ExposedCommunicationRule, DominantKernelsRule, DominantSpansRule,
    BetweenStepsRule, SlowStepsRule, DriftRule, InputGradientsRule, Float64WorkRule, RepeatedCastsRule, SmallViewsRule,
    RetainedMemoryRule, ReusableBuffersRule, IdleReserveRule, ScaleOverflowRule, WarmUpRule, UnrepresentativeStepRule,
    CaptureDistortionRule, TrainingFaultsRule, RecompilesRule, GraphBreaksRule, LastingSlowdownRule,
    OversubscriptionRule;
// NOLINTEND(readability-redundant-declaration)

// The rules run in this order. Rules for more specific causes come first, since the first rule to claim some time keeps
// it.
inline constexpr std::array kRuleMakers = {OutOfMemoryRule,
                                           StuckStepRule,
                                           NonFiniteLossRule,
                                           NonFiniteValuesRule,
                                           MissingGradientsRule,
                                           ZeroGradientsRule,
                                           TrainingFaultsRule,
                                           CheckpointMismatchRule,
                                           SlowRankRule,
                                           StartUpRule,
                                           PageableCopiesRule,
                                           SyncDrainsRule,
                                           AllocationCallsRule,
                                           ModuleLoadingRule,
                                           UnexplainedTimeRule,
                                           SlowCallsRule,
                                           HostStallsRule,
                                           LaunchBoundRule,
                                           FusableChainsRule,
                                           LowerPrecisionRule,
                                           UnfusedAttentionRule,
                                           MisalignedGemmsRule,
                                           UnfusedOptimizerRule,
                                           SerialisedKernelsRule,
                                           BelowRooflineRule,
                                           ExposedCommunicationRule,
                                           DominantKernelsRule,
                                           DominantSpansRule,
                                           LatencyRule,
                                           BetweenStepsRule,
                                           RecompilesRule,
                                           GraphBreaksRule,
                                           SlowStepsRule,
                                           DriftRule,
                                           InputGradientsRule,
                                           Float64WorkRule,
                                           RepeatedCastsRule,
                                           SmallViewsRule,
                                           RetainedMemoryRule,
                                           ReusableBuffersRule,
                                           IdleReserveRule,
                                           ScaleOverflowRule,
                                           WarmUpRule,
                                           UnrepresentativeStepRule,
                                           CaptureDistortionRule,
                                           LastingSlowdownRule,
                                           OversubscriptionRule};

}  // namespace tracegraph
