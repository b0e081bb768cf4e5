#include "analyzer/link/health.h"

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

class DeclarationCheck {
 public:
  explicit DeclarationCheck(Trace& trace)
      : trace_(trace), parent_(trace.spans.size()), unsound_(trace.spans.size(), false) {}

  void Run() {
    FindParents();
    FindCycles();
    for (const SpanId id : trace_.spans.ids()) {
      if (!parent_[id] || unsound_[id]) continue;
      const Span& span = trace_.spans[id];
      const Span& parent = trace_.spans[parent_[id]];
      if (span.thread != parent.thread) {
        Reject(id, fault::kParentOnOtherThread,
               "is on another thread than its parent " + Quote(trace_.names[parent.name]));
      } else if (!parent.time.Encloses(span.time)) {
        Reject(id, fault::kChildOutsideParent, "does not lie within its parent " + Quote(trace_.names[parent.name]));
      }
    }
    for (const SpanId id : trace_.spans.ids()) {
      if (trace_.nesting_is_declared && parent_[id])
        trace_.declared_parents[trace_.spans[id].order] = trace_.spans[parent_[id]].order;
    }
    size_t kept = 0;
    for (const SpanId id : trace_.spans.ids()) {
      if (!unsound_[id] && kept++ != id.index()) trace_.spans[SpanId(kept - 1)] = trace_.spans[id];
    }
    trace_.spans.resize(kept);
    trace_.declarations = Column<Span, Declaration>();
  }

 private:
  void Reject(SpanId id, std::string_view code, const std::string& complaint) {
    unsound_[id] = true;
    trace_.faults.Add(code, trace_.declarations[id].line,
                      fmt::format("span {} {}", Quote(trace_.names[trace_.spans[id].name]), complaint));
  }

  void FindParents() {
    // A tracegraph dump's span ids count up from 1, so they index a vector. Other ids go in a hash map.
    std::vector<SpanId> by_low_id(trace_.spans.size() + 2);
    absl::flat_hash_map<int64_t, SpanId> by_other_id;
    const auto holder = [&](int64_t id) -> SpanId& {
      return id >= 0 && id < std::ssize(by_low_id) ? by_low_id[static_cast<size_t>(id)] : by_other_id[id];
    };
    for (const SpanId id : trace_.spans.ids()) {
      if (SpanId& first = holder(trace_.spans[id].order); !first) {
        first = id;
      } else {
        Reject(id, fault::kDuplicateSpanId,
               fmt::format("has the id of the span on line {}", trace_.declarations[first].line));
      }
    }
    for (const SpanId id : trace_.spans.ids()) {
      const std::optional<int64_t> declared = trace_.declarations[id].parent;
      if (!declared) continue;
      if (const SpanId found = holder(*declared)) {
        parent_[id] = found;
      } else {
        Reject(id, fault::kUnknownParent, "names a parent that is not in the file");
      }
    }
  }

  // Each span is visited once. A walk up the parents that reaches a span it has marked itself has found a cycle.
  void FindCycles() {
    Column<Span, SpanId> visited_from(trace_.spans.size());
    for (const SpanId start : trace_.spans.ids()) {
      SpanId at = start;
      for (; at && !visited_from[at]; at = parent_[at]) visited_from[at] = start;
      if (!at || visited_from[at] != start) continue;
      for (SpanId member = at; parent_[member]; member = std::exchange(parent_[member], SpanId())) {
        Reject(member, fault::kSpanCycle, "is its own ancestor");
      }
    }
  }

  Trace& trace_;
  Column<Span, SpanId> parent_;
  Column<Span, bool> unsound_;
};

std::string Describe(const Fault& fault) {
  return fmt::format("{}{}{}", fault.line ? fmt::format("line {}: ", *fault.line) : "", fault.message,
                     fault.count > 1 ? fmt::format(" (and {} more like it)", FormatCount(fault.count - 1)) : "");
}

}  // namespace

void CheckDeclarations(Trace& trace) {
  if (!trace.declarations.empty()) DeclarationCheck(trace).Run();
}

absl::Status ReportFaults(Trace& trace, bool salvage) {
  for (const Fault& fault : trace.faults.all()) {
    if (!salvage) {
      return InputError(fault.code,
                        fmt::format("{}: {} [{}]\n  --salvage analyses the part that is sound",
                                    schema::Printable(trace.provenance.file), Describe(fault), fault.code),
                        fault.line);
    }
    trace.gaps.Add(
        {fault.code, Describe(fault), "what was unsound is left out; record again for the whole", fault.count});
  }
  return absl::OkStatus();
}

}  // namespace tracegraph
