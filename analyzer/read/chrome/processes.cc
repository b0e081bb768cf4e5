#include "analyzer/read/chrome/processes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace tracegraph::chrome {
namespace {

// In order of pid.
std::vector<ProcessId> RankProcesses(const Layout& layout, const Trace& trace) {
  Column<Process, bool> is_rank(layout.processes.size(), false);
  for (const Call& call : trace.calls) is_rank[layout.tracks[call.thread].process] = true;
  for (const Span& span : trace.spans) {
    if (!span.library && trace.names[span.name].starts_with("ProfilerStep"))
      is_rank[layout.tracks[span.thread].process] = true;
  }
  std::vector<ProcessId> ranks;
  for (const ProcessId id : layout.processes.ids()) {
    if (is_rank[id]) ranks.push_back(id);
  }
  std::ranges::sort(ranks, {}, [&layout](ProcessId id) {
    return std::pair(NumberIn(layout.processes[id].pid), std::string_view(layout.processes[id].pid));
  });
  return ranks;
}

// Where spans are in several processes, a thread without a name goes by that of its process.
void NoteProcesses(const Layout& layout, Trace& trace) {
  Column<Process, bool> has_spans(layout.processes.size(), false);
  for (const Span& span : trace.spans) has_spans[layout.tracks[span.thread].process] = true;
  const bool several = std::ranges::count(has_spans, true) > 1;
  for (const ThreadId id : trace.threads.ids()) {
    Thread& thread = trace.threads[id];
    const Process& process = layout.ProcessOf(id);
    thread.process = static_cast<uint32_t>(layout.tracks[id].process.index());
    if (several && trace.names[thread.name].empty())
      thread.name = trace.names.Intern(process.name.empty() ? "process " + process.pid : process.name);
  }
}

// Tells which rank each record of a device belongs to. Ranks of one program use the same correlation ids, so of the
// calls with a record's id, the nearest in the file is taken. Where each rank has a device of its own, all of a
// device's records go to one rank.
class Owners {
 public:
  Owners(const Layout& layout, const Trace& trace, const Column<Thread, size_t>& rank_of, size_t ranks)
      : trace_(trace), rank_of_(rank_of) {
    for (const CallId id : trace.calls.ids()) {
      if (trace.calls[id].correlation != kUnknown) calls_[trace.calls[id].correlation].push_back(id);
    }
    std::map<ProcessId, std::map<size_t, int64_t>> votes;
    for (const OpId id : trace.ops.ids()) {
      const RecordPlace place = layout.ops[id.index()];
      std::map<size_t, int64_t>& of_device = votes[place.process];
      if (const std::optional<size_t> rank = Nearest(trace.ops[id].correlation, place)) ++of_device[*rank];
    }
    std::set<size_t> winners;
    for (const auto& [device, of_device] : votes) {
      const auto most = std::ranges::max_element(of_device, {}, [](const auto& entry) { return entry.second; });
      winners.insert(of_device_[device] = most != of_device.end() ? most->first : 0);
    }
    by_device_ = votes.size() == ranks || winners.size() == ranks;
    if (!by_device_ || winners.size() == ranks) return;
    // The file is sorted by time, so its order says nothing. Devices are then taken to be numbered like the ranks.
    std::vector<std::pair<int64_t, ProcessId>> devices;
    devices.reserve(of_device_.size());
    for (const auto& [device, rank] : of_device_) devices.emplace_back(NumberIn(layout.processes[device].pid), device);
    std::ranges::sort(devices);
    for (size_t rank = 0; rank < ranks; ++rank) of_device_[devices[rank].second] = rank;
  }

  size_t Of(int64_t correlation, RecordPlace place) {
    const std::optional<size_t> nearest =
        by_device_ && of_device_.contains(place.process) ? std::nullopt : Nearest(correlation, place);
    return nearest ? *nearest : of_device_[place.process];
  }

 private:
  std::optional<size_t> Nearest(int64_t correlation, RecordPlace place) const {
    const auto found = calls_.find(correlation);
    if (found == calls_.end()) return std::nullopt;
    const std::vector<CallId>& calls = found->second;
    auto nearest = std::ranges::lower_bound(calls, CallId(place.calls_before));
    if (nearest == calls.end() || (nearest != calls.begin() && place.calls_before - nearest[-1].index() <=
                                                                   nearest->index() + 1 - place.calls_before))
      --nearest;
    return rank_of_[trace_.calls[*nearest].thread];
  }

