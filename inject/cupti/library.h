// Finds and opens libcupti at run time. We never link it: an older copy that won the soname would break `import torch`.
// We never close it either: 13.0 and 13.1 crash once unloaded.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "inject/capture/device_records.h"

namespace tracegraph::inject::cupti {

// The cuptiGetVersion values of the releases that changed something that the library depends on.
inline constexpr uint32_t kVersion12_1 = 18;
inline constexpr uint32_t kVersion12_2 = 20;
inline constexpr uint32_t kVersion12_4 = 22;
inline constexpr uint32_t kVersion12_8 = 26;
inline constexpr uint32_t kVersion12_9 = 27;
inline constexpr uint32_t kVersion13_0 = 130000;
inline constexpr uint32_t kVersion14_0 = 140000;

struct Library {
  std::string path;
  uint32_t version = 0;  // 0 until CheckVersion learns it.

  decltype(&cuptiGetVersion) get_version = nullptr;
  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiGetTimestamp) get_timestamp = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiEnableDomain) enable_domain = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityDisable) disable = nullptr;
  decltype(&cuptiActivityFlushAll) flush_all = nullptr;
  decltype(&cuptiActivityGetNextRecord) get_next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped_records = nullptr;

  // These may be null.
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiGetGraphNodeId) get_graph_node_id = nullptr;
  decltype(&cuptiFinalize) finalize = nullptr;
  decltype(&cuptiActivityEnableRuntimeApi) enable_runtime_api = nullptr;  // From 12.5.
  decltype(&cuptiActivityEnableDriverApi) enable_driver_api = nullptr;

  std::string Describe(CUptiResult result) const;

  // Asks CUPTI for its version unless that is known, and returns a problem if it is unsupported. CUPTI 13.3 and later
  // may not answer until they have a subscriber. With `must_know`, the file's name stands in for a missing answer.
  std::optional<Problem> CheckVersion(bool must_know);
};

// The libcupti paths to try, best first, or only `wanted` if it is given.
std::vector<std::string> Candidates(const std::string& wanted);

// Call this only once the driver is starting: without a driver, CUPTI 13.2 crashes.
std::variant<Library, Problem> OpenLibrary(const std::string& candidate);

}  // namespace tracegraph::inject::cupti
