#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/base/format.h"
#include "analyzer/export/exports.h"
#include "analyzer/results/document.h"
#include "analyzer/results/json_text.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr int64_t kLargestTid = int64_t{1} << 30;  // This leaves room for the spare ones.

std::string Quoted(std::string_view text) {
  std::string quoted;
  schema::AppendJsonString(quoted, text);
  return quoted;
}

std::string Microseconds(Nanos time) {
  return fmt::format("{}{}.{:03}", time < 0 ? "-" : "", std::abs(time) / 1000, std::abs(time) % 1000);
}

// One row of the trace viewer. Perfetto drops events that overlap on a track without nesting, so those go on extra
// tracks (lanes).
class Row {
 public:
  // Events must come in order of start, outer first.
  size_t LaneFor(Interval time, bool may_nest) {
    for (size_t lane = 0;; ++lane) {
      if (lane == open_ends_.size()) open_ends_.emplace_back();
      std::vector<Nanos>& ends = open_ends_[lane];
      while (!ends.empty() && ends.back() <= time.start) ends.pop_back();
      if (!ends.empty() && (!may_nest || ends.back() < time.end)) continue;
      ends.push_back(time.end);
      return lane;
    }
  }

  std::vector<int64_t> tids;  // By lane.

 private:
  std::vector<std::vector<Nanos>> open_ends_;
};

struct Track {
  int64_t pid = 0;
  int64_t tid = 0;
};

class ChromeWriter {
 public:
  explicit ChromeWriter(std::ostream& out) : out_(out) {}

  void WriteRank(const Scope& scope, std::string_view stamp, Nanos offset) {
    offset_ = offset;
    scope_ = &scope;
    stamp_ = stamp;
    call_tracks_.assign(trace().calls.size(), {});
    spare_tid_ = 0;
    for (const Thread& thread : trace().threads) spare_tid_ = Above(thread.tid);
    const int64_t pid = NewProcess("host");
    WriteHost(pid);
    WriteDevices();
  }

 private:
  const Trace& trace() const { return scope_->trace(); }

  void Event(Track track, std::string_view fields) {
    out_ << (std::exchange(first_, false) ? "\n" : ",\n")
         << fmt::format(R"({{"pid":{},"tid":{},{}}})", track.pid, track.tid, fields);
  }

  void Complete(Track track, std::string_view category, std::string_view name, Interval time, NamedValues args) {
    Event(track, fmt::format(R"("ph":"X","cat":"{}","name":{},"ts":{},"dur":{},"args":{})", category, Quoted(name),
                             Microseconds(time.start + offset_), Microseconds(time.length()),
                             CompactJson(Value(std::move(args)))));
  }

  // Perfetto keeps 32 bits of a tid, and takes 0 to mean the pid. Any other id is drawn under a spare one.
  static bool IsUsableTid(int64_t id) { return id > 0 && id < kLargestTid; }
  int64_t Above(int64_t id) const { return IsUsableTid(id) ? std::max(spare_tid_, id) : spare_tid_; }

  int64_t NewProcess(const std::string& name) {
    Event({++last_pid_, 0}, fmt::format(R"("ph":"M","name":"process_name","args":{{"name":{},"tracegraph_rank":{}}})",
                                        Quoted(fmt::format("{}rank {} {}", stamp_, trace().rank, name)), trace().rank));
    return last_pid_;
  }

  Track TrackFor(Row& row, Track first_lane, std::string_view name, Interval time, bool may_nest) {
    const size_t lane = row.LaneFor(time, may_nest);
    if (lane == row.tids.size()) {
      row.tids.push_back(lane == 0 && IsUsableTid(first_lane.tid) ? first_lane.tid : ++spare_tid_);
      if (!name.empty())
        Event({first_lane.pid, row.tids.back()},
              fmt::format(R"("ph":"M","name":"thread_name","args":{{"name":{},"tracegraph_thread":{}}})", Quoted(name),
                          first_lane.tid));
    }
    return {first_lane.pid, row.tids[lane]};
  }

  NamedValues SpanArguments(SpanId id) const {
    const Span& span = trace().spans[id];
    NamedValues args = AttributeValues(trace(), span);
    args.push_back({"External id", ToValue(id.index())});  // Of two spans with equal times, the lower id is the parent.
    if (span.domain) args.push_back({"tracegraph_domain", ToValue(trace().names[span.domain])});
    if (span.cut != schema::Cut::kNone) args.push_back({"tracegraph_flags", ToValue(span.cut)});
    if (span.detached) args.push_back({"tracegraph_flags", ToValue("detached")});
    return args;
  }

