// Numbers the steps, keeps their host times, and decides when to arm, record, write and stop. It only decides: the
// session acts, and locks around every call but `phase`.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/clock.h"
#include "schema/options.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {

enum class Phase : uint8_t {
  kDormant,    // Steps are counted. No other range reads the clock.
  kArmed,      // Device tracing is on, and pushes are timed in case they are still open when recording starts.
  kRecording,  // Everything is kept.
  kWriting,    // The device work is awaited and the dump written. Only the ends of recorded ranges are kept.
  kDone,       // As dormant.
};

// The `convention` of a step that the program asks for. No range marks it, so none has to end.
inline constexpr int kByRequest = -1;

// What begins a step.
struct Marker {
  int64_t time = 0;
  uint32_t tid = 0;
  std::string_view name = {};
  int convention = 0;        // Which conventional name it has, in `auto` mode.
  uint32_t correlation = 0;  // Of the launch, in `between_kernel` mode.
};

struct StepTimes {
  int64_t number = 0;
  Interval host;
  uint32_t tid = 0;
  uint32_t start_correlation = 0;
  uint32_t end_correlation = 0;
  schema::StepState state = schema::StepState::kClean;
};

struct Actions {
  bool counted = false;  // The marker began a step, and its end must be reported.
  bool first = false;    // That was the first step.
  bool arm = false;
  bool write = false;
  bool stop = false;
};

class Schedule {
 public:
  // With `records` false the steps are only counted, as on a rank that `--ranks` leaves out.
  Schedule(const schema::CaptureOptions& options, bool records, Budget& budget);

  const std::atomic<Phase>& phase() const { return phase_; }

  // A marker that comes while another is open, on any thread, begins no step.
  Actions Begin(const Marker& marker);
  Actions End(int64_t time);

  // The range taken for the step has turned up inside `outer`, which has a conventional name too. Unless recording
  // has begun, counting starts again from `outer`.
  Actions PreferOuter(const Marker& outer, int inner_convention);

  // Both concern steps by request. Counting starts again, unless recording has begun; or the open step is none.
  Actions Restart(const Marker& marker);
  Actions Cancel();

  // While it is set, steps after the capture are `probed`.
  void SetProbing(bool probing);

  // The program says that the first typical step is so many after the open one. Returns whether the capture comes
  // before that. It goes ahead even so, since the program may end first, and is taken again if the options allow.
  bool Postpone(int64_t steps);
  bool retake_planned() const { return retake_at_.has_value(); }
  // Whether the next step is the one to arm in. Then call Retake once the first dump is written, or else DropRetake.
  bool RetakeDue() const;
  bool Retake();
  void DropRetake() { retake_at_.reset(); }

  // Arms now if the next step would, for a marker that is known before its time begins.
  Actions ArmForNext();
  Actions Arm();
  Actions Exit(int64_t time);
  void TracingStopped(int64_t time);

  // The steps that have ended since the last call.
  std::vector<StepTimes> TakeSteps();
  // The same, for a new dump. One that replaces another gets all that the other had.
  std::vector<StepTimes> TakeStepsForDump();

  int64_t count() const { return count_; }
  int64_t first_step() const { return first_; }
  bool by_request() const { return convention_ == kByRequest; }
  bool retaken() const { return first_ != options_.first_step(); }
  bool marker_open() const { return marker_open_; }
  bool finished() const { return finished_; }
  const std::string& marker_name() const { return marker_name_; }
  int64_t steps_before_capture() const { return uncounted_ + first_ - 1; }
  int64_t armed_at() const { return armed_at_; }
  Interval capture() const { return capture_; }
  const std::vector<ClockPair>& clock_pairs() const { return clock_pairs_; }

 private:
  void Close(int64_t time, uint32_t correlation, bool partial, Actions& actions);
  bool IsStartUp(const StepTimes& step) const;
  schema::StepState StateOf(const StepTimes& step) const;

  const schema::CaptureOptions& options_;
  bool records_;
  Budget& budget_;
  int64_t count_from_;
  int64_t first_;  // The first step to capture.
  int64_t typical_from_ = 0;
  std::optional<int64_t> retake_at_;
  std::optional<std::vector<StepTimes>> history_;  // Every step so far, while a retake is still possible.
  std::atomic<Phase> phase_{Phase::kDormant};
  std::optional<int> convention_;
  std::string marker_name_;
  bool marker_open_ = false;
  bool finished_ = false;
  bool probing_ = false;
  int64_t uncounted_ = 0;  // Markers that came before `--after`.
  int64_t count_ = 0;
  std::optional<StepTimes> open_;
  std::vector<StepTimes> ended_;
  size_t charged_bytes_ = 0;
  int64_t armed_at_ = 0;
  int64_t stopped_at_ = 0;
  Interval capture_;
  std::vector<ClockPair> clock_pairs_;
};

}  // namespace tracegraph::inject
