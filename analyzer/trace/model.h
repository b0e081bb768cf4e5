// What a framework says of its model, tensors, operations and gradients.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "analyzer/trace/name_pool.h"
#include "analyzer/trace/stacks.h"
#include "schema/enum_names.h"

namespace tracegraph {

using TensorId = Id<struct Tensor>;
using Shape = std::vector<int64_t>;

enum class Phase : uint8_t { kUnknown, kForward, kBackward, kOptimizer, kDataLoader };
constexpr auto EnumNames(Phase /*tag*/) {
  return schema::Names("unknown", "forward", "backward", "optimizer", "data_loader");
}

// A span path that a probe gives by name, because the spans of the probed step are not recorded.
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
  bool probed = false;  // Recorded in the probed step, after the capture. Reported whichever step is chosen.
};

// A step outside the capture, in which probes record what would have distorted the captured step's timing.
struct ProbedStep {
  Interval time;
  std::optional<Nanos> watched_until;  // The end of the next step, up to which frees were recorded.
};

struct Statistics {
  std::optional<double> min;  // `min`, `max` and `mean` are over the finite elements.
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
  bool held = false;  // The program kept the tensor after the step ended.
  std::optional<Statistics> statistics;
};

// An operation's input or output. Ids can be reused, so an id means the tensor last described under it.
struct TensorUse {
  uint64_t id = 0;
  TensorId tensor;  // None if no record describes the tensor.
};

struct Operation {
  Origin origin;
  std::string name;
  std::string dtype;  // `dtype` and `shape` are those of the first output.
  std::optional<Shape> shape;
  std::optional<Nanos> duration_ns;
  std::vector<TensorUse> inputs;
  std::vector<TensorUse> outputs;
  Phase phase{};
  std::string sizes;  // These three are its arguments, as PyTorch's profiler writes them. They may be empty.
  std::string dtypes;
  std::string scalars;
  std::optional<int64_t> seq;          // The sequence number of the autograd node that the operation created.
  std::optional<int64_t> forward_seq;  // The sequence number of the autograd node that the operation runs in.
  StackId stack;
  bool autocast = false;  // Autocast made this cast, not the program.
};

// kIdle: the parameter takes turns with others, as an expert does, and had none in this step.
enum class GradientState : uint8_t { kIdle, kPresent, kMissing, kZero, kNonFinite };
constexpr auto EnumNames(GradientState /*tag*/) {
  return schema::Names("idle", "present", "missing", "zero", "non_finite");
}

// What is wrong with the way in which a parameter is trained, whatever its gradient.
enum class TrainingFault : uint8_t { kNone, kNotInOptimizer, kReplaced, kNeverCleared };
constexpr auto EnumNames(TrainingFault /*tag*/) {
  return schema::Names("none", "not_in_optimizer", "replaced", "never_cleared");
}

struct Gradient {
  bool sound() const { return state <= GradientState::kPresent; }

  std::string root;
  std::string key;
  GradientState state{};
  std::optional<double> norm;
  std::optional<double> loss_scale;  // `norm` has already been divided by this.
  bool input = false;                // The gradient of an input tensor, not of a parameter.
  std::optional<Origin> origin;
  std::string model;  // What the program calls the root, if it has several models.
  TrainingFault fault{};
};

struct Module {
  std::string root;
  std::string name;  // The qualified name. Empty for the root module.
  std::string type;
  std::string span_name;
};

// A parameter, a buffer, or an entry of a checkpoint.
struct Parameter {
  std::string root;
  std::string key;
  std::string dtype;
  Shape shape;
  std::optional<int64_t> bytes;
  bool trainable = false;
  bool buffer = false;
  std::string tied_to;  // For tied weights, the first key that names the same tensor.
};

// How much memory a caching allocator has reserved from the driver.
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
  std::optional<int64_t> correlation;  // The kernel's correlation id, for formats that give it instead of an origin.
};

// Marks the span at `origin` as one side of a request between ranks: the caller's wait for the answer, or the other
// rank's work on it.
struct RequestLink {
  Origin origin;
  std::string key;
  bool caller = false;
};

// The element count of a shape, capped at kLargestTime so that it cannot overflow.
inline int64_t ElementsOf(const Shape& shape) {
  int64_t elements = 1;
  for (const int64_t size : shape) elements = size <= 0 ? 0 : std::min(elements, kLargestTime / size) * size;
  return elements;
}

}  // namespace tracegraph
