#include "analyzer/read/chrome/chrome.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/chrome/json_scan.h"
#include "analyzer/read/chrome/tables.h"
#include "analyzer/read/formats.h"
#include "analyzer/read/io/decimal.h"
#include "analyzer/read/io/in_order.h"

namespace tracegraph {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

constexpr size_t kEventBlockBytes = size_t{128} << 10;
constexpr int64_t kEarliestUnixTime =
    1'000'000'000'000'000'000;  // In 2001. A clock that counts from boot is far below.

class ChromeReader {
 public:
  explicit ChromeReader(Input& input)
      : input_(input), blocks_(input.threads(), [this] { return std::make_unique<Events>(*this); }) {}

  absl::StatusOr<std::vector<Trace>> Read() && {
    const bool array_form = Peek() == '[';
    const bool whole = (array_form ? ReadEvents(/*may_stay_open=*/true) : ReadMembers()) && !input_.cut();
    TG_RETURN_IF_ERROR(input_.error());
    if (array_form ? events_ == 0 && bad_events_ > 0 : !has_events_ && whole) {
      return InputError(kUnknownFormat, keys_.contains("nodes")
                                            ? "a PyTorch execution trace, which has no times; use the profiler's trace"
                                            : "JSON, but not a trace: it has no `traceEvents`");
    }
    const bool more_follows = whole && Peek().has_value();
    std::vector<Trace> traces = FinishTraces();
    Trace& first = traces.front();
    if (!loss_.empty()) first.gaps.Add(gap::kRecordsLost, "the profiler says that it lost records: " + Quote(loss_));
    first.gaps.Count(gap::kRepairedInput, repaired_, "value", "that was not valid JSON, repaired");
    first.gaps.Count(gap::kBadRows, bad_events_, "event", "unusable, and skipped");
    if (more_follows) {
      first.faults.Add(fault::kMalformedRecord, {},
                       fmt::format("more text follows the trace, at byte {}", input_.offset()));
    } else if (!whole && Peek() && !ran_out_) {
      first.faults.Add(fault::kMalformedRecord, {}, fmt::format("the JSON is broken at byte {}", input_.offset()));
    } else if (!whole) {
      first.faults.Add(fault::kTruncatedInput, {}, input_.CutMessage());
    }
    return traces;
  }

 private:
  // The fast path: parses a block of events as one JSON array, after guessing where the last of them ends. If the guess
  // was wrong or the JSON is invalid, the block and all later ones are put back, to be read one event at a time.
  class Events final : public Block {
   public:
    explicit Events(ChromeReader& reader) : reader_(reader) {}

    bool Take() override {
      Input& input = reader_.input_;
      if (std::cmp_less(input.limits().record_bytes, kEventBlockBytes)) return false;
      if (input.window().size() < kEventBlockBytes) input.Fill();
      const size_t seam = chrome::LastSeam(input.window().substr(0, kEventBlockBytes));
      if (seam == 0) return false;
      size_ = input.window().find(',', seam) + 1;
      array_.assign("[").append(input.window().substr(0, size_)).append(Input::kPadding, ' ');
      array_[size_] = ']';
      input.Consume(size_);
      return true;
    }

    void Parse() override { sound_ = chrome::ParseEvents(parser_, {array_.data(), size_ + 1}, events_); }

    bool Commit() override {
      if (!sound_ || !reader_.put_back_.empty()) {
        reader_.put_back_.append(array_, 1, size_ - 1) += ',';
        return false;
      }
      for (const chrome::Event& event : events_) reader_.Add(event);
      return true;
    }

   private:
    ChromeReader& reader_;
    json::Parser parser_;
    std::string array_;  // The block's text as a JSON array: "[" in front, and "]" in place of the last comma.
    size_t size_ = 0;
    std::vector<chrome::Event> events_;
    bool sound_ = false;
  };

  // The next character that is not white space, left in the window.
  std::optional<char> Peek() {
    do {
      input_.Consume(std::min(input_.window().find_first_not_of(kSpace), input_.window().size()));
    } while (input_.window().empty() && input_.Fill());
    return input_.window().empty() ? std::nullopt : std::optional(input_.window().front());
  }

  bool Take(char wanted) {
    if (Peek() != wanted) return false;
    input_.Consume(1);
    return true;
  }

