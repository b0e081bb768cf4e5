// How `tracegraph snap` and the library talk, through files in the run's folder, and what the subfolders of later
// captures are called. docs/long-jobs.md describes the exchange.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schema/enum_names.h"

namespace tracegraph::schema {

// In the run's folder itself, so that only who may write there can ask.
inline constexpr std::string_view kSnapRequestFile = ".snap-request";
// In the snap's folder, followed by a name for the process.
inline constexpr std::string_view kSnapAnswerPrefix = ".answer.";

// The prefixes of the subfolders. A number follows those that end in a dash.
inline constexpr std::string_view kSnapFolder = "snap-";
inline constexpr std::string_view kSlowFolder = "slow-step-";
inline constexpr std::string_view kNanFolder = "nan-step-";
inline constexpr std::string_view kStuckFolder = "stuck-step";
inline constexpr std::string_view kOutOfMemoryFolder = "out-of-memory";
bool IsLaterCaptureFolder(std::string_view name);

struct SnapRequest {
  std::string FolderName() const;
  std::string Text() const;
  // Nothing unless `text` is a whole request.
  static std::optional<SnapRequest> Parse(std::string_view text);

  int64_t id = 0;  // Differs for each attempt.
  int64_t number = 0;
  int64_t steps = 1;
  int64_t duration_ns = 0;  // If above 0, a stretch of time is captured instead of steps.
  int64_t first_step = 0;   // The ranks of a job wait until this is set.
};

enum class SnapState : uint8_t {
  kNoSteps,  // The process has begun no step.
  kReady,    // It is a rank, and waits for `first_step`.
  kWaiting,  // For the step to come.
  kRecording,
  kWritten,  // The dump is in place. Probes and step times are still being added.
  kDone,
  kLeftOut,  // By `--ranks`.
  kLate,     // `first_step` came too soon.
  kEnded,    // The process ended before it recorded anything.
  kFailed,
};
constexpr auto EnumNames(SnapState /*tag*/) {
  return Names("no_steps", "ready", "waiting", "recording", "written", "done", "left_out", "late", "ended", "failed");
}

struct SnapAnswer {
  std::string Text() const;
  static std::optional<SnapAnswer> Parse(std::string_view text);

  int64_t id = 0;
  SnapState state{};
  int64_t world_size = 1;
  int64_t step = 0;     // The open one.
  int64_t step_ns = 0;  // The mean of recent steps, or 0 if none has ended.
};

// How often a process looks for a request. A large job looks less often, to spare a shared file system.
int64_t SnapPollPeriodNs(int64_t world_size);

}  // namespace tracegraph::schema
