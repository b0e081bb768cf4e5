#include "analyzer/link/step_work.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"
#include "analyzer/link/steps.h"
#include "schema/options.h"
#include "schema/step_work.h"

namespace tracegraph {
namespace {

using schema::StepKind;
using schema::StepState;
using schema::StepWork;

// A scheduler takes far less than this between two steps, and less than this many times its usual pause.
constexpr Nanos kShortestIdle = 5'000'000;
constexpr Nanos kIdleFactor = 3;

enum class SpanRole : uint8_t { kNone, kServes, kTrains, kIdles };

SpanRole RoleOfSpan(std::string_view name) {
  if (schema::IsServingStep(name)) return SpanRole::kServes;
  if (name.starts_with("autograd::engine::") || name.starts_with("Optimizer.step") || name.starts_with("backward") ||
      name.starts_with("Backward") || name == "## backward ##")
    return SpanRole::kTrains;
  return name == "scheduler.idle" ? SpanRole::kIdles : SpanRole::kNone;
}

struct SpansOfStep {
  SpanId mark;  // The outermost serving mark.
  bool several_marks = false;
  bool trains = false;
  bool idles = false;
};

std::vector<SpansOfStep> SpansOfSteps(const Trace& trace, const std::vector<Step>& steps) {
  std::vector<SpansOfStep> found(steps.size());
  Column<Name, std::optional<SpanRole>> roles(trace.names.size());
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    std::optional<SpanRole>& role = roles[span.name];
    if (!role) role = RoleOfSpan(trace.names[span.name]);
    if (role == SpanRole::kNone) continue;
    const auto after =
        std::ranges::upper_bound(steps, span.time.start, {}, [](const Step& step) { return step.owns.start; });
    if (after == steps.begin() || !after[-1].owns.Contains(span.time.start)) continue;
    SpansOfStep& of_step = found[static_cast<size_t>(after - steps.begin()) - 1];
    of_step.trains |= role == SpanRole::kTrains;
    of_step.idles |= role == SpanRole::kIdles;
    if (role != SpanRole::kServes) continue;
    if (!of_step.mark) of_step.mark = id;
    of_step.several_marks |= !trace.spans[of_step.mark].time.Encloses(span.time);
  }
  return found;
}

// PyTorch's hooks see the batches of only a few steps. If those agree, the others are assumed to be the same. A tag
// goes before them.
void FillInSizes(const Trace& trace, std::vector<Step>& steps, std::optional<int64_t> StepWork::* size,
                 const char* tag) {
  std::set<int64_t> seen;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::optional<int64_t>& own = steps[i].work.*size;
    if (steps[i].work.serves() || (own && steps[i].state == StepState::kClean)) return;
    const bool ends_epoch = i + 1 < steps.size() && steps[i + 1].work.Has(schema::Chore::kLoaderStart);
    if (own && !steps[i].work.Has(schema::Chore::kEvaluation) && (!ends_epoch || seen.empty())) seen.insert(*own);
  }
  const auto stated = trace.provenance.tags.find(tag);
  const std::optional<int64_t> tagged =
      stated != trace.provenance.tags.end() ? schema::ParseInteger(stated->second) : std::nullopt;
  for (Step& step : steps) {
    if (tagged > 0) step.work.*size = std::min(tagged.value_or(0), kLargestTime);
    if (step.work.*size || seen.size() != 1) continue;
    step.work.*size = *seen.begin();
    step.work.assumed = true;
  }
}

// When a recorded step's mark and all its GPU work are over.
Nanos BusyUntil(const Trace& trace, const Step& step, SpanId mark) {
  Nanos end = mark ? trace.spans[mark].time.end : step.host.end;
  for (const size_t row : OpsLaunchedIn(trace, step.owns)) {
    const DeviceOp& op = trace.ops[OpId(row)];
    end = std::max(end, op.timed ? op.time.end : op.launched_at);
  }
  return end;
}

