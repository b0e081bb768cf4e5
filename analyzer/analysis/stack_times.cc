#include "analyzer/analysis/stack_times.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace tracegraph {

void StackTimes::Add(const Trace& trace, const SourceIndex& index, ThreadId thread, Interval time) {
  const bool sampled = index.sampled() && !trace.samplings.empty();
  for (const StackPiece& piece : index.PiecesDuring(thread, time)) {
    covered_ += piece.time.Overlap(time);
    if (!sampled) exact_[{piece.stack, piece.state}] += piece.time.Overlap(time);
  }
  if (!sampled) return;
  auto each = std::ranges::lower_bound(trace.samplings, time.start, {}, [](const Sampling& s) { return s.wait.end; });
  for (; each != trace.samplings.end() && each->wait.start < time.end; ++each) {
    const std::span<const StackPiece> seen = index.PiecesDuring(thread, {each->wait.end, each->wait.end});
    if (seen.empty()) continue;
    const Times::key_type stack(seen.front().stack, seen.front().state);
    const Nanos wait = each->wait.Overlap(time);
    if (time.Contains(each->wait.end)) {
      samples_.push_back({stack, each->pause + wait, time.length()});
      waited_ += wait;
    } else {
      unfinished_[stack] += wait;
      unfinished_ns_ += wait;
    }
  }
}

bool StackTimes::few_samples() const {
  return exact_.empty() && samples_.size() < 3 && 2 * (waited_ + unfinished_ns_) < covered_;
}

StackTimes::Times StackTimes::ByStack() const {
  if (!exact_.empty()) return exact_;
  Times times = 2 * unfinished_ns_ >= covered_ ? unfinished_ : Times();
  // Of just two samples, the one in a much longer stretch speaks for most of the time.
  constexpr Nanos kMuchLonger = 3;
  const Nanos longest = samples_.size() == 2 ? std::max(samples_[0].around, samples_[1].around) : 0;
  for (const Sample& sample : samples_) {
    if (sample.around >= longest / kMuchLonger) times[sample.stack] += sample.weight;
  }
  double weight = 0;
  for (const auto& [stack, time] : times) weight += static_cast<double>(time);
  if (weight == 0) return {};
  for (auto& [stack, time] : times)
    time = std::llround(static_cast<double>(time) * static_cast<double>(covered_) / weight);
  return times;
}

}  // namespace tracegraph
