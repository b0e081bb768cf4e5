// Numbers the program's steps, and keeps their CPU times until they are written. The session holds its lock around
// every call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inject/capture/budget.h"
#include "inject/capture/clock.h"
#include "inject/capture/step_folder.h"
#include "inject/capture/step_times.h"
#include "schema/options.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {

// The `convention` of a step that the program begins with a probe request. No range marks such a step, so no pop is
// expected.
inline constexpr int kByRequest = -1;
// The `convention` of a serving engine's step marks.
inline constexpr int kServingStep = 100;

// What begins a step.
struct Marker {
  int64_t time = 0;
  uint32_t tid = 0;
  std::string_view name = {};
  int convention = 0;        // Which conventional name the range has, in `auto` mode.
  uint32_t correlation = 0;  // The launch's correlation id, in `between_kernel` mode.
  bool late = false;         // It is reported after the fact, so no capture can begin with it.
};

class StepCounter {
 public:
  // With `records` false the steps are only counted, as on a rank that `--ranks` leaves out.
  StepCounter(const schema::CaptureOptions& options, bool records, Budget& budget);

  // Whether the marker begins a step. It does not before `--after`, while another marker is open on any thread, or if
  // its convention differs from the first admitted marker's.
  bool Admit(const Marker& marker);
  // Call with an admitted marker, once the previous step is closed.
  void Open(const Marker& marker);
  // Returns whether the open step ends with its marker, and not at the next one.
  bool EndMarker();
  // Ends the open step, if there is one, and returns it. The caller sets its state and passes it to Keep.
  std::optional<StepTimes> Close(int64_t time, uint32_t correlation);
  // A captured step is kept whatever the budget, since the dump cannot be read without it.
  void Keep(const StepTimes& step, bool captured);
  // Stops admitting markers.
  void Finish() { finished_ = true; }

  // Forgets all steps, if they were marked by `convention` and `marker` can begin a step instead. Returns whether it
  // did.
  bool Reset(const Marker& marker, int convention);
  // Forgets the open step, if a probe request began it. Returns whether it did.
  bool Cancel();

  void MarkOpenStepProbed();
  // Takes the words of a `batch` request.
  void DescribeOpenStep(std::string_view words);
  // Marks the clean steps before `number` as warm-up, except those that TakeEnded has already returned.
  void MarkWarmupBefore(int64_t number);

  // The steps that have ended since the last call.
  std::vector<StepTimes> TakeEnded();
  // Likewise for blocks. With `all`, the open ones are ended, which may leave more for TakeEnded.
  std::vector<schema::StepBlock> TakeBlocks(bool all);

  // Every step so far, which a retake's dump needs. Nullopt if no retake is possible.
  const std::optional<std::vector<StepTimes>>& history() const { return history_; }
  void MarkHistoryWarmup();
  void DropHistoryIfLong();
  void DropHistory() { history_.reset(); }

  // The number of steps begun, which is also the open step's number.
  int64_t count() const { return count_; }
  // Markers that came before `--after`.
  int64_t uncounted() const { return uncounted_; }
  int64_t count_from() const { return count_from_; }
  bool has_convention() const { return convention_.has_value(); }
  bool by_request() const { return convention_ == kByRequest; }
  const std::optional<StepTimes>& open() const { return open_; }
  bool step_open() const { return open_.has_value(); }
  bool marker_open() const { return marker_open_; }
  bool finished() const { return finished_; }
  const std::string& marker_name() const { return marker_name_; }

 private:
  const schema::Mode mode_;
  const bool records_;
  Budget& budget_;
  const int64_t count_from_;
  std::optional<int> convention_;
  std::string marker_name_;
  bool marker_open_ = false;
  bool finished_ = false;
  int64_t uncounted_ = 0;
  int64_t count_ = 0;
  std::optional<StepTimes> open_;
  std::vector<StepTimes> ended_;
  StepFolder folder_;
  size_t charged_bytes_ = 0;
  std::optional<std::vector<StepTimes>> history_;
};

}  // namespace tracegraph::inject
