#include "analyzer/read/nsight/report_traces.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/copy_names.h"
#include "schema/range_names.h"

namespace tracegraph::nsight {
namespace {

using schema::ApiRole;

// nsys gives a range that was never closed a start that is many minutes past the recording's end.
constexpr Nanos kImplausiblePause = 60'000'000'000;
constexpr Nanos kImplausibleFactor = 1000;

OpKind KindOfWork(std::string_view name) {
  if (!name.starts_with("[CUDA")) return OpKind::kKernel;
  if (name.find("memset") != std::string_view::npos) return OpKind::kFill;
  return name.find("memcpy") != std::string_view::npos ? OpKind::kCopy : OpKind::kKernel;
}

bool CanLaunch(ApiRole role, OpKind kind) {
  if (role == ApiRole::kGraphLaunch) return true;
  if (kind == OpKind::kCopy) return role == ApiRole::kCopy || role == ApiRole::kBlockingCopy;
  return role == (kind == OpKind::kFill ? ApiRole::kFill : ApiRole::kKernelLaunch);
}

schema::Api ApiOfName(std::string_view name) {
  return name.starts_with("cuda") ? schema::Api::kRuntime : schema::Api::kDriver;
}

void AddCopies(NamedTotals& totals, OpKind kind, schema::CopyDirection direction, const Stats& time) {
  const CopySort sort{kind, direction};
  AddTotal(totals.copies, sort.Name(), {.sort = sort, .time = time, .bytes = std::nullopt});
}

void AddCallsOf(NamedTotals& totals, std::string_view name, const Stats& time) {
  AddTotal(totals.calls, std::string(name), {time, ApiOfName(name)});
}

class TraceBuilder {
 public:
  explicit TraceBuilder(const Reports& reports) : reports_(reports) {}

  std::vector<Trace> Build() && {
    AddCalls();
    by_process_ = !traces_.empty();
    if (!by_process_) traces_[0];
    AddRanges();
    AddWork();
    Trace& first = traces_.begin()->second;
    AddSummaries(first);
    AddGaps(first);
    std::vector<Trace> traces;
    for (auto& [pid, trace] : traces_) {
      trace.provenance.format = "nsight_reports";
      if (by_process_) trace.provenance.pid = pid;
      trace.device_tracing = !reports_[Report::kGpuTrace].empty();
      trace.has_timeline = !trace.ops.empty() || !trace.calls.empty() || !trace.spans.empty();
      traces.push_back(std::move(trace));
    }
    return traces;
  }

 private:
  std::string_view Text(NameId name) const { return reports_.names[name]; }

  void AddCalls() {
    for (const Row& row : reports_[Report::kApiTrace]) {
      Trace& trace = traces_[row.pid];
      const ThreadId thread = trace.ThreadOf(row.tid);
      const std::string_view name = Text(row.name);
      trace.threads[thread].name = trace.names.Intern(Text(row.label));
      trace.calls.Add({row.time, trace.names.Intern(name), thread, row.correlation, ApiOfName(name), row.failed});
    }
  }

  // Newer nsys versions write "domain:text", with an empty domain by default. Older ones write only the text for the
  // default domain, and that text may contain colons too.
  bool NamesHaveDomains(const Rows& rows) const {
    const auto starts_with_colon = [this](const Row& row) { return Text(row.name).starts_with(':'); };
    const auto could_have_domain = [this](const Row& row) {
      const std::string_view name = Text(row.name);
      const size_t colon = name.find(':');
      return colon != std::string_view::npos && !name.substr(colon).starts_with("::");
    };
    return std::ranges::any_of(rows, starts_with_colon) || std::ranges::all_of(rows, could_have_domain);
  }

  std::pair<std::string_view, std::string_view> SplitName(NameId name, bool has_domain) const {
    const std::string_view text = Text(name);
    if (!has_domain || text.find(':') == std::string_view::npos) return {"", text};
    return {text.substr(0, text.find(':')), text.substr(text.find(':') + 1)};
  }

  // The GPU projection report repeats the push/pop ranges that launched GPU work, and adds the start/end ranges that
  // did.
  void AddRanges() {
    absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t>, SpanId> known;
    for (const Report report : {Report::kRangeTrace, Report::kProjection}) {
      const bool has_domain = NamesHaveDomains(reports_[report]);
      for (const Row& row : reports_[report]) {
        Trace& trace = traces_[by_process_ ? row.pid : 0];
        SpanId& id = known[{row.pid, row.tid, row.range_id != kUnknown ? row.range_id : row.time.start}];
        if (!id || report == Report::kRangeTrace) {
          const auto [domain, text] = SplitName(row.name, has_domain);
          id = trace.spans.Add({.time = row.time,
                                .name = trace.names.Intern(text),
                                .domain = domain.empty() ? NameId() : trace.names.Intern(domain),
                                .thread = trace.ThreadOf(row.tid),
                                .order = row.range_id});
        }
        if (report != Report::kProjection) continue;
        trace.spans[id].attributes = {static_cast<uint32_t>(trace.attributes.size()), 2};
        trace.attributes.push_back({trace.names.Intern("nsight_projected_ns"), row.projected_ns});
        trace.attributes.push_back({trace.names.Intern("nsight_gpu_ops"), row.ops});
      }
    }
  }

