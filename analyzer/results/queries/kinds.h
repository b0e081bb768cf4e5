// The table of query kinds. To add one, define its function with MakeKind, and list it here.
#pragma once

#include <array>

#include "analyzer/results/queries/kind.h"

namespace tracegraph {

using KindMaker = QueryKind();

KindMaker FindingsKind, SpansKind, TreeKind, SlowestKind, CriticalPathKind, IdleKind, SyncsKind, LaunchesKind,
    EdgesKind, KernelsKind, ClassesKind, RooflineKind, KernelRunsKind, ApiKind, CallsKind, CopiesKind, AllocationsKind,
    OperationsKind, DataflowKind, TensorsKind, HeaviestKind, ModulesKind, ParametersKind, GradientsKind,
    CollectivesKind, RanksKind, ClocksKind, FramesKind, NsightKind, StepsKind, CoverageKind, SourcesKind,
    ModuleTypesKind, CompilationsKind, OutOfMemoryKind, StuckKind;

// In the order of `query --help`.
inline constexpr std::array kKindMakers = {
    FindingsKind,    SpansKind,       TreeKind,     SlowestKind, CriticalPathKind, IdleKind,
    SyncsKind,       LaunchesKind,    EdgesKind,    KernelsKind, ClassesKind,      RooflineKind,
    KernelRunsKind,  ApiKind,         CallsKind,    CopiesKind,  AllocationsKind,  OperationsKind,
    DataflowKind,    TensorsKind,     HeaviestKind, ModulesKind, ModuleTypesKind,  ParametersKind,
    GradientsKind,   CollectivesKind, RanksKind,    ClocksKind,  SourcesKind,      CompilationsKind,
    OutOfMemoryKind, StuckKind,       FramesKind,   NsightKind,  StepsKind,        CoverageKind};

}  // namespace tracegraph
