// Faults are defects in an input. A fault stops the analysis unless `--salvage` is given, which turns it into a gap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tracegraph {

// The first fault with a given code, and how many faults have that code.
struct Fault {
  std::string code;
  std::optional<int64_t> line;
  std::string message;
  int64_t count = 1;
};

class Faults {
 public:
  void Add(std::string_view code, std::optional<int64_t> line, std::string message) {
    Add({std::string(code), line, std::move(message)});
  }

  void Add(Fault fault) {
    const auto same = std::ranges::find(faults_, fault.code, &Fault::code);
    if (same == faults_.end()) {
      faults_.push_back(std::move(fault));
      return;
    }
    fault.count = same->count += fault.count;
    if (fault.line < same->line) *same = std::move(fault);
  }

  // In the order found, so that a cause comes before its consequences.
  const std::vector<Fault>& all() const { return faults_; }
  bool empty() const { return faults_.empty(); }

 private:
  std::vector<Fault> faults_;
};

// docs/gaps.md lists every code here.
namespace fault {

inline constexpr std::string_view kTruncatedInput = "truncated_input";
inline constexpr std::string_view kUnsealedCapture = "unsealed_capture";
inline constexpr std::string_view kMalformedRecord = "malformed_record";
inline constexpr std::string_view kMissingRecords = "missing_records";
inline constexpr std::string_view kIncompleteRecord = "incomplete_record";
inline constexpr std::string_view kUnknownName = "unknown_name";
inline constexpr std::string_view kOpenSpan = "open_span";
inline constexpr std::string_view kInconsistentTimes = "inconsistent_times";
inline constexpr std::string_view kDuplicateSpanId = "duplicate_span_id";
inline constexpr std::string_view kUnknownParent = "unknown_parent";
inline constexpr std::string_view kSpanCycle = "span_cycle";
inline constexpr std::string_view kChildOutsideParent = "child_outside_parent";
inline constexpr std::string_view kParentOnOtherThread = "parent_on_other_thread";

}  // namespace fault
}  // namespace tracegraph