  // The pid that owns each (device, context). cuda_gpu_trace has no pid column, and correlation ids repeat across
  // processes. Work that only one process can have launched identifies its context's owner, who then gets all work in
  // that context.
  std::map<std::pair<int64_t, int64_t>, int64_t> OwnersOfContexts() const {
    // By correlation id and kind of work: the pid of the call that can have launched it, or none if several can.
    absl::flat_hash_map<std::pair<int64_t, OpKind>, std::optional<int64_t>> launchers;
    for (const Row& call : reports_[Report::kApiTrace]) {
      const ApiRole role = schema::RoleOfApi(Text(call.name));
      for (const OpKind kind : {OpKind::kKernel, OpKind::kCopy, OpKind::kFill}) {
        if (!CanLaunch(role, kind)) continue;
        const auto [launcher, added] = launchers.try_emplace({call.correlation, kind}, call.pid);
        if (!added) launcher->second.reset();
      }
    }
    std::map<std::pair<int64_t, int64_t>, absl::flat_hash_set<int64_t>> owners;
    for (const Row& work : reports_[Report::kGpuTrace]) {
      const auto launcher = launchers.find({work.correlation, KindOfWork(Text(work.name))});
      if (const std::optional<int64_t> pid = launcher != launchers.end() ? launcher->second : std::nullopt)
        owners[{work.queue.device, work.queue.context}].insert(*pid);
    }
    std::map<std::pair<int64_t, int64_t>, int64_t> sole;
    for (const auto& [context, pids] : owners) {
      if (pids.size() == 1) sole[context] = *pids.begin();
    }
    return sole;
  }

  void AddWork() {
    const bool several = traces_.size() > 1;
    const auto owners = several ? OwnersOfContexts() : decltype(OwnersOfContexts())();
    int64_t unplaced = 0;
    if (!several) traces_.begin()->second.ops.reserve(reports_[Report::kGpuTrace].size());
    for (const Row& row : reports_[Report::kGpuTrace]) {
      const auto owner = owners.find({row.queue.device, row.queue.context});
      const bool placed = !several || owner != owners.end();
      Trace& trace = several && placed ? traces_[owner->second] : traces_.begin()->second;
      unplaced += placed ? 0 : 1;
      DeviceOp op{.time = row.time,
                  .queue = row.queue,
                  .correlation = placed ? row.correlation : kUnknown,
                  .bytes = row.bytes,
                  .grid = row.grid,
                  .block = row.block,
                  .kind = KindOfWork(Text(row.name)),
                  .source = row.source,
                  .destination = row.destination};
      if (op.kind == OpKind::kKernel) op.name = trace.names.Intern(Text(row.name));
      if (op.kind == OpKind::kCopy) op.direction = DirectionInName(Text(row.name));
      // nsys puts a memset's memory kind in the source column.
      if (op.kind == OpKind::kFill) std::swap(op.source, op.destination);
      trace.ops.Add(op);
      if (!trace.devices.contains(row.queue.device)) trace.devices[row.queue.device].name = Text(row.label);
    }
    traces_.begin()->second.gaps.Count(gap::kUnknownProcess, unplaced, "device operation",
                                       "could belong to more than one process, counted under the first");
  }

  void AddSummaries(Trace& trace) const {
    NamedTotals& totals = trace.reported;
    if (reports_[Report::kGpuTrace].empty()) {
      for (const Row& row : reports_[Report::kKernelSum])
        totals.kernels[std::string(Text(row.name))].time.Add(row.stats);
      for (const Row& row : reports_[Report::kCopySum]) {
        AddCopies(totals, KindOfWork(Text(row.name)) == OpKind::kFill ? OpKind::kFill : OpKind::kCopy,
                  DirectionInName(Text(row.name)), row.stats);
      }
    }
    if (!by_process_) {
      for (const Row& row : reports_[Report::kApiSum]) AddCallsOf(totals, Text(row.name), row.stats);
    }
    if (!reports_[Report::kRangeTrace].empty() || !reports_[Report::kProjection].empty()) return;
    const bool has_domain = NamesHaveDomains(reports_[Report::kRangeSum]);
    for (const Row& row : reports_[Report::kRangeSum]) {
      const auto [domain, text] = SplitName(row.name, has_domain);
      totals.ranges[schema::WithDomain(domain, schema::SplitOperatorText(text).name)].time.Add(row.stats);
    }
  }

