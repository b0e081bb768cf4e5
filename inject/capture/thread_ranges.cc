#include "inject/capture/thread_ranges.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "inject/capture/clock.h"
#include "inject/capture/guard.h"
#include "inject/capture/tid.h"
#include "schema/probes.h"
#include "schema/range_names.h"
#include "schema/step_work.h"

namespace tracegraph::inject {
namespace {

// Bounds the stack of a program that forgets its pops. It is also the analyzer's default depth limit.
constexpr size_t kDeepest = 10'000;
constexpr size_t kUsualDormantName = 128;
constexpr size_t kLongestDormantName = 1024;

// Before any marker has been popped, this many same-named ranges inside one mean a missed pop. A step's optimizers
// usually make fewer.
constexpr int64_t kMostRepeatsInFirstMarker = 8;

// The start/end range that marks the open step. Such a range may end on any thread.
std::atomic<uint64_t> open_marker_id{0};

std::string_view TextOf(const Registered* domain) { return domain != nullptr ? domain->text : std::string_view(); }

}  // namespace

ThreadRanges::ThreadRanges(Session& session)
    : session_(session),
      choice_(session.options().choice),
      tid_(CurrentTid()),
      shared_ring_(session.rings() != nullptr ? session.rings()->shared() : nullptr),
      ring_(session.rings() != nullptr ? session.rings()->Take() : nullptr) {}

// Ends the step if the thread exits inside its marker, which would otherwise block every other thread's markers.
ThreadRanges::~ThreadRanges() {
  if (Session::Current() != &session_) return;
  if (ring_ != nullptr) Guarded([this] { session_.rings()->GiveBack(ring_); });
  if (!InsideMarker()) return;
  session_.budget().CountLoss(schema::Loss::kMissedPops);
  Guarded([this] { session_.EndStep(Clock::Now()); });
}

ThreadRanges* ThreadRanges::Create() {
  Session* session = Session::Current();
  if (session == nullptr) return nullptr;
  // Not a thread_local destructor: the program's own may run later and still push ranges. A pthread key's destructor
  // runs after them all.
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* ranges) {
      current = nullptr;
      delete static_cast<ThreadRanges*>(ranges);
    });
    return key;
  }();
  current = new ThreadRanges(*session);
  pthread_setspecific(kKey, current);
  return current;
}

int ThreadRanges::Push(const Registered* domain, const Label& label) {
  if (InsideMarker() && RepeatsMarker(domain, label.text) && MarkerMissedItsPop()) {
    closed_before_capture_ended_ |= session_.phase() <= Phase::kRecording;
    Pop(domain);
    ++closed_for_program_;
    session_.budget().CountLoss(schema::Loss::kMissedPops);
  }
  recorded_ = false;
  if (size_ == kDeepest) {
    if (session_.phase() == Phase::kRecording) session_.budget().CountLoss(schema::Loss::kRanges);
    return static_cast<int>(std::min<size_t>(kDeepest + too_deep_++, INT32_MAX));
  }
  if (size_ == stack_.size()) stack_.emplace_back().room.resize(kUsualDormantName);
  OpenRange& range = stack_[size_];
  range.Open(IndexOf(domain), 0);
  for (size_t i = size_; i-- > 0;) {
    if (stack_[i].domain != range.domain) continue;
    range.depth = stack_[i].depth + 1;
    break;
  }

  if (!InsideMarker() && schema::UsesRanges(choice_.mode)) ConsiderAsMarker(range, domain, label);

  const Phase phase = session_.phase().load(std::memory_order_acquire);
  if (phase == Phase::kRecording) {
    Record(EventType::kPush, range.start, range.domain, label);
    range.logged = recorded_;
  } else if (phase == Phase::kArmed) {
    if (session_.notes_callers()) session_.NoteCaller(schema::CallerOf::kRange, label.text);
    if (range.start == 0) range.start = Clock::Now();
  }
  // Keep the name of a range outside the step in any phase, since it may still be open at a later capture. A snap of
  // a stretch of time may begin inside a step too.
  if (phase < Phase::kRecording || !InsideMarker() || session_.options().on_demand) {
    if (label.text.size() > range.room.size()) range.room.resize(kLongestDormantName);
    range.Keep(label);
  } else {
    range.registered = nullptr;
    range.length = 0;
  }
  ++size_;
  if (ring_ != nullptr) ring_->Open(0, tid_, range.domain, label.text, range.start != 0 ? range.start : Clock::Now());
  return range.depth;
}

