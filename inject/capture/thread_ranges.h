// The hot path: one thread's open ranges, and what each push, pop and mark does in each phase. Outside the selected
// step no clock is read, and no lock is taken at any time, except for a range that marks a step, or under `--on-slow`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inject/capture/registry.h"
#include "inject/capture/session.h"
#include "inject/capture/thread_log.h"
#include "schema/probes.h"

namespace tracegraph::inject {

class ThreadRanges {
 public:
  // The calling thread's instance, created on first use and freed when the thread ends. Null while there is no session.
  static ThreadRanges* Current() {
    ThreadRanges* ranges = current;
    return ranges != nullptr ? ranges : Create();
  }

  // Like Current, but null before the thread's first event.
  static ThreadRanges* Existing() { return current; }

  // Drops the instance in a forked child, where it belongs to the parent's session.
  static void Forget() { current = nullptr; }

  // A null domain is the default one. Push and Pop return the range's depth in its domain, and never less than 0:
  // some programs skip the pop after a negative result.
  int Push(const Registered* domain, const Label& label);
  int Pop(const Registered* domain);
  void Mark(const Registered* domain, const Label& label);
  void Start(uint64_t id, const Registered* domain, const Label& label);
  void End(uint64_t id);

  bool Dormant() const {
    const Phase phase = session_.phase().load(std::memory_order_acquire);
    return phase == Phase::kDormant || phase == Phase::kDone;
  }

  // The fast paths for push and pop while dormant: inside a step, and in the same domain as the enclosing range. They
  // call nothing that throws or sets errno. In any other case they do nothing, and return -1.
  int PushIfDormant(const Registered* domain, const Label& label) noexcept {
    if (size_ == stack_.size() || !InsideMarker() || MayRepeatMarker(label.text)) return -1;
    const OpenRange& outer = stack_[size_ - 1];
    OpenRange& range = stack_[size_];
    if (outer.domain != IndexOf(domain) || (label.registered == nullptr && label.text.size() > range.room.size()))
      return -1;
    range.Open(outer.domain, outer.depth + 1);
    range.Keep(label);
    ++size_;
    if (ring_ != nullptr) ring_->Open(0, tid_, range.domain, label.text, Clock::Now());
    return range.depth;
  }

  int PopIfDormant(const Registered* domain) noexcept {
    if (too_deep_ > 0 || !InsideMarker() || size_ - 1 == outermost_candidate_) return -1;
    if (stack_[size_ - 1].domain != IndexOf(domain)) return -1;
    if (ring_ != nullptr) ring_->Close(0, tid_, IndexOf(domain), Clock::Now());
    return stack_[--size_].depth;
  }

  // Answers a probe request, which arrives as a range start in the probes' domain.
  uint64_t Answer(const Label& request) {
    recorded_ = false;
    if (request.text.starts_with(schema::kWithinRequest)) within_ = request.text.substr(schema::kWithinRequest.size());
    return session_.Answer(request.text, tid_);
  }

  // The open ranges, less the one that marks the step, and then what a `within` request gave. One a line, outermost
  // first.
  std::string OpenNames() const;

  // The name of the innermost open range, or none.
  std::string_view InnermostName() const { return size_ > 0 ? stack_[size_ - 1].label().text : std::string_view(); }

  // Whether the last of the calls above was recorded. If so, attributes can be added to it.
  bool recorded() const { return recorded_; }
  void AddAttribute(const Label& key, EventType type, int64_t bits);
  void AddAttribute(const Label& key, const Label& text);

 private:
  struct OpenRange {
    uint16_t domain = 0;
    int depth = 0;
    bool logged = false;
    bool marks_step = false;
    int convention = 0;
    int64_t start = 0;  // 0 if the clock was not read.
    // The range's name, kept in case the range is still open when recording starts.
    const Registered* registered = nullptr;
    std::vector<char> room;
    size_t length = 0;

    void Open(uint16_t in_domain, int at_depth) {
      domain = in_domain;
      depth = at_depth;
      logged = marks_step = false;
      start = 0;
    }
    void Keep(const Label& name) {
      registered = name.registered;
      if (registered == nullptr) length = name.text.copy(room.data(), room.size());
    }
    Label label() const {
      return registered != nullptr ? Label{registered->text, registered} : Label{{room.data(), length}};
    }
  };

  static uint16_t IndexOf(const Registered* domain) {
    return domain != nullptr ? static_cast<uint16_t>(domain->index) : 0;
  }
  bool InsideMarker() const { return outermost_candidate_ != kNone && stack_[outermost_candidate_].marks_step; }

  // A quick first test for RepeatsMarker.
  bool MayRepeatMarker(std::string_view text) const {
    return size_ - 1 == outermost_candidate_ && !text.empty() && text.front() == marker_stem_[0] &&
           text.starts_with(marker_stem_);
  }

  explicit ThreadRanges(Session& session);
  ~ThreadRanges();
  static ThreadRanges* Create();

  std::optional<int> MatchMarker(const Registered* domain, std::string_view text) const;
  void ConsiderAsMarker(OpenRange& range, const Registered* domain, const Label& label);
  void NoteMarker(const OpenRange& range, std::string_view text);
  bool RepeatsMarker(const Registered* domain, std::string_view text) const;
  bool MarkerMissedItsPop();
  void TakeCensus(const Registered* domain, std::string_view text);
  ThreadLog* Log(size_t already_open);
  void Record(EventType type, int64_t time, uint16_t domain, const Label& label);

  static constexpr size_t kNone = ~size_t{0};
  static inline thread_local ThreadRanges* current = nullptr;

  Session& session_;
  const schema::StepChoice& choice_;
  const uint32_t tid_;
  // All domains. Only the first `size_` are open, and the rest keep their buffers for reuse.
  std::vector<OpenRange> stack_;
  size_t size_ = 0;
  size_t too_deep_ = 0;
  size_t outermost_candidate_ = kNone;  // The outermost open range whose name could mark a step.
  std::string marker_stem_;             // The open marker's name, without its counter.
  int64_t whole_markers_ = 0;           // How many markers have been popped.
  int64_t repeats_ = 0;                 // Ranges with the marker's name inside the open marker.
  int64_t closed_for_program_ = 0;      // Markers that the library closed because their pop seemed to be missing.
  bool closed_before_capture_ended_ = false;
  bool markers_nest_ = false;  // The program has popped a marker with a same-named range inside it.
  bool recorded_ = false;
  std::string within_;
  std::shared_ptr<ThreadLog> log_;
  uint64_t log_serial_ = 0;  // Of the capture that `log_` belongs to.
  // Both are null without `--on-slow`.
  RangeRing* const shared_ring_;
  RangeRing* const ring_;
};

}  // namespace tracegraph::inject
