// What a framework says of its model, tensors, operations and gradients.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "analyzer/trace/name_pool.h"
#include "schema/enum_names.h"

namespace tracegraph {

using ThreadId = Id<struct Thread>;
using TensorId = Id<struct Tensor>;
using Shape = std::vector<int64_t>;

enum class Phase : uint8_t { kUnknown, kForward, kBackward, kOptimizer, kDataLoader };
constexpr auto EnumNames(Phase /*tag*/) {
  return schema::Names("unknown", "forward", "backward", "optimizer", "data_loader");
}

// A span path that a probe spells out, since its step's spans were not recorded.
using ProbePathId = Id<struct ProbePath>;
struct ProbePath {
  ProbePathId parent;  // An earlier row, or none at the top.
  NameId name;
};

// Where something happened: in a span that the format names, on a path that a probe gives, or else at a time on a
// thread.
struct Origin {
  std::optional<int64_t> declared_span;
  ProbePathId probe_path;
  ThreadId thread;
  Nanos time = 0;
  bool probed = false;  // Probes recorded it in a later step. It is reported whichever step is chosen.
};

// A step outside the capture, in which the program recorded what would have disturbed the captured one.
struct ProbedStep {
  Interval time;
  std::optional<Nanos> watched_until;  // Frees were recorded to here, the end of the next step.
};

struct Statistics {
  std::optional<double> min;  // These three are over the finite elements.
  std::optional<double> max;
  std::optional<double> mean;
  int64_t nans = 0;
  int64_t infinities = 0;
};

struct Tensor {
  Origin origin;
  std::string name;
  std::string dtype;
  std::string device;
  std::string category;
  Shape shape;
  std::optional<int64_t> bytes;
  bool requires_grad = false;
  std::optional<uint64_t> storage;
  std::optional<int64_t> storage_bytes;
  bool held = false;  // The program kept it past the step.
  std::optional<Statistics> statistics;
};

// An id may be used again, and then means what was last written under it.
struct TensorUse {
  uint64_t id = 0;
  TensorId tensor;  // None if it was not described.
};

struct Operation {
  Origin origin;
  std::string name;
  std::string dtype;  // These two of its first output.
  std::optional<Shape> shape;
  std::optional<Nanos> duration_ns;
  std::vector<TensorUse> inputs;
  std::vector<TensorUse> outputs;
  Phase phase{};
  std::optional<int64_t> seq;          // Of the autograd node that it made.
  std::optional<int64_t> forward_seq;  // Of the one that it runs in.
};

enum class GradientState : uint8_t { kPresent, kMissing, kZero, kNonFinite };
constexpr auto EnumNames(GradientState /*tag*/) { return schema::Names("present", "missing", "zero", "non_finite"); }

struct Gradient {
  std::string root;
  std::string key;
  GradientState state{};
  std::optional<double> norm;
  std::optional<double> loss_scale;  // The norm has been divided by it.
  bool input = false;                // Of data, not of a parameter.
  std::optional<Origin> origin;
};

struct Module {
  std::string root;
  std::string name;  // Qualified; empty for the root.
  std::string type;
  std::string span_name;
};

// Or a buffer, or an entry of a checkpoint.
struct Parameter {
  std::string root;
  std::string key;
  std::string dtype;
  Shape shape;
  std::optional<int64_t> bytes;
  bool trainable = false;
  bool buffer = false;
  std::string tied_to;  // The first key of the same tensor.
};

// What a caching allocator holds from the driver.
struct AllocatorSample {
  int64_t device = 0;
  int64_t reserved_bytes = 0;
  std::optional<int64_t> peak_bytes;  // The most that was ever in use.
  Origin origin;
};

struct Collective {
  Origin origin;
  std::string name;
  std::string group;
  std::optional<int64_t> sequence;
  std::optional<int64_t> bytes;
  std::optional<int64_t> ranks;
  std::optional<Nanos> end;
  std::optional<int64_t> correlation;  // Of its kernel, where the format says that in place of an origin.
};

// The span at `origin` is around a request and its answer, or around another rank's work on it.
struct RequestLink {
  Origin origin;
  std::string key;
  bool caller = false;
};

// Saturates far below overflow.
inline int64_t ElementsOf(const Shape& shape) {
  int64_t elements = 1;
  for (const int64_t size : shape) elements = size <= 0 ? 0 : std::min(elements, kLargestTime / size) * size;
  return elements;
}

}  // namespace tracegraph
