// One event of a Chrome trace, with the arguments that PyTorch, JAX and our own export use.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/read/io/simd_json.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::chrome {

// The string views are valid until the parser is used again. Ids are kept as text, since a file may write the same id
// both as a number and as a string.
struct Event {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view pid;
  std::string_view tid;
  std::string_view scope;
  std::string_view flow_id;
  std::optional<Nanos> time;  // On the file's own clock.
  std::optional<Nanos> duration;

  std::string_view label;  // The `name` argument of a metadata event.
  int64_t correlation = kUnknown;
  int64_t order = 0;
  Queue queue;
  int64_t bytes = kUnknown;
  std::array<int32_t, 3> grid{};
  std::array<int32_t, 3> block{};
  std::string_view direction;
  std::optional<OpKind> jax_kind;
  int64_t step_number = kUnknown;  // JAX and TensorFlow give one to the ranges that the user marked as steps.
  // A CPU-side JAX call. A memcpy's call also carries the memcpy's details, and must not be taken for GPU work.
  bool jax_call = false;

  std::string_view sizes;
  std::string_view dtypes;
  std::string_view scalars;
  std::string_view strides;
  std::string_view call_stack;
  std::string_view kernel;  // ROCm names it on the launch.
  int64_t seq = kUnknown;

  // Set on a collective's kernel.
  std::string_view collective;
  std::string_view group;
  std::string_view element_type;
  int64_t group_size = kUnknown;
  int64_t group_sequence = kUnknown;
  int64_t elements_in = kUnknown;
  int64_t elements_out = kUnknown;

  std::string_view sync_kind;
  int64_t awaited_stream = kUnknown;
  int64_t awaited_event = kUnknown;
  int64_t awaited_record = kUnknown;  // The correlation id of the call that recorded the event.

  std::optional<int64_t> memory_change;
  int64_t address = 0;
  int64_t total_allocated = kUnknown;
  int64_t total_reserved = kUnknown;
  int64_t device_type = kUnknown;

  // On the tracks of other vendors' profilers.
  int64_t connection = kUnknown;  // Ascend's correlation id, which starts at 0.
  std::string_view task_type;

  // TraceLens puts both on each event of the files that it merges.
  int64_t merged_rank = kUnknown;
  bool merged = false;

  // Only in our export.
  int64_t rank = kUnknown;
  std::string_view own_thread;  // The span's real thread, if the export drew it on an extra track.
  std::string_view domain;
  std::string_view flags;
  std::string_view mangled;
};

// Each returns false if the text is not valid JSON, and so needs repair.
bool ParseEvent(json::Parser& parser, std::string_view text, Event& event);
bool ParseEvents(json::Parser& parser, std::string_view array, std::vector<Event>& events);

}  // namespace tracegraph::chrome