int ThreadRanges::Pop(const Registered* domain) {
  recorded_ = false;
  if (too_deep_ > 0) return static_cast<int>(std::min<size_t>(kDeepest + --too_deep_, INT32_MAX));
  const Phase phase = session_.phase().load(std::memory_order_acquire);
  const bool keeps_ends = phase == Phase::kRecording || phase == Phase::kWriting;
  const uint16_t domain_index = IndexOf(domain);
  size_t at = size_;
  while (at > 0 && stack_[at - 1].domain != domain_index) --at;
  if (at-- == 0) {
    if (closed_for_program_ > 0) {
      markers_nest_ = true;
      session_.RetractMissedPops(std::exchange(closed_for_program_, 0), closed_before_capture_ended_);
    } else if (phase == Phase::kRecording) {
      session_.budget().CountLoss(schema::Loss::kUnmatchedPops);
    }
    return 0;
  }

  const OpenRange& range = stack_[at];
  const int depth = range.depth;
  const int64_t time = keeps_ends || range.marks_step || ring_ != nullptr ? Clock::Now() : 0;
  if (ring_ != nullptr) ring_->Close(0, tid_, domain_index, time);
  if (phase == Phase::kRecording) Log(size_);
  if (keeps_ends && range.logged && log_serial_ == session_.capture_serial()) {
    recorded_ = log_->Append({.value = time, .text = 0, .domain = domain_index, .type = EventType::kPop});
  }
  if (range.marks_step) {
    session_.EndStep(time);
    markers_nest_ |= std::exchange(repeats_, 0) > 0;
    ++whole_markers_;
  }

  if (outermost_candidate_ == at) outermost_candidate_ = kNone;
  if (at + 1 != size_) {  // Ranges of other domains stay open above the popped one.
    const auto position = [this](size_t i) { return stack_.begin() + static_cast<ptrdiff_t>(i); };
    std::rotate(position(at), position(at + 1), position(size_));
    if (outermost_candidate_ != kNone && outermost_candidate_ > at) --outermost_candidate_;
  }
  --size_;
  return depth;
}

void ThreadRanges::Mark(const Registered* domain, const Label& label) {
  recorded_ = false;
  if (TextOf(domain) == schema::kProbeDomain) {
    session_.AddProbe(label.text);
  } else if (session_.phase() == Phase::kRecording) {
    Record(EventType::kMark, 0, IndexOf(domain), label);
  }
}

void ThreadRanges::Start(uint64_t id, const Registered* domain, const Label& label) {
  recorded_ = false;
  int64_t time = 0;
  if (schema::UsesRanges(choice_.mode)) {
    if (const std::optional<int> convention = MatchMarker(domain, label.text)) {
      time = Clock::Now();
      if (session_.BeginStep({time, tid_, label.text, *convention})) open_marker_id = id;
    } else {
      TakeCensus(domain, label.text);
    }
  }
  if (session_.notes_callers()) session_.NoteCaller(schema::CallerOf::kRange, label.text);
  if (shared_ring_ != nullptr)
    shared_ring_->Open(id, tid_, IndexOf(domain), label.text, time != 0 ? time : Clock::Now());
  if (session_.phase() != Phase::kRecording) return;
  Record(EventType::kStart, time, IndexOf(domain), label);
  if (recorded_) log_->Append({.value = static_cast<int64_t>(id), .text = 0, .domain = 0, .type = EventType::kRangeId});
}

void ThreadRanges::End(uint64_t id) {
  recorded_ = false;
  const Phase phase = session_.phase();
  const bool keeps_ends = phase == Phase::kRecording || phase == Phase::kWriting;
  const bool marks_step = id != 0 && id == open_marker_id.load(std::memory_order_relaxed);
  if (!keeps_ends && !marks_step && shared_ring_ == nullptr) return;
  const int64_t time = Clock::Now();
  if (shared_ring_ != nullptr && id != 0) shared_ring_->Close(id, tid_, 0, time);
  // While the dump is being written, the ranges open on this thread are no longer the recording's.
  if (ThreadLog* log = keeps_ends ? Log(phase == Phase::kRecording ? size_ : 0) : nullptr) {
    log->Append({.value = time, .text = 0, .domain = 0, .type = EventType::kEnd});
    log->Append({.value = static_cast<int64_t>(id), .text = 0, .domain = 0, .type = EventType::kRangeId});
  }
  if (marks_step && open_marker_id.compare_exchange_strong(id, 0)) session_.EndStep(time);
}

