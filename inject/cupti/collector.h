// Converts CUPTI's activity records to DeviceRecords. From CUPTI 12.1 to 13.5 each record type has only grown at its
// end, so one set of structs serves: fields of the 12.1 prefix are always read, later ones only from the version that
// added them, and no record is ever copied whole.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "inject/capture/budget.h"
#include "inject/capture/device_records.h"
#include "inject/capture/device_selection.h"
#include "inject/cupti/library.h"

namespace tracegraph::inject::cupti {

class Collector {
 public:
  enum class Keep : uint8_t {
    kAll,
    // Before the capture, when a buffer holds only finished work: keep hardware records, and each event's last record.
    kLasting,
    kNothing,
    kCountOnly,  // The records are wanted but the memory cap is reached, so count them as lost.
  };

  Collector(const Library& library, Budget& budget) : library_(library), budget_(budget) {}

  // Walks a completed buffer. Strings are copied at once, since CUPTI promises them no lifetime.
  void Read(std::span<uint8_t> buffer, Keep keep);

  void AddProblem(Problem problem);
  Progress Measure(Interval capture) const;

  // Returns the records, and keeps no more until Reopen. CUPTI reports hardware only once, so the collector keeps a
  // copy of those records.
  DeviceRecords Take();
  void Reopen();

 private:
  const ApiName& NameOf(const CUpti_ActivityAPI& call);
  void Convert(const CUpti_Activity& record, Keep keep);
  std::optional<uint32_t> IndexOfKernel(const char* name);
  void AddKernel(const CUpti_ActivityKernel9& record);
  void AddMemory(const CUpti_ActivityMemory3& record);
  void AddEvent(const CUpti_ActivityCudaEvent2& record, Keep keep);
  void AddOverhead(const CUpti_ActivityOverhead3& record);
  bool Charge(size_t bytes);
  template <typename Record>
  void Add(RecordList<Record>& list, Record record);

  const Library& library_;
  Budget& budget_;
  std::array<std::array<std::atomic<const ApiName*>, 2048>, 2> api_names_{};  // By API, then callback id.

  mutable std::mutex mutex_;  // Never held across a CUPTI call: CUPTI calls us with a lock of its own held.
  DeviceRecords records_;
  std::unordered_map<std::string_view, uint32_t> kernel_names_;
  std::array<std::pair<const std::string*, uint32_t>, 1024> recent_kernels_{};  // By the address of CUPTI's name.
  std::unordered_map<uint32_t, size_t> early_events_;  // Rows of `records_.events` from before the capture, by event.
  size_t charged_ = 0;
  size_t credit_ = 0;  // Taken from the budget and not yet used.
  bool taken_ = false;
};

}  // namespace tracegraph::inject::cupti
