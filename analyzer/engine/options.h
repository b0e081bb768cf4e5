// How to read an input, and which of its steps and ranks to analyse.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

struct OpenOptions {
  ReadOptions read;
  bool salvage = false;  // Analyse the usable part of an input that has faults.
  schema::StepChoice choice;
  std::optional<int64_t> only_rank;
  std::vector<Pin> pins;
  std::optional<std::string> checkpoint;     // A safetensors file or folder, to match the parameters against.
  std::optional<std::string> graph_capture;  // A trace of the capture of the CUDA graphs that the input replays.
  StatedPeaks peaks;
  int64_t most_full_ranks = 64;   // A folder of more files is reduced to digests as it is read.
  std::function<void()> on_read;  // If set, called between reading and analysing.
};

}  // namespace tracegraph