  // Consumes the next JSON value and passes its text to `use`. If the text looks invalid or `use` returns false, `use`
  // gets a repaired copy. Returns whether `use` accepted either, or nullopt if the input ends first.
  template <typename Use>
  std::optional<bool> TakeValue(Use use) {
    chrome::Scan scan = chrome::ScanValue(input_.window());
    while (scan.result == chrome::Scan::kUnfinished && input_.Fill()) scan = chrome::ScanValue(input_.window());
    if (scan.result == chrome::Scan::kWhole && input_.Admits(scan.length) &&
        use(input_.window().substr(0, scan.length))) {
      input_.Consume(scan.length);
      return true;
    }
    std::optional<size_t> length = chrome::RepairValue(input_.window(), repaired_text_);
    while (!length && input_.Fill()) length = chrome::RepairValue(input_.window(), repaired_text_);
    ran_out_ = !length;
    if (!length || !input_.error().ok()) return std::nullopt;
    input_.Consume(*length);
    const size_t size = repaired_text_.size();
    repaired_text_.append(Input::kPadding, ' ');
    const bool used = use(std::string_view(repaired_text_).substr(0, size));
    repaired_ += used ? 1 : 0;
    return used;
  }

  bool ReadMembers() {
    Take('{');
    while (!Take('}')) {
      std::string key;
      const auto read_key = [&key](std::string_view text) { return !key.assign(text).empty(); };
      if (Peek() != '"' || !TakeValue(read_key) || !Take(':') || !Peek()) return false;
      if (keys_.size() < 100) keys_.insert(key.substr(1, key.size() - 2));
      if (key == R"("traceEvents")" && Peek() == '[') {
        has_events_ = true;
        if (!ReadEvents(/*may_stay_open=*/false)) return false;
      } else if (!TakeValue([&](std::string_view text) { return ReadMember(key, text); })) {
        return false;
      }
      Take(',');
    }
    return true;
  }

  // The array form may lack its closing bracket, so that a program can write it as it goes.
  bool ReadEvents(bool may_stay_open) {
    Take('[');
    int64_t bad_in_a_row = 0;
    for (int64_t singly_until = 0; bad_in_a_row < kMostBadLinesInARow;) {
      while (Take(',')) {
      }
      if (input_.offset() >= singly_until) {
        blocks_.ParseInOrder();
        input_.Unread(std::exchange(put_back_, {}));
        singly_until = input_.offset() + static_cast<int64_t>(kEventBlockBytes);
        continue;
      }
      if (!Peek()) return may_stay_open;
      if (Take(']')) return true;
      const std::optional<bool> parsed =
          TakeValue([this](std::string_view text) { return chrome::ParseEvent(parser_, text, event_); });
      if (!parsed) return false;
      if (*parsed) Add(event_);
      bad_events_ += *parsed ? 0 : 1;
      bad_in_a_row = *parsed ? 0 : bad_in_a_row + 1;
    }
    return false;
  }

  void Add(const chrome::Event& event) {
    if (!event.phase.empty()) ++events_;
    if (!TablesFor(event).Add(event) || (event.phase.empty() && events_ == 0)) ++bad_events_;
  }

  // A file of several ranks may say whose each pid is. Our export does so before its events, TraceLens in the
  // process's name and on each event, and SGLang with a prefix such as "[TP01]" in the pid itself.
  chrome::Tables& TablesFor(const chrome::Event& event) {
    constexpr std::string_view kMergedName = "RANK ";
    int64_t named = event.merged ? event.merged_rank : kUnknown;
    if (event.phase == "M" && event.rank != kUnknown) {
      named = event.rank;
      exported_ = true;
    } else if (event.name == "process_name" && event.label.starts_with(kMergedName)) {
      named = chrome::NumberIn(event.label.substr(0, event.label.find(" - ")));
    }
    if (named != kUnknown && !rank_by_pid_.contains(event.pid)) rank_by_pid_.emplace(event.pid, named);
    const auto rank = rank_by_pid_.find(event.pid);
    if (rank != rank_by_pid_.end()) return tables_[{rank->second, ""}];
    if (event.pid.starts_with('[')) return tables_[{kUnknown, std::string(event.pid.substr(0, event.pid.find(']')))}];
    return unlabelled_;
  }

  std::vector<Trace> FinishTraces() {
    std::vector<Trace> traces;
    const auto finish = [&](chrome::Tables& tables, int64_t rank, bool even_if_empty) {
      for (Trace& trace : std::move(tables).Finish()) {
        if (rank != kUnknown) trace.provenance.rank = rank;
        if (even_if_empty || trace.provenance.base_ns || !trace.ops.empty()) traces.push_back(std::move(trace));
      }
    };
    for (auto& [key, tables] : tables_) finish(tables, key.first, /*even_if_empty=*/exported_);
    finish(unlabelled_, kUnknown, traces.empty());
    for (Trace& trace : traces) Complete(trace, traces.size() == 1);
    return traces;
  }