  // Adds a gap if the work of CUDA graphs is missing, since no report has whole-graph records. With cuda_api_trace,
  // linking finds the graph launches without work. With only a summary, the one sign that graphs were traced node by
  // node is more kernels than kernel launches.
  void CheckGraphs(Trace& trace) const {
    std::map<ApiRole, int64_t> calls;
    for (const auto& [name, total] : trace.reported.calls) calls[schema::RoleOfApi(name)] += total.time.count;
    int64_t kernels = std::ranges::count(trace.ops, OpKind::kKernel, &DeviceOp::kind);
    for (const auto& [name, total] : trace.reported.kernels) kernels += total.time.count;
    if (kernels > calls[ApiRole::kKernelLaunch]) return;
    trace.gaps.Count(gap::kGraphWorkMissing, calls[ApiRole::kGraphLaunch], "graph launch",
                     "without device work, so the GPU was busier than shown");
  }

  void CheckForWildRanges(Trace& trace) const {
    std::vector<Interval> times;
    for (const Row& row : reports_[Report::kRangeTrace]) times.push_back(row.time);
    std::ranges::sort(times, {}, &Interval::start);
    Nanos end = times.empty() ? 0 : times.front().end;
    for (size_t i = 1; i < times.size(); end = std::max(end, times[i++].end)) {
      const Nanos pause = times[i].start - end;
      if (pause < kImplausiblePause || pause / kImplausibleFactor < end - times.front().start || times.size() - i > i)
        continue;
      trace.gaps.Count(gap::kImplausibleTimes, static_cast<int64_t>(times.size() - i), "range",
                       fmt::format("{} after the rest, as nsys writes those that never ended", FormatDuration(pause)));
      return;
    }
  }

  void AddGaps(Trace& trace) const {
    Gaps& gaps = trace.gaps;
    trace.faults = reports_.faults;
    gaps.Count(gap::kBadRows, reports_.bad_rows, "row", "unusable and skipped, the first on " + reports_.first_bad_row);
    gaps.Count(gap::kRoundedSizes, reports_.rounded_sizes, "size", "rounded to 1,000 bytes in the report");
    gaps.Count(gap::kNamesCut, reports_.cut_names, "name", "cut short by the column format");
    if (reports_.rounded_times) gaps.Add(gap::kPrecisionLost, "the report's unit or notation rounds its times");
    if (reports_[Report::kRangeTrace].empty() && !reports_[Report::kProjection].empty()) {
      gaps.Add(gap::kRangesMissing, "the projection lists only ranges that launched work");
    }
    if (std::ranges::all_of(reports_.tables, [](const auto& table) { return table.second.rows.empty(); })) {
      gaps.Add(gap::kEmptyReport, "the report has no rows");
    }
    CheckGraphs(trace);
    CheckForWildRanges(trace);
  }

  const Reports& reports_;
  std::map<int64_t, Trace> traces_;  // By pid.
  bool by_process_ = false;
};

void AddTimeline(const Trace& from, NamedTotals& totals) {
  for (const DeviceOp& op : from.ops) {
    if (!op.timed || op.kind == OpKind::kGraph) continue;
    if (op.kind == OpKind::kKernel) {
      totals.kernels[std::string(from.names[op.name])].time.Add(op.time.length());
    } else {
      AddCopies(totals, op.kind, op.direction, Stats::Of(op.time.length()));
    }
  }
  for (const Call& call : from.calls) AddCallsOf(totals, from.names[call.name], Stats::Of(call.time.length()));
  for (const Span& span : from.spans) {
    RangeTotal& range =
        totals
            .ranges[schema::WithDomain(from.names[span.domain], schema::SplitOperatorText(from.names[span.name]).name)];
    range.time.Add(span.time.length());
    for (const Attribute& attribute : from.AttributesOf(span.attributes)) {
      if (from.names[attribute.key] == "nsight_projected_ns")
        range.projected_ns = range.projected_ns.value_or(0) + std::get<int64_t>(attribute.value);
    }
  }
}

}  // namespace

std::vector<Trace> TracesOf(const Reports& reports) { return TraceBuilder(reports).Build(); }

void AttachTotals(const std::vector<Trace>& recording, Trace& trace) {
  NamedTotals totals = recording.front().reported;  // Summary reports are stored with the first process.
  trace.reported_beside = true;
  for (const Trace& process : recording) {
    AddTimeline(process, totals);
    for (const Fault& fault : process.faults.all()) trace.faults.Add(fault);
    for (const Gap& gap : process.gaps.all()) trace.gaps.Add(gap);
  }
  if (trace.device_tracing) {
    totals = {.ranges = std::move(totals.ranges)};
  } else if (!totals.kernels.empty() || !totals.copies.empty() || !totals.calls.empty()) {
    trace.gaps.Add(gap::kNsightTotals,
                   "device figures are totals of the whole Nsight recording, which has its own clock");
  }
  trace.reported = std::move(totals);
}

}  // namespace tracegraph::nsight
