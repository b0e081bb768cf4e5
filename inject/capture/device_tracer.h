// What a capture needs from GPU tracing. Callers must not hold any of the library's locks during these calls.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "inject/capture/clock.h"
#include "inject/capture/device_records.h"

namespace tracegraph::inject {

struct TracerInfo {
  std::string library_path;
  int64_t library_version = 0;
  bool system_thread_ids = false;  // Otherwise records hold a truncated pthread_self().
};

class DeviceTracer {
 public:
  virtual ~DeviceTracer() = default;

  virtual const TracerInfo& info() const = 0;

  // Undoes Stop, as far as recording which devices, contexts and streams are made. Runs on a thread of the program.
  virtual void Resume() = 0;
  // Switches tracing on. Runs on a thread of the program, and again only after Stop has returned.
  virtual void Arm() = 0;

  // Waits, without synchronising the GPU, until the records of all work launched during `capture` have arrived or
  // `gives_up` returns true. CUPTI may hang in here, so this runs on a thread that can be abandoned.
  virtual void Drain(Interval capture, const std::function<bool()>& gives_up) = 0;

  // Hands over what has been collected. Calls nothing that may hang.
  virtual DeviceRecords Take() = 0;

  // Switches tracing off. This may hang too, so call it only once the dump is on disk.
  virtual void Stop() = 0;

  virtual std::optional<uint32_t> StreamId(void* stream_handle) = 0;
};

}  // namespace tracegraph::inject
