// Numbers the updates, keeps their host times, and decides when to arm, record, write and stop. It only decides: the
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
  kDormant,    // Updates are counted. No other range reads the clock.
  kArmed,      // Device tracing is on, and pushes are timed in case they are still open when recording starts.
  kRecording,  // Everything is kept.
  kWriting,    // The device work is awaited and the dump written. Only the ends of recorded ranges are kept.
  kDone,       // As dormant.
};

// The `convention` of an update that the program asks for. No range marks it, so none has to end.
inline constexpr int kByRequest = -1;

// What begins an update.
struct Marker {
  int64_t time = 0;
  uint32_t tid = 0;
  std::string_view name = {};
  int convention = 0;        // Which conventional name it has, in `auto` mode.
  uint32_t correlation = 0;  // Of the launch, in `between_kernel` mode.
};

struct UpdateTimes {
  int64_t number = 0;
  Interval host;
  uint32_t tid = 0;
  uint32_t start_correlation = 0;
  uint32_t end_correlation = 0;
  schema::UpdateState state = schema::UpdateState::kClean;
};

struct Steps {
  bool counted = false;  // The marker began an update, and its end must be reported.
  bool first = false;    // That was the first update.
  bool arm = false;
  bool write = false;
  bool stop = false;
};

class Schedule {
 public:
  // With `records` false the updates are only counted, as on a rank that `--ranks` leaves out.
  Schedule(const schema::CaptureOptions& options, bool records, Budget& budget);

  const std::atomic<Phase>& phase() const { return phase_; }

  // A marker that comes while another is open, on any thread, begins no update.
  Steps Begin(const Marker& marker);
  Steps End(int64_t time);

  // The range taken for the update has turned up inside `outer`, which has a conventional name too. Unless recording
  // has begun, counting starts again from `outer`.
  Steps PreferOuter(const Marker& outer, int inner_convention);

  // Both concern updates by request. Counting starts again, unless recording has begun; or the open update is none.
  Steps Restart(const Marker& marker);
  Steps Cancel();

  // While it is set, updates after the capture are `probed`.
  void SetProbing(bool probing);

  // The program says that the first typical update is so many after the open one. Returns whether the capture comes
  // before that. It goes ahead even so, since the program may end first, and is taken again if the options allow.
  bool Postpone(int64_t updates);
  bool retake_planned() const { return retake_at_.has_value(); }
  // Whether the next update is the one to arm in. Then call Retake once the first dump is written, or else DropRetake.
  bool RetakeDue() const;
  bool Retake();
  void DropRetake() { retake_at_.reset(); }

  // Arms now if the next update would, for a marker that is known before its time begins.
  Steps ArmForNext();
  Steps Arm();
  Steps Exit(int64_t time);
  void TracingStopped(int64_t time);

  // The updates that have ended since the last call.
  std::vector<UpdateTimes> TakeUpdates();
  // The same, for a new dump. One that replaces another gets all that the other had.
  std::vector<UpdateTimes> TakeUpdatesForDump();

  int64_t count() const { return count_; }
  int64_t first_update() const { return first_; }
  bool by_request() const { return convention_ == kByRequest; }
  bool retaken() const { return first_ != options_.first_update(); }
  bool marker_open() const { return marker_open_; }
  bool finished() const { return finished_; }
  const std::string& marker_name() const { return marker_name_; }
  int64_t updates_before_capture() const { return uncounted_ + first_ - 1; }
  int64_t armed_at() const { return armed_at_; }
  Interval capture() const { return capture_; }
  const std::vector<ClockPair>& clock_pairs() const { return clock_pairs_; }

 private:
  void Close(int64_t time, uint32_t correlation, bool partial, Steps& steps);
  bool IsStartUp(const UpdateTimes& update) const;
  schema::UpdateState StateOf(const UpdateTimes& update) const;

  const schema::CaptureOptions& options_;
  bool records_;
  Budget& budget_;
  int64_t count_from_;
  int64_t first_;  // The first update to capture.
  int64_t typical_from_ = 0;
  std::optional<int64_t> retake_at_;
  std::optional<std::vector<UpdateTimes>> history_;  // Every update so far, while a retake is still possible.
  std::atomic<Phase> phase_{Phase::kDormant};
  std::optional<int> convention_;
  std::string marker_name_;
  bool marker_open_ = false;
  bool finished_ = false;
  bool probing_ = false;
  int64_t uncounted_ = 0;  // Markers that came before `--after`.
  int64_t count_ = 0;
  std::optional<UpdateTimes> open_;
  std::vector<UpdateTimes> ended_;
  size_t charged_bytes_ = 0;
  int64_t armed_at_ = 0;
  int64_t stopped_at_ = 0;
  Interval capture_;
  std::vector<ClockPair> clock_pairs_;
};

}  // namespace tracegraph::inject
