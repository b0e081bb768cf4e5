// Notes the native stack of each range and CUDA call. That takes microseconds, so it is done in the step before the
// captured one, which is not timed. The analyzer turns the addresses into lines.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "inject/capture/probe_log.h"
#include "schema/probes.h"

namespace tracegraph::inject {

class NativeCallers {
 public:
  explicit NativeCallers(ProbeLog& probes) : probes_(probes) {}

  // `name` is the range's own, or that of the innermost range around the call.
  void Note(schema::CallerOf of, std::string_view name);

 private:
  uint64_t Frame(uint64_t caller, uintptr_t address);

  ProbeLog& probes_;
  std::atomic<int64_t> noted_{0};
  std::mutex mutex_;
  std::map<std::pair<uint64_t, uintptr_t>, uint64_t> frames_;
};

}  // namespace tracegraph::inject
