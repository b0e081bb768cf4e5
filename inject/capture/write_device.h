// Writes GPU activity records into the dump.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "inject/capture/clock.h"
#include "inject/capture/device_records.h"
#include "inject/capture/dump_file.h"

namespace tracegraph::inject {

// Work whose times lie outside `plausible`, or make no sense, is written without them and marked as untimed.
void WriteDeviceRecords(RecordWriter& out, const DeviceRecords& records,
                        const std::map<uint32_t, std::string>& stream_names, Interval plausible);

}  // namespace tracegraph::inject