  const Trace& trace_;
  const Column<Thread, size_t>& rank_of_;
  absl::flat_hash_map<int64_t, std::vector<CallId>> calls_;  // By correlation id, in the file's order.
  std::map<ProcessId, size_t> of_device_;
  bool by_device_ = false;
};

// Moves the rows of one trace into one for each rank.
class Splitter {
 public:
  Splitter(const Layout& layout, const Trace& whole, const std::vector<ProcessId>& ranks)
      : layout_(layout), whole_(whole), traces_(ranks.size()) {
    Column<Process, size_t> rank_of_process(layout.processes.size(), 0);
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      rank_of_process[ranks[rank]] = rank;
      traces_[rank].provenance = whole.provenance;
      traces_[rank].device_tracing = whole.device_tracing;
    }
    traces_.front().gaps = whole.gaps;
    for (const ThreadId id : whole.threads.ids()) {
      Trace& trace = traces_[rank_of_.emplace_back(rank_of_process[layout.tracks[id].process])];
      Thread thread = whole.threads[id];
      Rename(thread.name, trace);
      threads_.Add(trace.threads.Add(thread));
    }
  }

  std::vector<Trace> Split() && {
    SplitHostRows();
    Owners owners(layout_, whole_, rank_of_, traces_.size());
    for (const OpId id : whole_.ops.ids()) {
      DeviceOp op = whole_.ops[id];
      Trace& trace = traces_[owners.Of(op.correlation, layout_.ops[id.index()])];
      Rename(op.name, trace);
      Rename(op.mangled, trace);
      trace.ops.Add(op);
    }
    const auto split = [&](auto table, const std::vector<RecordPlace>& places) {
      for (size_t i = 0; i < places.size(); ++i) {
        const auto& row = (whole_.*table)[i];
        (traces_[owners.Of(std::optional<int64_t>(row.correlation).value_or(kUnknown), places[i])].*table)
            .push_back(row);
      }
    };
    split(&Trace::syncs, layout_.syncs);
    split(&Trace::event_records, layout_.event_records);
    split(&Trace::collectives, layout_.collectives);
    return std::move(traces_);
  }

 private:
  void Rename(NameId& name, Trace& trace) const {
    if (name) name = trace.names.Intern(whole_.names[name]);
  }

  // Renumbers the thread, and returns its trace.
  Trace& Move(ThreadId& thread) { return traces_[rank_of_[std::exchange(thread, threads_[thread])]]; }

  void SplitHostRows() {
    const auto split_named = [this](auto table) {
      for (auto row : whole_.*table) {
        Trace& trace = Move(row.thread);
        Rename(row.name, trace);
        if constexpr (requires { row.attributes; }) {
          Rename(row.domain, trace);
          row.attributes = CopyAttributes(row.attributes, trace);
        }
        (trace.*table).push_back(row);
      }
    };
    split_named(&Trace::spans);
    split_named(&Trace::calls);
    split_named(&Trace::frames);
    split_named(&Trace::marks);
    for (MemoryEvent event : whole_.memory) Move(event.origin.thread).memory.push_back(event);
    for (AllocatorSample sample : whole_.allocator_samples)
      Move(sample.origin.thread).allocator_samples.push_back(sample);
    for (FailedAllocation failure : whole_.failed_allocations)
      Move(failure.thread).failed_allocations.push_back(failure);
  }

  AttributeRange CopyAttributes(AttributeRange range, Trace& trace) const {
    const auto first = static_cast<uint32_t>(trace.attributes.size());
    for (Attribute attribute : whole_.AttributesOf(range)) {
      Rename(attribute.key, trace);
      if (auto* text = std::get_if<NameId>(&attribute.value)) Rename(*text, trace);
      trace.attributes.push_back(attribute);
    }
    return {first, range.count};
  }

  const Layout& layout_;
  const Trace& whole_;
  std::vector<Trace> traces_;
  Column<Thread, size_t> rank_of_;
  Column<Thread, ThreadId> threads_;  // Each thread's row in its own trace.
};

}  // namespace

std::vector<Trace> SplitByProcess(const Layout& layout, Trace trace) {
  const std::vector<ProcessId> ranks = RankProcesses(layout, trace);
  std::vector<Trace> traces;
  if (ranks.size() > 1) {
    for (const ThreadId id : trace.threads.ids())
      trace.threads[id].process = static_cast<uint32_t>(layout.tracks[id].process.index());
    traces = Splitter(layout, trace, ranks).Split();
  } else {
    NoteProcesses(layout, trace);
    traces.push_back(std::move(trace));
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (const int64_t pid = NumberIn(layout.processes[ranks[rank]].pid); pid != kUnknown)
      traces[rank].provenance.pid = pid;
  }
  return traces;
}

}  // namespace tracegraph::chrome
