#include "analyzer/read/chrome/event.h"

#include <absl/container/flat_hash_map.h>

#include "analyzer/read/chrome/json_scan.h"
#include "analyzer/read/io/decimal.h"

namespace tracegraph::chrome {
namespace {

constexpr int kMicrosecondDigits = 3;
constexpr int64_t kNoId = 0xFFFFFFFF;

// A string's text, or a number as it is written: writers mix the two freely.
bool ReadText(json::Value& value, std::string_view& text) {
  if (json::TypeOf(value) == json::Type::string) return value.get(text) == simdjson::SUCCESS;
  if (json::TypeOf(value) == json::Type::number) text = json::Token(value);
  return true;
}

std::optional<int64_t> Number(json::Value& value, int shift = 0) {
  std::string_view text;
  ReadText(value, text);
  return ParseDecimal(text, shift);
}

int64_t IdOf(json::Value& value) {
  const int64_t id = Number(value).value_or(kUnknown);
  return id < 0 || id == kNoId ? kUnknown : id;
}

// Whether a value looks like valid JSON. simdjson does not validate values that are skipped, and PyTorch can write NaN
// and stray quotes in any field.
bool LooksSound(json::Value& value, const char* text_end) {
  const std::string_view token = value.raw_json_token();
  if (token.empty() || token[0] == '"') return !token.empty();
  if (token[0] == '[' || token[0] == '{') return ScanValue({token.begin(), text_end}).result == Scan::kWhole;
  if (token[0] == '-' || (token[0] >= '0' && token[0] <= '9'))
    return std::ranges::none_of(token, [](char c) { return c == 'N' || c == 'I' || c == 'i' || c == 'a'; });
  const std::string_view word = json::Token(value);
  return word == "true" || word == "false" || word == "null";
}

std::string_view ArrayText(json::Value& value) {
  simdjson::ondemand::array array;
  std::string_view text;
  if (value.get(array) != simdjson::SUCCESS || array.raw_json().get(text) != simdjson::SUCCESS) return {};
  return text.substr(0, text.rfind(']') + 1);
}

template <std::array<int32_t, 3> Event::* kField>
void Triple(json::Value& value, Event& event) {
  size_t count = 0;
  json::ForEachElement(value, [&](json::Value& element) {
    if (count < 3) (event.*kField)[count++] = static_cast<int32_t>(Number(element).value_or(0));
    return true;
  });
}

template <int64_t Event::* kField>
void Id(json::Value& value, Event& event) {
  event.*kField = IdOf(value);
}

template <int64_t Queue::* kField>
void QueueId(json::Value& value, Event& event) {
  event.queue.*kField = IdOf(value);
}

template <std::string_view Event::* kField>
void Text(json::Value& value, Event& event) {
  ReadText(value, event.*kField);
}

template <std::string_view Event::* kField>
void List(json::Value& value, Event& event) {
  event.*kField = ArrayText(value);
}

// JAX packs a memcpy's details into one string: "kind:HtoD size:655360 dest:2", or with "kind_src:pageable" and
// "num_bytes:".
template <OpKind kKind>
void JaxDetails(json::Value& value, Event& event) {
  event.jax_kind = kKind;
  std::string_view text;
  ReadText(value, text);
  for (const std::string_view label : {"size:", "num_bytes:"}) {
    const size_t at = text.find(label);
    if (kKind == OpKind::kKernel || at == std::string_view::npos) continue;
    const std::string_view rest = text.substr(at + label.size());
    event.bytes = ParseDecimal(rest.substr(0, rest.find(' ')), 0).value_or(kUnknown);
  }
}

// Kineto writes 0 where it has no id, as for RCCL's kernels.
void Correlation(json::Value& value, Event& event) {
  const int64_t id = IdOf(value);
  event.correlation = id == 0 ? kUnknown : id;
}

using Reader = void (*)(json::Value&, Event&);

// Hashes only a key's length and its first and last characters, which is enough for the known argument names.
struct KeyHash {
  size_t operator()(std::string_view key) const {
    const uint64_t ends =
        key.empty() ? 0 : (static_cast<uint8_t>(key.front()) << 8U) | static_cast<uint8_t>(key.back());
    return (((key.size() << 16U) | ends) * 0x9E3779B97F4A7C15U) >> 32U;
  }
};

Reader ArgumentReader(std::string_view key) {
  static const auto* const kReaders = new absl::flat_hash_map<std::string_view, Reader, KeyHash, std::equal_to<>>{
      {"name", Text<&Event::label>},
      {"correlation", Correlation},
      {"correlation_id", Id<&Event::correlation>},
      {"External id", Id<&Event::order>},
      {"device", QueueId<&Queue::device>},
      {"Device Id", QueueId<&Queue::device>},
      {"context", QueueId<&Queue::context>},
      {"stream", QueueId<&Queue::stream>},
      {"bytes", Id<&Event::bytes>},
      {"size", Id<&Event::bytes>},
      {"grid", Triple<&Event::grid>},
      {"block", Triple<&Event::block>},
      {"direction", Text<&Event::direction>},
      {"device_id", [](json::Value& /*value*/, Event& event) { event.jax_call = true; }},
      {"step_num", Id<&Event::step_number>},
      {"labels", Text<&Event::label>},
      {"connection_id", Id<&Event::connection>},
      {"Task Type", Text<&Event::task_type>},
      {"desc", Text<&Event::task_type>},
      {"rank", Id<&Event::merged_rank>},
      {"pid_raw", [](json::Value& /*value*/, Event& event) { event.merged = true; }},
      {"kernel_details", JaxDetails<OpKind::kKernel>},
      {"memcpy_details", JaxDetails<OpKind::kCopy>},
      {"memset_details", JaxDetails<OpKind::kFill>},
      {"Input Dims", List<&Event::sizes>},
      {"Input dims", List<&Event::sizes>},
      {"Input type", List<&Event::dtypes>},
      {"Concrete Inputs", List<&Event::scalars>},
      {"Input Strides", List<&Event::strides>},
      {"Call stack", Text<&Event::call_stack>},
      {"kernel", Text<&Event::kernel>},
      {"Sequence number", Id<&Event::seq>},
      {"Collective name", Text<&Event::collective>},
      {"Process Group Name", Text<&Event::group>},
      {"dtype", Text<&Event::element_type>},
      {"Group size", Id<&Event::group_size>},
      {"Seq", Id<&Event::group_sequence>},
      {"In msg nelems", Id<&Event::elements_in>},
      {"Out msg nelems", Id<&Event::elements_out>},
      {"cuda_sync_kind", Text<&Event::sync_kind>},
      {"wait_on_stream", Id<&Event::awaited_stream>},
      {"wait_on_cuda_event_id", Id<&Event::awaited_event>},
      {"wait_on_cuda_event_record_corr_id", Id<&Event::awaited_record>},
      {"Bytes", [](json::Value& value, Event& event) { event.memory_change = Number(value); }},
      {"Addr", [](json::Value& value, Event& event) { event.address = Number(value).value_or(0); }},
      {"Total Allocated", Id<&Event::total_allocated>},
      {"Total Reserved", Id<&Event::total_reserved>},
      {"Device Type", Id<&Event::device_type>},
      {"tracegraph_rank", Id<&Event::rank>},
      {"tracegraph_thread", Text<&Event::own_thread>},
      {"tracegraph_domain", Text<&Event::domain>},
      {"tracegraph_flags", Text<&Event::flags>},
      {"tracegraph_mangled", Text<&Event::mangled>},
  };
  const auto found = kReaders->find(key);
  return found != kReaders->end() ? found->second : nullptr;
}

bool ReadArguments(json::Value& value, const char* text_end, Event& event) {
  json::Object object;
  if (value.get(object) != simdjson::SUCCESS) return LooksSound(value, text_end);
  return json::ForEachRawMember(object, [&](std::string_view key, json::Value& argument) {
    if (!LooksSound(argument, text_end)) return false;
    if (const Reader read = ArgumentReader(key)) read(argument, event);
    return true;
  });
}

// Flattened, so that the comparisons of keys are not calls to memcmp.
[[gnu::flatten]] bool ReadEvent(json::Object& object, const char* text_end, Event& event) {
  return json::ForEachRawMember(object, [&](std::string_view key, json::Value& value) {
    if (key == "args") return ReadArguments(value, text_end, event);
    if (!LooksSound(value, text_end)) return false;
    if (key == "ph") return ReadText(value, event.phase);
    if (key == "cat") return ReadText(value, event.category);
    if (key == "name") return ReadText(value, event.name);
    if (key == "pid") return ReadText(value, event.pid);
    if (key == "tid") return ReadText(value, event.tid);
    if (key == "s") return ReadText(value, event.scope);
    if (key == "id") return ReadText(value, event.flow_id);
    if (key == "ts") event.time = Number(value, kMicrosecondDigits);
    if (key == "dur") event.duration = Number(value, kMicrosecondDigits);
    return true;
  });
}

}  // namespace

bool ParseEvent(json::Parser& parser, std::string_view text, Event& event) {
  event = {};
  return json::WithObject(parser, text, [&](json::Object& object) { return ReadEvent(object, text.end(), event); });
}

bool ParseEvents(json::Parser& parser, std::string_view array, std::vector<Event>& events) {
  events.clear();
  simdjson::ondemand::document document;
  simdjson::ondemand::array items;
  if (parser.iterate(array.data(), array.size(), array.size() + Input::kPadding).get(document) != simdjson::SUCCESS ||
      document.get_array().get(items) != simdjson::SUCCESS)
    return false;
  for (auto item : items) {
    json::Object object;
    if (item.get(object) != simdjson::SUCCESS || !ReadEvent(object, array.end(), events.emplace_back())) return false;
  }
  const char* rest = nullptr;
  return document.current_location().get(rest) != simdjson::SUCCESS;
}

}  // namespace tracegraph::chrome