  void WriteHost(int64_t pid) {
    struct Item {
      Interval time;
      ThreadId thread;
      SpanId span;
      CallId call;
    };
    std::vector<Item> items;
    for (const SpanId id : scope_->spans()) items.push_back({trace().spans[id].time, trace().spans[id].thread, id, {}});
    for (const CallId id : scope_->calls()) items.push_back({trace().calls[id].time, trace().calls[id].thread, {}, id});
    std::ranges::stable_sort(items, {}, [](const Item& item) { return std::pair(item.time.start, -item.time.end); });

    std::map<ThreadId, Row> rows;
    for (const Item& item : items) {
      const Thread& thread = trace().threads[item.thread];
      const Track track =
          TrackFor(rows[item.thread], {pid, thread.tid}, trace().names[thread.name], item.time, /*may_nest=*/true);
      NamedValues args = item.span ? SpanArguments(item.span) : NamedValues();
      if (track.tid != thread.tid) args.push_back({"tracegraph_thread", ToValue(thread.tid)});
      if (item.span) {
        const Span& span = trace().spans[item.span];
        Complete(track, span.library ? "cpu_op" : "user_annotation", trace().names[span.name], item.time,
                 std::move(args));
        continue;
      }
      const Call& call = trace().calls[item.call];
      if (call.correlation != kUnknown) args.push_back({"correlation", ToValue(call.correlation)});
      if (call.failed) args.push_back({"tracegraph_flags", ToValue("failed")});
      Complete(call_tracks_[item.call] = track, call.api == schema::Api::kDriver ? "cuda_driver" : "cuda_runtime",
               trace().names[call.name], item.time, std::move(args));
    }
    for (const Mark& mark : trace().marks) {
      if (!scope_->Owns(mark.time)) continue;
      const Thread& thread = trace().threads[mark.thread];
      Row& row = rows[mark.thread];
      if (row.tids.empty()) TrackFor(row, {pid, thread.tid}, trace().names[thread.name], {}, /*may_nest=*/true);
      Event({pid, row.tids.front()}, fmt::format(R"("ph":"i","s":"t","name":{},"ts":{})",
                                                 Quoted(trace().names[mark.name]), Microseconds(mark.time + offset_)));
    }
  }

  NamedValues WorkArguments(const DeviceOp& op) const {
    NamedValues args = {{"device", Value(op.queue.device)},
                        {"context", Value(op.queue.context)},
                        {"stream", Value(op.queue.stream)},
                        {"correlation", Value(op.correlation)}};
    if (op.bytes != kUnknown) args.push_back({"bytes", ToValue(op.bytes)});
    if (op.grid[0] > 0) args.insert(args.end(), {{"grid", ToValue(op.grid)}, {"block", ToValue(op.block)}});
    if (op.mangled) args.push_back({"tracegraph_mangled", ToValue(trace().names[op.mangled])});
    if (!op.timed || op.time.end == 0) args.push_back({"tracegraph_flags", ToValue(op.timed ? "timed" : "untimed")});
    return args;
  }

  std::string WorkName(const DeviceOp& op) const {
    using schema::NameOf;
    if (op.kind == OpKind::kCopy)
      return fmt::format("Memcpy {} ({} -> {})", NameOf(op.direction), NameOf(op.source), NameOf(op.destination));
    return op.kind == OpKind::kFill ? fmt::format("Memset ({})", NameOf(op.destination)) : OpName(trace(), op);
  }

  void WriteDevices() {
    constexpr auto kCategories = schema::Names("kernel", "gpu_memcpy", "gpu_memset", "gpu_graph");
    static_assert(kCategories.size() == schema::kNamesOf<OpKind>.size());
    std::vector<OpId> ops = scope_->ops();
    std::ranges::stable_sort(ops, {}, [this](OpId id) { return trace().ops[id].time.start; });
    for (const OpId id : ops) spare_tid_ = Above(trace().ops[id].queue.stream);
    std::map<int64_t, int64_t> pids;
    std::map<std::pair<int64_t, int64_t>, Row> rows;
    for (const OpId id : ops) {
      const DeviceOp& op = trace().ops[id];
      const Queue queue = op.queue;
      if (!pids.contains(queue.device)) pids[queue.device] = NewProcess(fmt::format("GPU {}", queue.device));
      const auto stream = trace().streams.find(queue.stream);
      const bool named = stream != trace().streams.end() && !stream->second.name.empty();
      const Interval time = op.timed ? op.time
                                     : Interval{std::max(op.launched_at, trace().extent.start),
                                                std::max(op.launched_at, trace().extent.start)};
      const Track track =
          TrackFor(rows[{queue.device, queue.stream}], {pids[queue.device], queue.stream},
                   named ? stream->second.name : fmt::format("stream {}", queue.stream), time, /*may_nest=*/false);
      Complete(track, kCategories[static_cast<size_t>(op.kind)], WorkName(op), time, WorkArguments(op));
      if (!op.call || !op.timed) continue;
      const std::string arrow = fmt::format(R"("cat":"ac2g","name":"launch","id":{},"ts":)", ++last_arrow_);
      Event(call_tracks_[op.call], R"("ph":"s",)" + arrow + Microseconds(op.launched_at + offset_));
      Event(track, R"("ph":"f","bp":"e",)" + arrow + Microseconds(time.start + offset_));
    }
  }

  std::ostream& out_;
  bool first_ = true;
  int64_t last_pid_ = 0;
  int64_t last_arrow_ = 0;

  const Scope* scope_ = nullptr;
  std::string_view stamp_;
  Nanos offset_ = 0;
  int64_t spare_tid_ = 0;
  Column<Call, Track> call_tracks_;
};

}  // namespace

void WriteChrome(const Analysis& analysis, std::ostream& out) {
  const Selection& selection = analysis.selection();
  std::vector<Nanos> offsets(selection.ranks.size());
  for (size_t i = 1; i < offsets.size(); ++i) offsets[i] = analysis.job().placement().offset(i);
  const Nanos least = std::ranges::min(offsets);  // Perfetto drops events with negative times.
  out << fmt::format(R"({{"displayTimeUnit":"ns","tracegraph_simulated":{},"traceEvents":[)", analysis.simulated());
  ChromeWriter writer(out);
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (const Scope* scope = selection.ranks[i].scope)
      writer.WriteRank(*scope, analysis.simulated() ? "SIMULATED " : "", offsets[i] - least);
  }
  out << "\n]}\n";
}

}  // namespace tracegraph
