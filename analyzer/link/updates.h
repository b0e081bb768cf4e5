// Divides a linked trace into updates, and chooses the ones to analyse.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/trace/error.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

struct Update {
  int64_t number = 0;
  schema::UpdateState state{};
  Interval host;
  Interval owns;  // What starts or is launched in here is its own. Wider than `host` at the recording's edges.
  ThreadId thread;
  SpanId marker;
  // Where all its events were recorded: from the later of its host start and the end of earlier device work, to the
  // later of its host end and the end of its own.
  std::optional<Interval> window;
};

struct UpdateList {
  schema::Mode mode = schema::Mode::kWhole;  // Never `auto`.
  std::string marker;
  UpdateBasis basis = UpdateBasis::kFlag;
  std::vector<Update> updates;  // By number.
};

// Fails, with the names that would work, if nothing matches the selection.
absl::StatusOr<UpdateList> FindUpdates(const Trace& trace, schema::Selection selection);

// `count` updates in a row from number `first` or, without one, around the update of lower-median length.
absl::StatusOr<std::span<const Update>> ChooseUpdates(const UpdateList& list, std::optional<int64_t> first,
                                                      int64_t count);

// The rows of the operations launched during `interval`.
std::ranges::iota_view<size_t, size_t> OpsLaunchedIn(const Trace& trace, Interval interval);

}  // namespace tracegraph
