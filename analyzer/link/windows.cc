#include "analyzer/link/windows.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <vector>

#include "analyzer/link/launches.h"
#include "analyzer/link/steps.h"

namespace tracegraph {
namespace {

using StreamOfDevice = std::pair<int64_t, int64_t>;
using Rows = std::ranges::iota_view<size_t, size_t>;

// No launch takes this long to reach an idle GPU.
constexpr Nanos kLongestLaunchDelay = 1'000'000;
// Other work that fills less than this part of such a delay does not explain it.
constexpr Nanos kNegligibleOneIn = 10;

StreamOfDevice StreamOf(const DeviceOp& op) { return {op.queue.device, op.queue.stream}; }
bool IsCompute(const DeviceOp& op) {
  return (op.kind == OpKind::kKernel || op.kind == OpKind::kGraph) && !op.communication;
}

// On each device, the stream that does a step's computing, and when it began that.
struct MainStream {
  int64_t stream = kUnknown;
  int64_t weight = -1;
  Nanos first_start = 0;
  absl::btree_set<int64_t> computing;  // Every stream on which the step computes.
};
using MainStreams = std::map<int64_t, MainStream>;

class WindowSetter {
 public:
  WindowSetter(const Trace& trace, const StepList& list) : trace_(trace), whole_(list.mode == schema::Mode::kWhole) {
    for (const DeviceOp& op : trace.ops) kernels_[StreamOf(op)] += IsCompute(op) ? 1 : 0;
  }

  void Set(std::vector<Step>& steps) {
    std::vector<Step*> recorded;
    std::vector<MainStreams> mains;
    for (Step& step : steps) {
      if (!step.window) continue;
      recorded.push_back(&step);
      mains.push_back(MainStreamsOf(OpsLaunchedIn(trace_, step.owns)));
    }
    static const auto* const kNone = new MainStreams;
    for (size_t i = 0, next = 0; i < recorded.size(); ++i) {
      while (next < mains.size() && (next <= i || mains[next].empty())) ++next;
      Set(*recorded[i], mains[i], next < mains.size() ? mains[next] : *kNone);
    }
    if (recorded.size() == 1 && !trace_.capture) AllowForMissingWork(*recorded.front(), mains.front());
  }

 private:
  // Of the streams on which the step computes, the one with the most kernels in the whole trace.
  MainStreams MainStreamsOf(Rows rows) {
    MainStreams mains;
    for (const size_t row : rows) {
      const DeviceOp& op = trace_.ops[OpId(row)];
      if (!op.timed) continue;
      MainStream& main = mains[op.queue.device];
      const int64_t weight = IsCompute(op) ? kernels_[StreamOf(op)] : 0;
      if (weight > main.weight) main = {op.queue.stream, weight, op.time.start, std::move(main.computing)};
      if (IsCompute(op)) main.computing.insert(op.queue.stream);
    }
    return mains;
  }

  // Whether the next step began to compute while `op` still ran on a stream that it does not compute on.
  static bool IsOvertaken(const DeviceOp& op, const MainStreams& next) {
    const auto main = next.find(op.queue.device);
    return main != next.end() && main->second.stream != op.queue.stream &&
           !main->second.computing.contains(op.queue.stream) && main->second.first_start < op.time.end;
  }

  void Set(Step& step, const MainStreams& own, const MainStreams& next) {
    const Rows rows = OpsLaunchedIn(trace_, step.owns);
    for (; row_ < *rows.begin(); ++row_) {
      const DeviceOp& op = trace_.ops[OpId(row_)];
      if (op.timed && !IsOvertaken(op, own)) earlier_work_ends_ = std::max(earlier_work_ends_, op.time.end);
    }
    row_ = *rows.end();
    Interval window{std::max(step.host.start, earlier_work_ends_), step.host.end};
    std::optional<Nanos> first_start;
    for (const size_t row : rows) {
      const DeviceOp& op = trace_.ops[OpId(row)];
      if (!op.timed) continue;
      first_start = std::min(first_start.value_or(op.time.start), op.time.start);
      if (!whole_ && own.at(op.queue.device).stream != op.queue.stream &&
          (IsPrefetch(trace_, step, op) || IsOvertaken(op, next)))
        continue;
      window.end = std::max(window.end, op.time.end);
      earlier_work_ends_ = std::max(earlier_work_ends_, op.time.end);
    }
    // A step that is over before the earlier work is cannot have waited for it.
    if (window.end <= window.start)
      window.start = std::max(step.host.start, first_start > step.host.end ? first_start.value_or(0) : step.host.start);
    step.window = window;
  }

  // In a trace that was cut down to one step, that step's launches queue up behind work that is no longer there.
  void AllowForMissingWork(Step& step, const MainStreams& mains) const {
    const Rows rows = OpsLaunchedIn(trace_, step.owns);
    if (mains.size() != 1 || *rows.begin() > 0 || !step.window) return;
    const auto on_main = [&](size_t row) {
      return trace_.ops[OpId(row)].timed && trace_.ops[OpId(row)].queue.stream == mains.begin()->second.stream;
    };
    const DeviceOp& first = trace_.ops[OpId(*std::ranges::find_if(rows, on_main))];
    if (!first.call || first.time.start - trace_.calls[first.call].time.end < kLongestLaunchDelay) return;
    const Interval delay{first.launched_at, first.time.start};
    int64_t queued = 0;
    Nanos before = 0;
    Nanos after = 0;
    for (const size_t row : rows) {
      const DeviceOp& op = trace_.ops[OpId(row)];
      queued += on_main(row) && op.launched_at < delay.end ? 1 : 0;
      if (op.timed) (op.time.start < delay.end ? before : after) += op.time.length();
    }
    // Work that has queued up then runs without a break.
    if (queued < 2 || before > delay.length() / kNegligibleOneIn || 2 * after < step.window->end - delay.end) return;
    step.window->start = delay.end;
    step.behind_missing_work = true;
  }

  const Trace& trace_;
  const bool whole_;
  absl::flat_hash_map<StreamOfDevice, int64_t> kernels_;
  size_t row_ = 0;  // Of the first operation that has not been looked at.
  Nanos earlier_work_ends_ = kBeforeRecording;
};

}  // namespace

void SetWindows(const Trace& trace, StepList& list) { WindowSetter(trace, list).Set(list.steps); }

bool IsPrefetch(const Trace& trace, const Step& step, const DeviceOp& op) {
  return op.loads_data && step.thread && trace.calls[op.call].thread != step.thread;
}

}  // namespace tracegraph
