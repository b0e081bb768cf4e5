#include "analyzer/read/candle/spans.h"

#include <algorithm>
#include <vector>

#include "analyzer/base/format.h"

namespace tracegraph::candle {
namespace {

void PairStartsAndEnds(File& file, SpanTree& tree) {
  tree.spans.reserve(file["span_start"].size());  // So that none moves.
  tree.by_id.reserve(file["span_start"].size());
  for (const Record& record : file["span_start"]) {
    const Nanos start = record.Number("start_ns");
    if (const auto [entry, added] = tree.by_id.try_emplace(record.View("id")); added) {
      entry->second = &tree.spans.emplace_back(SpanRecord{&record, {start, start}});
    } else {
      file.Fail(fault::kDuplicateSpanId, record, fmt::format("span {} starts twice", Quote(record.Text("id"))));
    }
  }
  for (const Record& record : file["span_end"]) {
    SpanRecord* const found = tree.Find(file, record, "id");
    if (found == nullptr) continue;
    SpanRecord& span = *found;
    if (span.ended) {
      file.Fail(fault::kDuplicateSpanId, record, fmt::format("span {} ends twice", Quote(record.Text("id"))));
    } else if (record.line < span.start->line || (record.Has("duration_ns") && !record.Get<int64_t>("duration_ns"))) {
      file.Fail(fault::kInconsistentTimes, record,
                fmt::format("span {} ends before it starts", Quote(record.Text("id"))));
    }
    if (!std::exchange(span.ended, true)) span.time.end += record.Number("duration_ns");
  }
}

// Numbers the spans in the file's order, except that a parent comes before its children. Returns them in that order.
std::vector<SpanRecord*> OrderParentsFirst(SpanTree& tree) {
  std::vector<SpanRecord*> ordered;
  ordered.reserve(tree.spans.size());
  for (SpanRecord& span : tree.spans) {
    const auto first = std::ssize(ordered);
    // Marking each one ends the walk in a cycle too.
    for (SpanRecord* up = &span; up != nullptr && up->order == 0; up = up->parent) ordered.emplace_back(up)->order = 1;
    std::reverse(ordered.begin() + first, ordered.end());
  }
  int64_t order = 0;
  for (SpanRecord* span : ordered) span->order = ++order;
  return ordered;
}

void CheckTerminal(File& file, SpanTree& tree, Nanos last_evidence) {
  const std::vector<Record>& terminals = file["terminal"];
  if (terminals.empty()) {
    if (file.version > 6)
      file.faults.Add("missing_terminal", file.last_line, "the file has no `terminal` record, so it was not finished");
    return;
  }
  const Record& terminal = terminals.front();
  tree.failed = terminal.Text("outcome") == "failed";
  if (terminal.line != file.last_line)
    file.Fail(fault::kMalformedRecord, terminal, "the `terminal` record is not the last");
  if (tree.failed && terminal.Text("reason").empty())
    file.Fail("failed_without_reason", terminal, "the capture failed, and gives no reason");
  if (!tree.failed && terminal.Has("reason"))
    file.Fail("complete_with_failure_reason", terminal, "a complete capture gives a reason for failing");
  if (terminal.Number("timestamp_ns") < last_evidence) {
    file.Fail("terminal_precedes_evidence", terminal,
              fmt::format("the capture ends before an event at {} ns", last_evidence));
  }
}

}  // namespace

SpanRecord* SpanTree::Find(File& file, const Record& record, std::string_view field, std::string_view code) const {
  if (const auto found = by_id.find(record.View(field)); found != by_id.end()) return found->second;
  file.Fail(code, record,
            fmt::format("`{}` names the span {}, which is not in the file", field, Quote(record.Text(field))));
  return nullptr;
}

SpanTree BuildSpanTree(File& file) {
  SpanTree tree;
  PairStartsAndEnds(file, tree);
  Nanos last = 0;
  for (const SpanRecord& span : tree.spans) last = std::max(last, span.time.end);
  for (const char* kind : {"memory", "device_memory"}) {
    for (const Record& record : file[kind]) last = std::max(last, record.Number("timestamp_ns"));
  }
  CheckTerminal(file, tree, last);

  int64_t roots = 0;
  int64_t measured = 0;
  for (SpanRecord& span : tree.spans) {
    const Record& start = *span.start;
    if (start.Has("parent_id")) span.parent = tree.Find(file, start, "parent_id", fault::kUnknownParent);
    roots += start.Has("parent_id") ? 0 : 1;
    if (start.Get<bool>("measured").value_or(false) && measured++ == 0) tree.measured = &span;
    if (!span.ended && !tree.failed)
      file.Fail(fault::kOpenSpan, start, fmt::format("span {} never ends", Quote(start.Text("name"))));
    // A child that lies outside its parent is reported as a separate fault, so it is not added to the parent's total.
    if (span.parent == nullptr || !span.parent->time.Encloses(span.time)) continue;
    span.parent->children_total = std::min(span.parent->children_total + span.time.length(), 2 * kLargestTime);
  }
  if (roots != 1)
    file.Fail("root_count", file.meta, fmt::format("the file has {}, and must have one", Counted(roots, "root span")));
  if (measured != 1 && !tree.failed)
    file.Fail("measurement_count", file.meta,
              fmt::format("the file has {}, and must have one", Counted(measured, "measured span")));

  for (SpanRecord* span : OrderParentsFirst(tree)) {
    if (!span->ended)
      span->time.end = std::max(span->time.start, span->parent != nullptr ? span->parent->time.end : last);
    if (file.version == 6 && span->ended && span->children_total > span->time.length()) {
      file.Fail("children_exceed_parent", *span->start,
                fmt::format("the children of {} last longer than it does", Quote(span->start->Text("name"))));
    }
  }
  return tree;
}

}  // namespace tracegraph::candle
