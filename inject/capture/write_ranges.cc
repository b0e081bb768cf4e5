#include "inject/capture/write_ranges.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "schema/vocabulary.h"

namespace tracegraph::inject {
namespace {

using schema::Cut;
using schema::Field;
using schema::Kind;

constexpr uint64_t kLargestExactInteger = uint64_t{1} << 53U;

struct Range {
  int64_t id = 0;
  int64_t parent = 0;
  uint32_t tid = 0;
  uint16_t domain = 0;
  std::string_view text;
  int64_t start = 0;
  bool cut_start = false;
  std::string attrs;
};

struct RangeEnd {
  int64_t time = 0;
  uint32_t tid = 0;
};

void AddAttribute(std::string& attrs, const Event& event, const ThreadLog::TextOf& text) {
  const std::string_view key = text(event.text);
  const auto add = [&](const auto& value) { RecordWriter::AddMember(attrs, key, value); };
  const auto bits = static_cast<uint64_t>(event.value);
  if (event.type == EventType::kString) {
    add(text(static_cast<TextRef>(bits)));
  } else if (event.type == EventType::kHex) {
    add(Hex(bits));
  } else if (event.type == EventType::kReal) {
    const auto real = std::bit_cast<double>(bits);
    std::isfinite(real) ? add(real) : add(std::to_string(real));
  } else if (event.type == EventType::kUnsigned) {
    bits <= kLargestExactInteger ? add(bits) : add(std::to_string(bits));
  } else {
    (event.value < 0 ? 0 - bits : bits) <= kLargestExactInteger ? add(event.value) : add(std::to_string(event.value));
  }
}

class RangeWriter {
 public:
  RangeWriter(RecordWriter& out, int64_t armed_at, Interval capture)
      : out_(out), armed_at_(armed_at), capture_(capture) {}

  void WriteThread(const ThreadLog& log) {
    tid_ = log.tid();
    time_ = armed_at_;
    log.Visit([this](const Event& event, const ThreadLog::TextOf& text) { Handle(event, text); });
    FinishEvent();
    for (auto& [domain, stack] : stacks_) {
      for (const Range& range : stack) WriteSpan(range, std::max(time_, capture_.end), /*cut_end=*/true, {});
    }
    stacks_.clear();
  }

  // Start/end ranges come last, since they may end on any thread.
  void WriteStartedRanges() {
    for (auto& [id, range] : started_) {
      const auto end = ended_.find(id);
      if (end == ended_.end()) {
        WriteSpan(range, std::max(range.start, capture_.end), /*cut_end=*/true, {});
      } else {
        WriteSpan(range, std::max(range.start, end->second.time), /*cut_end=*/false, end->second.tid);
      }
    }
  }

 private:
  void Handle(const Event& event, const ThreadLog::TextOf& text) {
    if (event.type == EventType::kRangeId) {
      range_id_ = event.value;
    } else if (event.type > EventType::kText) {
      if (current_ != nullptr) AddAttribute(current_->attrs, event, text);
    } else {
      FinishEvent();
      type_ = event.type;
      time_ = std::max(time_, event.value);
      if (type_ == EventType::kPop) {
        current_ = &stacks_[event.domain].back();  // A pop is only logged after its push.
        return;
      }
      current_ = type_ == EventType::kPush ? &Push(stacks_[event.domain]) : &(unnested_ = {});
      current_->tid = tid_;
      current_->domain = event.domain;
      current_->text = type_ == EventType::kEnd ? "" : text(event.text);
      current_->start = time_;
      current_->cut_start = event.value == 0;
    }
  }

  Range& Push(std::vector<Range>& stack) {
    const int64_t parent = stack.empty() ? 0 : stack.back().id;
    Range& range = stack.emplace_back();
    range.id = ++last_id_;
    range.parent = parent;
    return range;
  }

  // An event is complete once the next one begins, since its attributes follow it.
  void FinishEvent() {
    const std::optional<EventType> type = std::exchange(type_, std::nullopt);
    const int64_t range_id = std::exchange(range_id_, 0);
    Range* range = std::exchange(current_, nullptr);
    if (type == EventType::kPop) {
      WriteSpan(*range, time_, /*cut_end=*/false, {});
      stacks_[range->domain].pop_back();
    } else if (type == EventType::kMark) {
      BeginNamed(Kind::kMark, *range).PutTime(Field::kTimeNs, range->start).End();
    } else if (type == EventType::kStart && range_id != 0) {
      range->id = ++last_id_;
      started_.emplace(range_id, std::move(*range));
    } else if (type == EventType::kEnd && range_id != 0) {
      ended_.emplace(range_id, RangeEnd{.time = time_, .tid = tid_});
    }
  }

  RecordWriter& BeginNamed(Kind kind, const Range& range) {
    const int64_t name = out_.Name(range.text);
    const int64_t domain = range.domain == 0 ? 0 : out_.Name(Registry::Domains().At(range.domain).text);
    out_.Begin(kind).Put(Field::kTid, range.tid).Put(Field::kName, name).PutIf(domain != 0, Field::kDomain, domain);
    return range.attrs.empty() ? out_ : out_.PutJson(Field::kAttrs, range.attrs);
  }

  void WriteSpan(const Range& range, int64_t end, bool cut_end, std::optional<uint32_t> end_tid) {
    const auto cut = static_cast<Cut>((range.cut_start ? 1 : 0) + (cut_end ? 2 : 0));
    BeginNamed(Kind::kSpan, range)
        .Put(Field::kId, range.id)
        .PutIf(range.parent != 0, Field::kParent, range.parent)
        .PutTime(Field::kStartNs, range.start)
        .PutTime(Field::kEndNs, end)
        .Put(Field::kEndTid, end_tid)
        .PutIf(cut != Cut::kNone, Field::kCut, cut)
        .End();
  }

  RecordWriter& out_;
  int64_t armed_at_;
  Interval capture_;
  int64_t last_id_ = 0;
  std::map<int64_t, Range> started_;
  std::unordered_map<int64_t, RangeEnd> ended_;

  uint32_t tid_ = 0;
  int64_t time_ = 0;
  std::map<uint16_t, std::vector<Range>> stacks_;
  std::optional<EventType> type_;
  Range* current_ = nullptr;  // The top of a stack, or `unnested_`.
  Range unnested_;
  int64_t range_id_ = 0;
};

}  // namespace

void WriteRanges(RecordWriter& out, std::span<const ThreadLog* const> logs, int64_t armed_at, Interval capture) {
  RangeWriter writer(out, armed_at, capture);
  for (const ThreadLog* log : logs) writer.WriteThread(*log);
  writer.WriteStartedRanges();
}

}  // namespace tracegraph::inject
