// Identifies an `nsys stats` report by its header row, whatever the file is called, and finds its columns by name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/read/nsight/cells.h"
#include "schema/enum_names.h"

namespace tracegraph::nsight {

enum class Report : uint8_t {
  kOther,
  kGpuTrace,
  kApiTrace,
  kRangeTrace,
  kProjection,
  kKernelSum,
  kApiSum,
  kCopySum,
  kRangeSum
};
constexpr auto EnumNames(Report /*tag*/) {
  return schema::Names("other", "cuda_gpu_trace", "cuda_api_trace", "nvtx_pushpop_trace", "nvtx_gpu_proj_trace",
                       "cuda_gpu_kern_sum", "cuda_api_sum", "cuda_gpu_mem_time_sum", "nvtx_sum");
}

enum class Cell : uint8_t {
  kName,
  kStart,
  kDuration,
  kTotal,
  kMin,
  kMax,
  kProjectedStart,
  kProjectedDuration,
  kCount,
  kCorrelation,
  kBytes,
  kThroughput,
  kSource,
  kDestination,
  kDevice,
  kContext,
  kStream,
  kPid,
  kTid,
  kThreadName,
  kResult,
  kRangeId,
  kOps,
  kGridX,
  kGridY,
  kGridZ,
  kBlockX,
  kBlockY,
  kBlockZ,
  kLast = kBlockZ,
};

struct Header {
  struct Column {
    size_t index = 0;
    int shift = 0;  // The power of ten that converts the column's unit to nanoseconds or bytes.
  };

  const std::optional<Column>& operator[](Cell cell) const { return columns[static_cast<size_t>(cell)]; }

  Report report = Report::kOther;
  size_t count = 0;
  std::array<std::optional<Column>, static_cast<size_t>(Cell::kLast) + 1> columns;
  std::string unknown_unit;
};

// Nullopt if the cells are not a report's header. A report that tracegraph does not read is `kOther`.
std::optional<Header> ParseHeader(const Cells& cells);

}  // namespace tracegraph::nsight
