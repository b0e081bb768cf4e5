#include "analyzer/analysis/stack_times.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

namespace tracegraph {
namespace {

// Longer than the sampler's pause while a thread runs Python, so such a stretch has a sample.
constexpr Nanos kSurelySampled = 5 * schema::kSamplePeriodNs;
// A shorter wait for the GIL may be the scheduler's doing.
constexpr Nanos kLongWait = 10'000'000;

// Whether one call held the GIL for most of `time`. It is seen only once it has returned, which may be later.
bool Fills(const Sampling& sampling, Interval time) {
  return sampling.wait.length() >= kLongWait && 2 * sampling.wait.Overlap(time) >= time.length();
}

std::span<const Sampling> SamplingsOf(std::span<const Sampling> all, Interval time) {
  const auto read = [](const Sampling& each) { return each.wait.end; };
  const auto first = std::ranges::lower_bound(all, time.start, {}, read);
  const auto last = std::ranges::lower_bound(first, all.end(), time.end, {}, read);
  return {first, last != all.end() && Fills(*last, time) ? last + 1 : last};
}

// A sample stands for its wait, and for half of the pause on each side.
Nanos StartOf(const Sampling& sampling) { return sampling.wait.start - (sampling.pause / 2); }

}  // namespace

void StackTimes::Add(const Trace& trace, const SourceIndex& index, ThreadId thread, Interval time) {
  const bool sampled = index.sampled() && !trace.samplings.empty();
  Nanos covered = 0;
  for (const StackPiece& piece : index.PiecesDuring(thread, time)) {
    covered += piece.time.Overlap(time);
    if (!sampled) divided_[{piece.stack, piece.state}] += piece.time.Overlap(time);
  }
  covered_ += covered;
  if (!sampled) measured_ += covered;
  if (!sampled || covered == 0) return;

  const std::span<const Sampling> own = SamplingsOf(trace.samplings, time);
  const bool divides = time.length() >= kSurelySampled ||
                       std::ranges::any_of(own, [time](const Sampling& each) { return Fills(each, time); });
  if (!divides) short_ns_ += covered;
  for (const Sampling& each : own) {
    const std::span<const StackPiece> seen = index.PiecesDuring(thread, {each.wait.end, each.wait.end});
    if (seen.empty()) continue;
    const Times::key_type stack(seen.front().stack, seen.front().state);
    const Sampling& next = &each != &trace.samplings.back() ? *std::next(&each) : each;
    samples_ += time.Contains(each.wait.end) ? 1 : 0;
    measured_ += each.wait.Overlap(time);
    if (divides) {
      const Interval part{&each == &own.front() ? time.start : StartOf(each),
                          &each == &own.back() ? time.end : StartOf(next)};
      divided_[stack] += part.Overlap(time);
    } else {
      const Nanos pauses = (each.pause + next.pause) / 2;
      short_weights_[stack] += std::clamp<Nanos>(pauses, 1, kSurelySampled) + each.wait.Overlap(time);
    }
  }
}

StackTimes::Times StackTimes::ByStack() const {
  Times times = divided_;
  double total = 0;
  for (const auto& [stack, weight] : short_weights_) total += static_cast<double>(weight);
  for (const auto& [stack, weight] : short_weights_)
    times[stack] += std::llround(static_cast<double>(weight) * static_cast<double>(short_ns_) / total);
  return times;
}

}  // namespace tracegraph
