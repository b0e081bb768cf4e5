#include "analyzer/read/foreign_formats.h"

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/read/io/input.h"

namespace tracegraph {

std::optional<ForeignFormat> ForeignFormatOf(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with("PK\x03\x04")) return {{"a zip archive or a spreadsheet; unpack it, or save it as CSV", false}};
  if (head.starts_with("\3757zXZ")) return {{"compressed with xz; unpack it, or use gzip or zstd", false}};
  if (head.starts_with("BZh")) return {{"compressed with bzip2; unpack it, or use gzip or zstd", false}};
  if (head.starts_with("\x80")) {
    return {
        {"a Python pickle, such as PyTorch's memory snapshot, which has no kernels or steps. View it with "
         "`python -m torch.cuda._memory_viz trace_plot`, or record a Chrome trace with profile_memory=True"}};
  }
  if (head.starts_with("NVR\0"sv))
    return {{"an Nsight Compute report, which has counters and no timeline; record with `nsys profile`"}};
  // Both of these are protocol buffers that start with field 1. An XPlane's name comes within its first few bytes.
  constexpr size_t kStart = 64;
  const std::string_view start = head.substr(0, kStart);
  if (!head.starts_with('\n')) return std::nullopt;
  if (Holds(start, "\x12") &&
      (Holds(start, "/host:") || Holds(start, "/device:") || Holds(start, "Task Environment"))) {
    return {
        {"an XPlane file of JAX or TensorFlow. Use the .trace.json.gz beside it, record with "
         "create_perfetto_trace=True, or convert it with xprof's xspace_to_tool_data and the tool trace_viewer"}};
  }
  if (std::ranges::count_if(start, [](char c) { return c > 0 && c < '\t'; }) > 1)
    return {{"a protocol buffer, such as a Perfetto trace; `traceconv json` converts one of those"}};
  return std::nullopt;
}

absl::Status RefuseOtherDatabases(const std::set<std::string>& tables) {
  if (tables.contains("rocpd_api") && tables.contains("rocpd_op"))
    return InputError(kUnknownFormat, "an rpd database of ROCm; convert it to a Chrome trace with rpd2tracing.py");
  if (std::ranges::any_of(tables, [](const std::string& table) { return table.starts_with("rocpd_"); })) {
    return InputError(kUnknownFormat,
                      "a rocpd database of rocprofv3; convert it with `rocpd convert --output-format pftrace`, "
                      "and that to a Chrome trace with `traceconv json`");
  }
  if (tables.contains("StringTable") && tables.contains("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"))
    return InputError(kUnknownFormat,
                      "an nvprof database; record with `nsys profile`, or with `nsys nvprof` and the same flags");
  return absl::OkStatus();
}

}  // namespace tracegraph