void ThreadRanges::AddAttribute(const Label& key, EventType type, int64_t bits) {
  log_->Append({.value = bits, .text = log_->Remember(key), .domain = 0, .type = type});
}

void ThreadRanges::AddAttribute(const Label& key, const Label& text) {
  AddAttribute(key, EventType::kString, log_->Remember(text));
}

std::string ThreadRanges::OpenNames() const {
  std::string names;
  for (size_t i = 0; i < size_; ++i) {
    if (!stack_[i].marks_step) names.append(stack_[i].label().text).push_back('\n');
  }
  return names + within_;
}

std::optional<int> ThreadRanges::MatchMarker(const Registered* domain, std::string_view text) const {
  if (choice_.mode == schema::Mode::kAuto)
    return schema::IsServingStep(text) ? kServingStep : schema::ConventionalName(text);
  return schema::RangeMatches(choice_.marker, TextOf(domain), text) ? std::optional(0) : std::nullopt;
}

void ThreadRanges::ConsiderAsMarker(OpenRange& range, const Registered* domain, const Label& label) {
  const std::optional<int> convention = MatchMarker(domain, label.text);
  if (!convention) {
    TakeCensus(domain, label.text);
    return;
  }
  range.convention = *convention;
  range.start = Clock::Now();
  if (outermost_candidate_ == kNone) {
    outermost_candidate_ = size_;
    range.marks_step = session_.BeginStep({range.start, tid_, label.text, *convention});
    NoteMarker(range, label.text);
  } else if (OpenRange& outer = stack_[outermost_candidate_]; outer.convention != *convention) {
    outer.marks_step = session_.PreferOuter({outer.start, tid_, outer.label().text, outer.convention}, *convention);
    NoteMarker(outer, outer.label().text);
  }
}

void ThreadRanges::NoteMarker(const OpenRange& range, std::string_view text) {
  if (range.marks_step) marker_stem_ = schema::RangeStem(text);
}

// Whether this push repeats the open marker's name directly inside it, which is the sign of a missed pop: whichever pop
// of a step is missing, the later pops each close one level too deep, and leave only the marker open.
bool ThreadRanges::RepeatsMarker(const Registered* domain, std::string_view text) const {
  return MayRepeatMarker(text) && stack_[outermost_candidate_].domain == IndexOf(domain) &&
         schema::RangeStem(text) == marker_stem_;
}

// Whether a repeat of the marker means a missed pop. Some programs do nest a range in another of the same name, but
// most of those do so from their first step on.
bool ThreadRanges::MarkerMissedItsPop() {
  const bool missed = !markers_nest_ && (whole_markers_ > 0 || repeats_ >= kMostRepeatsInFirstMarker);
  repeats_ = missed ? 0 : repeats_ + 1;
  return missed;
}

void ThreadRanges::TakeCensus(const Registered* domain, std::string_view text) {
  if (Census* census = session_.census()) census->Count(TextOf(domain), text, size_);
}

// This thread's log for the current capture. On first use it also logs the `already_open` ranges, so that their
// children and pops have a parent.
ThreadLog* ThreadRanges::Log(size_t already_open) {
  if (session_.capture_serial() == log_serial_) return log_.get();
  std::tie(log_, log_serial_) = session_.NewLog();
  for (size_t i = 0; i < size_; ++i) {
    OpenRange& range = stack_[i];
    if (std::exchange(range.logged, false)) range.start = 0;  // The range began in an earlier capture.
    if (log_ == nullptr || i >= already_open) continue;
    const TextRef text = log_->Remember(range.label());
    range.logged = log_->Append({.value = range.start, .text = text, .domain = range.domain, .type = EventType::kPush});
  }
  return log_.get();
}

// If `time` is 0, the clock is read last, so that the library's own work falls outside the range.
void ThreadRanges::Record(EventType type, int64_t time, uint16_t domain, const Label& label) {
  if (ThreadLog* log = Log(size_)) {
    const TextRef text = log->Remember(label);
    recorded_ = log->Append({.value = time != 0 ? time : Clock::Now(), .text = text, .domain = domain, .type = type});
  }
  if (!recorded_) session_.budget().CountLoss(schema::Loss::kRanges);
}

}  // namespace tracegraph::inject
