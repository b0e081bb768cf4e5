#include "analyzer/engine/engine.h"

#include <algorithm>
#include <filesystem>

#include "analyzer/base/format.h"
#include "analyzer/engine/many_ranks.h"
#include "analyzer/link/graph_capture.h"
#include "analyzer/link/link.h"
#include "analyzer/read/folders.h"
#include "analyzer/read/run_reader.h"
#include "analyzer/read/safetensors.h"

namespace tracegraph {

namespace {

// The ranks of a job run the same graphs, so one capture serves those that have none of their own.
absl::Status AddGraphCapture(const OpenOptions& options, Run& run) {
  ReadOptions read = options.read;
  read.nsight_dir.clear();
  TG_ASSIGN_OR_RETURN(Run captures, ReadRun(options.graph_capture.value_or(""), read));
  if (captures.traces.empty() || run.traces.empty())
    return UsageError("usage", "--graph-capture needs whole traces, not digests");
  for (Trace& capture : captures.traces) TG_RETURN_IF_ERROR(Link(capture, {options.salvage, options.read.limits}));
  for (Trace& trace : run.traces) {
    if (trace.rank != options.only_rank.value_or(trace.rank)) continue;
    const auto own = std::ranges::find(captures.traces, trace.rank, &Trace::rank);
    TG_RETURN_IF_ERROR(
        JoinGraphCapture(own != captures.traces.end() ? *own : captures.traces.front(), options.salvage, trace));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Engine> Engine::Open(const Source& source, const OpenOptions& options) {
  const std::vector<std::string>& files = source.rank_files;
  const bool many = std::ssize(files) > options.most_full_ranks && options.read.nsight_dir.empty();
  ReadOptions read = options.read;
  read.is_bundle = source.is_bundle;
  TG_ASSIGN_OR_RETURN(Run run, many ? ReadManyRanks(files, options) : ReadRun(source.path, read));
  if (options.on_read) options.on_read();
  NoteSkipped(source.skipped, "bundle", "among the runs", run.gaps);
  if (source.runs.size() > 1) {
    run.gaps.Add(gap::kSeveralRuns, fmt::format("the input holds {} runs; this is {}", source.runs.size(),
                                                Quote(std::filesystem::path(source.runs.front()).filename().string())));
  }

  TG_ASSIGN_OR_RETURN(Engine engine, Open(std::move(run), options));
  engine.input_paths_.insert(engine.input_paths_.begin(), source.not_read.begin(), source.not_read.end());
  // Of a folder of many ranks, only the files with events are read.
  if (many) engine.input_paths_.push_back(source.path);
  return engine;
}

absl::StatusOr<Engine> Engine::Open(Run run, const OpenOptions& options) {
  run.pins = options.pins;
  run.peaks = options.peaks;
  const std::vector<int64_t> ranks = run.RankNumbers();
  for (const Pin& pin : run.pins) {
    if (pin.rank == ranks.front() || !std::ranges::binary_search(ranks, pin.rank))
      return UsageError("usage",
                        fmt::format("--pin names rank {}; it takes one of the input's other than the first", pin.rank));
  }
  if (options.checkpoint) TG_RETURN_IF_ERROR(ReadCheckpoint(*options.checkpoint, run));
  for (Trace& trace : run.traces) {
    if (trace.rank == options.only_rank.value_or(trace.rank))
      TG_RETURN_IF_ERROR(Link(trace, {options.salvage, options.read.limits}));
  }

  if (options.graph_capture) TG_RETURN_IF_ERROR(AddGraphCapture(options, run));
  Engine engine;
  engine.input_paths_ = run.files;
  if (options.graph_capture) engine.input_paths_.push_back(*options.graph_capture);
  engine.run_ = std::make_unique<Run>(std::move(run));
  TG_ASSIGN_OR_RETURN(Selection selection, SelectSteps(*engine.run_, options.choice, options.only_rank));
  engine.selection_ = std::make_unique<Selection>(std::move(selection));
  engine.analysis_ = std::make_unique<DiagnosedAnalysis>(*engine.selection_, options.read.threads);
  return engine;
}

absl::Status Engine::Choose(const schema::StepChoice& choice) {
  TG_ASSIGN_OR_RETURN(Selection selection, SelectSteps(*run_, choice, selection_->only_rank));
  const size_t threads = analysis_->threads();
  analysis_.reset();
  *selection_ = std::move(selection);
  analysis_ = std::make_unique<DiagnosedAnalysis>(*selection_, threads);
  return absl::OkStatus();
}

}  // namespace tracegraph