// Whether the requests of a step go on decoding, beside the new ones, after the prefills that follow it.
bool GoesOnAfterPrefills(const std::vector<Step>& steps, size_t row) {
  if (steps[row].work.kind != StepKind::kDecode) return false;
  int64_t requests = steps[row].work.requests.value_or(0);
  for (++row; row < steps.size() && steps[row].work.kind == StepKind::kPrefill; ++row)
    requests += steps[row].work.requests.value_or(0);
  return row < steps.size() && steps[row].work.requests == requests;
}

// A long pause is a wait for requests if no request is left over from before it. Of a step that has only its time,
// the whole is measured against the other decode steps.
void TakeOutIdleTime(const Trace& trace, std::vector<Step>& steps, const std::vector<SpansOfStep>& spans) {
  for (const bool recorded : {true, false}) {
    std::map<size_t, Nanos> pauses;
    for (size_t i = 0; i + 1 < steps.size(); ++i) {
      const Step& step = steps[i];
      const bool has_mark = step.window && spans[i].mark;
      if (has_mark != recorded || !(recorded ? step.work.serves() : step.work.kind == StepKind::kDecode)) continue;
      pauses[i] =
          recorded ? std::max<Nanos>(step.host.end - BusyUntil(trace, step, spans[i].mark), 0) : step.host.length();
    }
    if (pauses.empty()) continue;
    const auto lengths = pauses | std::views::values;
    const Nanos usual = LowerMedian(std::vector<Nanos>(lengths.begin(), lengths.end()));
    for (const auto& [i, pause] : pauses) {
      const StepWork& next = steps[i + 1].work;
      const bool none_left =
          spans[i].idles || next.requests == 0 || (next.kind == StepKind::kPrefill && !GoesOnAfterPrefills(steps, i));
      if (!none_left || pause < kShortestIdle + (kIdleFactor * usual)) continue;
      Step& step = steps[i];
      step.idle_ns = pause - usual;
      step.host.end -= step.idle_ns;
      if (step.window) step.window = step.host;
    }
  }
}

void MeasureSchedulerWaits(const Trace& trace, std::vector<Step>& steps, const std::vector<SpansOfStep>& spans) {
  std::vector<Interval> work;
  for (const DeviceOp& op : trace.ops) {
    if (op.timed) work.push_back(op.time);
  }
  if (work.empty()) return;
  const IntervalSet busy(std::move(work));
  for (size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    if (!step.window || !spans[i].mark || step.state == StepState::kPartial) continue;
    const Interval between{std::min(trace.spans[spans[i].mark].time.end, step.host.end), step.host.end};
    step.scheduler_wait_ns = between.length() - busy.LengthWithin(between);
  }
}

}  // namespace

void DescribeSteps(const Trace& trace, StepList& list) {
  if (list.mode == schema::Mode::kWhole) return;
  std::vector<Step>& steps = list.steps;
  const std::vector<SpansOfStep> spans = SpansOfSteps(trace, steps);
  const bool any_trains = std::ranges::any_of(spans, &SpansOfStep::trains);
  for (size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    if (step.work.kind) continue;
    if (spans[i].mark && !spans[i].several_marks) {
      step.work = schema::ParseServingStep(trace.names[trace.spans[spans[i].mark].name]).value_or(step.work);
    } else if (spans[i].trains || trace.provenance.phase == "train") {
      step.work.kind = StepKind::kTrain;
    } else if (any_trains && step.window && step.state != StepState::kPartial &&
               !OpsLaunchedIn(trace, step.owns).empty()) {
      step.work.kind = StepKind::kEval;
    }
  }
  // A dump's other steps have no spans to tell them by, and are like the captured ones.
  if (any_trains && list.basis == StepBasis::kCapture) {
    for (Step& step : steps) step.work.kind = step.window ? step.work.kind : step.work.kind.value_or(StepKind::kTrain);
  }
  FillInSizes(trace, steps, &StepWork::samples, "samples");
  FillInSizes(trace, steps, &StepWork::tokens, "tokens");
  if (!schema::IsChained(list.mode) || std::ranges::none_of(steps, [](const Step& step) { return step.work.serves(); }))
    return;
  TakeOutIdleTime(trace, steps, spans);
  MeasureSchedulerWaits(trace, steps, spans);
}

}  // namespace tracegraph
