/* Tells tracegraph what CUPTI cannot see: tensors, operations, gradients and logical memory.
 *
 * Header-only, for C99 and C++, with nothing to link. It needs NVTX 3's headers. With no tool attached, or outside the
 * captured step, a probe returns before it formats anything. Any thread may call any function, and a text may be
 * NULL. A probe belongs to the NVTX range that is open on its thread. docs/probes.md gives the form that it travels in.
 */
#ifndef TRACEGRAPH_PROBE_H
#define TRACEGRAPH_PROBE_H

#include "probe_message.h"

/* Zero the struct, and set the fields that you know. Fields will only be added at the end. */
struct tracegraph_tensor {
  const char* name;
  const char* dtype;    /* "float32" */
  const char* device;   /* "cpu" or "cuda:0" */
  const char* category; /* "parameter", "gradient", "activation", "optimizer_state", "input", ... */
  const int64_t* shape;
  int dimensions;
  const void* id;        /* Identifies the tensor in operations and statistics. Its data pointer will do. */
  const void* storage;   /* The address of its allocation, which views share. */
  int64_t bytes;         /* The size of the tensor's own elements. */
  int64_t storage_bytes; /* The size of the whole allocation. */
  int requires_grad;
  int held; /* The program keeps it past the update. */
};

/* Whether tracegraph is recording this update. Ask before computing anything costly for a probe. */
static inline int tracegraph_capturing(void) { return (tracegraph_ask_("state") & 1U) != 0; }

/* Ends one update and begins the next, for a program that has no range around each. */
static inline void tracegraph_update(void) { tracegraph_ask_("update"); }

/* Says how much the current update processes, for its throughput. Call it in every update; several calls add up. Pass a
   negative number for what is unknown. */
static inline void tracegraph_record_batch(long long samples, long long tokens) {
  char request[80];
  (void)snprintf(request, sizeof request, "batch samples=%lld tokens=%lld", samples, tokens);
  tracegraph_ask_(request);
}

/* Adds a tag to the dump's provenance. It is kept even if the capture is not running. */
static inline void tracegraph_tag(const char* key, const char* value) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "tag", 1)) return;
  tracegraph_text_(&message, "key", key);
  tracegraph_text_(&message, "value", value);
  tracegraph_send_(&message);
}

/* Says that the open range is "forward", "backward" or "optimizer". */
static inline void tracegraph_phase(const char* phase) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "phase", 0)) return;
  tracegraph_text_(&message, "phase", phase);
  tracegraph_send_(&message);
}

/* Ties two ranks' clocks together. The rank that sends a request and waits for its answer calls this with `caller` set,
 * in the range around both; the rank that serves it calls this in the range around that. A key names one request. */
static inline void tracegraph_link(const char* key, int caller) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "link", 0)) return;
  tracegraph_text_(&message, "key", key);
  tracegraph_flag_(&message, "caller", caller);
  tracegraph_send_(&message);
}

static inline void tracegraph_describe_(const char* kind, const struct tracegraph_tensor* tensor, int lasting) {
  struct tracegraph_message_ message;
  if (!tensor || !tracegraph_begin_(&message, kind, lasting)) return;
  tracegraph_text_(&message, "name", tensor->name);
  tracegraph_text_(&message, "dtype", tensor->dtype);
  tracegraph_text_(&message, "device", tensor->device);
  tracegraph_text_(&message, "category", tensor->category);
  tracegraph_integers_(&message, "shape", tensor->shape, tensor->dimensions);
  tracegraph_address_(&message, "id", tensor->id);
  tracegraph_address_(&message, "storage", tensor->storage);
  if (tensor->bytes > 0) tracegraph_integer_(&message, "bytes", tensor->bytes);
  if (tensor->storage_bytes > 0) tracegraph_integer_(&message, "storage_bytes", tensor->storage_bytes);
  tracegraph_flag_(&message, "requires_grad", tensor->requires_grad);
  tracegraph_flag_(&message, "held", tensor->held);
  tracegraph_send_(&message);
}

static inline void tracegraph_record_tensor(const struct tracegraph_tensor* tensor) {
  tracegraph_describe_("tensor", tensor, 0);
}

/* A parameter of the model, under its name in a checkpoint. It is kept even if the capture is not running. */
static inline void tracegraph_record_parameter(const struct tracegraph_tensor* tensor) {
  tracegraph_describe_("parameter", tensor, 1);
}

/* Inputs and outputs are tensors' ids. `duration_ns` is negative if it is not known. */
static inline void tracegraph_record_operation(const char* name, const void* const* inputs, int input_count,
                                               const void* const* outputs, int output_count, int64_t duration_ns) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "operation", 0)) return;
  tracegraph_text_(&message, "name", name);
  tracegraph_addresses_(&message, "inputs", inputs, input_count);
  tracegraph_addresses_(&message, "outputs", outputs, output_count);
  if (duration_ns >= 0) tracegraph_integer_(&message, "duration_ns", duration_ns);
  tracegraph_send_(&message);
}

/* The L2 norm of a parameter's gradient, or NULL if it should have one and has none. */
static inline void tracegraph_record_gradient(const char* key, const double* norm) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "gradient", 0)) return;
  tracegraph_text_(&message, "key", key);
  if (norm) tracegraph_real_(&message, "norm", *norm);
  tracegraph_send_(&message);
}

/* Statistics of the tensor last recorded with this id. `min`, `max` and `mean` are over its finite elements. */
static inline void tracegraph_record_statistics(const void* id, double min, double max, double mean, int64_t nans,
                                                int64_t infinities) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "statistics", 0)) return;
  tracegraph_address_(&message, "id", id);
  tracegraph_real_(&message, "min", min);
  tracegraph_real_(&message, "max", max);
  tracegraph_real_(&message, "mean", mean);
  tracegraph_integer_(&message, "nans", nans);
  tracegraph_integer_(&message, "infinities", infinities);
  tracegraph_send_(&message);
}

static inline void tracegraph_memory_(const char* kind, const void* address, int64_t bytes, const char* device,
                                      const char* category, int existing) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, kind, 0)) return;
  tracegraph_address_(&message, "address", address);
  tracegraph_integer_(&message, "bytes", bytes);
  tracegraph_text_(&message, "device", device);
  tracegraph_text_(&message, "category", category);
  tracegraph_flag_(&message, "existing", existing);
  tracegraph_send_(&message);
}

/* Logical memory: what your allocator hands out, whatever it took from the driver. */
static inline void tracegraph_record_alloc(const void* address, int64_t bytes, const char* device,
                                           const char* category) {
  tracegraph_memory_("alloc", address, bytes, device, category, 0);
}

/* Records logical memory that was allocated before the update, so that the peak includes it. */
static inline void tracegraph_record_existing(const void* address, int64_t bytes, const char* device,
                                              const char* category) {
  tracegraph_memory_("alloc", address, bytes, device, category, 1);
}

static inline void tracegraph_record_free(const void* address, int64_t bytes, const char* device) {
  tracegraph_memory_("free", address, bytes, device, TRACEGRAPH_NULL_, 0);
}

/* What a caching allocator holds from the driver, and the most of it that has been in use. */
static inline void tracegraph_record_allocator(const char* device, int64_t reserved_bytes, int64_t peak_bytes) {
  struct tracegraph_message_ message;
  if (!tracegraph_begin_(&message, "allocator", 0)) return;
  tracegraph_text_(&message, "device", device);
  tracegraph_integer_(&message, "reserved_bytes", reserved_bytes);
  tracegraph_integer_(&message, "peak_bytes", peak_bytes);
  tracegraph_send_(&message);
}

#endif
