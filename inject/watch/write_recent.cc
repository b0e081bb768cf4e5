#include "inject/watch/write_recent.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "inject/capture/registry.h"
#include "schema/text.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {
namespace {

// NCCL also has ranges for grouping calls and for making communicators.
bool IsNcclCollective(const RecentRange& range) {
  return range.domain != 0 && Registry::Domains().At(range.domain).text == "NCCL" &&
         !range.name.starts_with("ncclGroup") && !range.name.starts_with("ncclComm");
}

}  // namespace

void WriteRecentRanges(RecordWriter& out, std::vector<RecentRange> ranges, Interval time) {
  using schema::Field;
  const auto end_of = [](const RecentRange& range) { return range.time.end == 0 ? INT64_MAX : range.time.end; };
  std::ranges::stable_sort(ranges, {},
                           [&](const RecentRange& range) { return std::pair(range.time.start, -end_of(range)); });
  int64_t id = 0;
  for (const RecentRange& range : ranges) {
    if (end_of(range) <= time.start) continue;
    const int64_t name = out.Name(range.name);
    const int64_t domain = range.domain == 0 ? 0 : out.Name(Registry::Domains().At(range.domain).text);
    const auto cut =
        static_cast<schema::Cut>((range.time.start < time.start ? 1 : 0) + (end_of(range) > time.end ? 2 : 0));
    out.Begin(schema::Kind::kSpan)
        .Put(Field::kTid, range.tid)
        .Put(Field::kName, name)
        .PutIf(domain != 0, Field::kDomain, domain)
        .Put(Field::kId, ++id)
        .PutTime(Field::kStartNs, std::max(range.time.start, time.start))
        .PutTime(Field::kEndNs, std::min(end_of(range), time.end))
        .PutIf(range.end_tid != 0, Field::kEndTid, range.end_tid)
        .PutIf(cut != schema::Cut::kNone, Field::kCut, cut)
        .End();
  }
}

std::string StuckProbe(const RunningStep& step, int64_t now, std::span<const RecentRange> ranges,
                       std::span<const ThreadSample> threads, std::string_view collective) {
  std::map<uint32_t, std::multimap<int64_t, std::string_view>> open{{step.tid, {}}};
  const RecentRange* last_nccl = nullptr;
  for (const RecentRange& range : ranges) {
    if (range.time.end == 0) open[range.tid].emplace(range.time.start, range.name);
    if (IsNcclCollective(range) && (last_nccl == nullptr || range.time.start > last_nccl->time.start))
      last_nccl = &range;
  }
  for (const ThreadSample& thread : threads) open[thread.tid];

  std::string list;
  for (const auto& [tid, names] : open) {
    std::string texts;
    for (const auto& [start, name] : names) schema::AppendJsonString(texts.append(texts.empty() ? "" : ","), name);
    std::string thread = R"({"ranges":[)" + texts + "]}";
    RecordWriter::AddMember(thread, "tid", tid);
    if (const auto sample = std::ranges::find(threads, tid, &ThreadSample::tid); sample != threads.end()) {
      RecordWriter::AddMember(thread, "stack", sample->stack);
      RecordWriter::AddMember(thread, "state", schema::NameOf(sample->state));
    }
    list += (list.empty() ? "" : ",") + thread;
  }
  std::string json = R"({"threads":[)" + list + "]}";
  RecordWriter::AddMember(json, "step", step.number);
  RecordWriter::AddMember(json, "tid", step.tid);
  RecordWriter::AddMember(json, "duration_ns", now - step.start);
  RecordWriter::AddMember(json, "typical_ns", step.median);
  std::string nccl = "{}";
  if (last_nccl != nullptr) RecordWriter::AddMember(nccl, "name", last_nccl->name);
  // As text, since the program wrote it and it may not be valid JSON.
  if (!collective.empty() || last_nccl != nullptr)
    RecordWriter::AddMember(json, "collective",
                            collective.empty() ? nccl : collective.substr(collective.find(' ') + 1));
  return std::string(schema::NameOf(schema::ProbeKind::kStuck)) + " " + json;
}

}  // namespace tracegraph::inject
