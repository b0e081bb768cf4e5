// Reading a dump into a Trace, beside a bare simdjson loop that visits the same fields and keeps nothing.
#include <benchmark/benchmark.h>
#include <simdjson.h>

#include <random>
#include <string>

#include "analyzer/read/dump.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

// The shape of a training step: nested spans, each with a launch and its kernel.
const std::string& Dump() {
  static const std::string kDump = [] {
    constexpr int kLaunches = 100'000;
    constexpr int kNames = 200;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same input every time.
    std::string text =
        R"({"kind":"header","schema":"tracegraph/dump/1","mode":"whole","start_ns":0,"end_ns":9000000000})"
        "\n";
    const auto line = [&text](const std::string& record) { text += record + '\n'; };
    for (int id = 1; id <= kNames; ++id)
      line(fmt::format(R"({{"kind":"name","id":{0},"text":"encoder.layer_{0}.attention"}})", id));
    for (int64_t i = 1, time = 1'000'000'000; i <= kLaunches;
         ++i, time += 20'000 + static_cast<int64_t>(random() % 9000)) {
      line(fmt::format(R"({{"kind":"span","tid":48213,"name":{},"id":{},"parent":{},"start_ns":{},"end_ns":{}}})",
                       1 + (random() % kNames), i + 1, 1, time, time + 15'000));
      line(fmt::format(
          R"({{"kind":"call","tid":48213,"name":1,"api":"runtime","correlation":{},"start_ns":{},"end_ns":{}}})", i,
          time + 2000, time + 7000));
      line(fmt::format(
          R"({{"kind":"kernel","correlation":{},"device":0,"context":1,"stream":7,"start_ns":{},"end_ns":{},)"
          R"("name":{},"grid":[{},1,1],"block":[256,1,1],"registers":32,"shared_bytes":0}})",
          i, time + 9000, time + 19'000, 1 + (random() % kNames), random() % 4096));
    }
    line(R"({"kind":"seal","records":1,"losses":{}})");
    return text;
  }();
  return kDump;
}

// Delivers the text block by block, as a file in the page cache would be.
class ViewSource final : public ByteSource {
 public:
  explicit ViewSource(std::string_view text) : text_(text) {}

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    const size_t size = text_.copy(into.data(), into.size());
    text_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view text_;
};

void DumpIntoTrace(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    Input input(std::make_unique<ViewSource>(Dump()), {});
    const absl::StatusOr<Trace> trace = ReadDump(input);
    if (!trace.ok() || !trace->faults.empty()) state.SkipWithError("the dump was not read");
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(Dump()));
}

void DumpBareLoop(benchmark::State& state) {
  using simdjson::ondemand::json_type;
  const simdjson::padded_string text(Dump());
  simdjson::ondemand::parser parser;
#ifdef SIMDJSON_THREADS_ENABLED
  parser.threaded = false;  // One thread on both sides.
#endif
  for ([[maybe_unused]] auto iteration : state) {
    size_t sum = 0;
    simdjson::ondemand::document_stream records = parser.iterate_many(text);
    for (auto record : records) {
      for (auto field : record.get_object()) {
        sum += std::string_view(field.unescaped_key()).size();
        simdjson::ondemand::value value = field.value();
        const json_type type = value.type();
        if (type == json_type::number) sum += static_cast<size_t>(int64_t{value});
        if (type == json_type::string) sum += std::string_view(value).size();
        if (type != json_type::array) continue;
        for (auto element : value.get_array()) sum += static_cast<size_t>(int64_t{element});
      }
    }
    benchmark::DoNotOptimize(sum);
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(Dump()));
}

BENCHMARK(DumpIntoTrace)->Repetitions(9)->MeasureProcessCPUTime();
BENCHMARK(DumpBareLoop)->Repetitions(9)->MeasureProcessCPUTime();

}  // namespace
}  // namespace tracegraph