  // Kineto copies its log into the file.
  void FindLoss(simdjson::dom::element log) {
    simdjson::dom::array lines;
    if (log.get(lines) != simdjson::SUCCESS) return;
    for (const simdjson::dom::element line : lines) {
      std::string_view text;
      if (line.get(text) != simdjson::SUCCESS) continue;
      const auto says = [text](std::string_view words) { return text.find(words) != std::string_view::npos; };
      if (std::ranges::any_of(schema::Names("Exceeded max GPU buffer", "Exceeded max GPU event", "terminating tracing",
                                            "stopped early", "ropped "),
                              says))
        loss_ = text.substr(text.find("] ") != std::string_view::npos ? text.find("] ") + 2 : 0);
    }
  }

  bool ReadMember(const std::string& key, std::string_view text) {
    if (key == R"("baseTimeNanoseconds")") base_ns_ = ParseDecimal(text, 0).value_or(0);
    if (key == R"("tracegraph_simulated")") simulated_ = text == "true";
    const bool is_log = key == R"("WARNING")" || key == R"("ERROR")";
    if (key != R"("distributedInfo")" && key != R"("deviceProperties")" && !is_log) return true;
    simdjson::dom::parser parser;
    simdjson::dom::element value;
    if (parser.parse(text.data(), text.size()).get(value) != simdjson::SUCCESS) return false;
    if (is_log) FindLoss(value);
    if (int64_t rank = 0; value["rank"].get(rank) == simdjson::SUCCESS && rank >= 0) rank_ = rank;
    if (int64_t size = 0; value["world_size"].get(size) == simdjson::SUCCESS) world_size_ = size;
    if (simdjson::dom::array devices; value.get(devices) == simdjson::SUCCESS) {
      for (const simdjson::dom::element device : devices) {
        int64_t id = 0;
        std::string_view name;
        if (device["id"].get(id) != simdjson::SUCCESS || device["name"].get(name) != simdjson::SUCCESS) continue;
        const auto number = [device](const char* field) {
          int64_t found = 0;
          return device[field].get(found) == simdjson::SUCCESS ? std::optional(found) : std::nullopt;
        };
        devices_[id] = {.name = std::string(name),
                        .memory_bytes = number("totalGlobalMem"),
                        .multiprocessors = number("numSms"),
                        .compute_capability = CapabilityText(number("computeMajor"), number("computeMinor"))};
      }
    }
    return true;
  }

  // The rank at the top of a merged file is just that of its first part.
  void Complete(Trace& trace, bool alone) const {
    Provenance& provenance = trace.provenance;
    if (provenance.format.empty() || exported_) provenance.format = "chrome";
    if (provenance.base_ns && __builtin_add_overflow(*provenance.base_ns, base_ns_, &*provenance.base_ns))
      provenance.base_ns.reset();
    if (provenance.base_ns > kEarliestUnixTime) provenance.epoch_ns = provenance.base_ns;
    if (alone && !provenance.rank) provenance.rank = rank_;
    if (exported_) provenance.pid.reset();
    provenance.exported = exported_;
    provenance.world_size = world_size_;
    provenance.simulated = simulated_;
    if (trace.device_tracing) trace.devices = devices_;
  }

  Input& input_;
  Blocks blocks_;
  std::string put_back_;
  json::Parser parser_;
  chrome::Event event_;
  std::string repaired_text_;
  std::map<std::pair<int64_t, std::string>, chrome::Tables> tables_;  // By rank, or else by the prefix of the pid.
  chrome::Tables unlabelled_;
  bool exported_ = false;
  std::string loss_;
  std::map<std::string, int64_t, std::less<>> rank_by_pid_;
  std::set<std::string> keys_;
  bool has_events_ = false;
  bool ran_out_ = false;
  int64_t events_ = 0;
  int64_t bad_events_ = 0;
  int64_t repaired_ = 0;

  // Top-level members, which may come after the events in the file.
  int64_t base_ns_ = 0;
  std::optional<int64_t> rank_;
  std::optional<int64_t> world_size_;
  bool simulated_ = false;
  std::map<int64_t, Device> devices_;
};

}  // namespace

bool LooksLikeChrome(std::string_view head) {
  const size_t first = head.find_first_not_of(kSpace);
  const size_t second = first == std::string_view::npos ? first : head.find_first_not_of(kSpace, first + 1);
  if (second == std::string_view::npos) return false;
  return (head[first] == '{' && (head[second] == '"' || head[second] == '}')) ||
         (head[first] == '[' && (head[second] == '{' || head[second] == ']'));
}

absl::StatusOr<std::vector<Trace>> ReadChrome(Input& input) { return ChromeReader(input).Read(); }

const Format kChromeFormat{.description = "a Chrome trace",
                           .looks_like = LooksLikeChrome,
                           .read = [](const OpenFile& file, FileContents& contents) -> absl::Status {
                             TG_ASSIGN_OR_RETURN(contents.traces, ReadChrome(file.input));
                             return absl::OkStatus();
                           },
                           .loose = true,
                           .holds_a_rank = true};

}  // namespace tracegraph
