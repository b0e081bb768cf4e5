// Each reader, beside a bare loop that visits the same fields and keeps nothing.
#include <benchmark/benchmark.h>
#include <simdjson.h>
#include <sqlite3.h>

#include <filesystem>
#include <string>

#include "analyzer/read/candle/candle.h"
#include "analyzer/read/chrome/chrome.h"
#include "analyzer/read/digest.h"
#include "analyzer/read/dump/dump.h"
#include "analyzer/read/nsight/report_traces.h"
#include "analyzer/read/nsight/sqlite.h"
#include "bench/inputs.h"

namespace tracegraph::bench {
namespace {

using Text = const std::string& (*)();
using simdjson::ondemand::json_type;

bool IsSound(const Trace& trace) { return trace.faults.empty(); }
bool IsSound(const std::vector<Digest>& digests) { return !digests.empty(); }
bool IsSound(const std::vector<Trace>& traces) { return !traces.empty() && IsSound(traces.front()); }

absl::StatusOr<std::vector<Trace>> ReadCsv(Input& input) {
  nsight::Reports reports;
  TG_RETURN_IF_ERROR(nsight::ReadReports(input, "reports.csv", reports));
  return nsight::TracesOf(reports);
}

template <auto kRead, Text kText, size_t kThreads = 1>
void Reader(benchmark::State& state) {
  const std::string& text = kText();
  for ([[maybe_unused]] auto iteration : state) {
    Input input(BytesOf(text), {}, kThreads);
    const auto result = kRead(input);
    if (!result.ok() || !IsSound(*result)) state.SkipWithError("the input was not read");
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

size_t VisitObject(simdjson::ondemand::object object);

// NOLINTBEGIN(misc-no-recursion): the inputs are ours, and shallow.
[[gnu::noinline]] size_t VisitAny(simdjson::ondemand::value value) {
  size_t sum = 0;
  const json_type type = value.type();
  if (type == json_type::number) sum += static_cast<size_t>(double{value} != 0);
  if (type == json_type::string) sum += std::string_view(value).size();
  if (type == json_type::object) sum += VisitObject(value);
  if (type != json_type::array) return sum;
  for (auto element : value.get_array()) sum += VisitAny(element.value());
  return sum;
}

size_t VisitObject(simdjson::ondemand::object object) {
  size_t sum = 0;
  for (auto field : object) {
    sum += std::string_view(field.unescaped_key()).size();
    sum += VisitAny(field.value());
  }
  return sum;
}
// NOLINTEND(misc-no-recursion)

// The quickest loop for records that hold only integers, texts and lists of integers.
size_t VisitFlat(simdjson::ondemand::object object) {
  size_t sum = 0;
  for (auto field : object) {
    sum += std::string_view(field.unescaped_key()).size();
    simdjson::ondemand::value value = field.value();
    const json_type type = value.type();
    if (type == json_type::number) sum += static_cast<size_t>(int64_t{value});
    if (type == json_type::string) sum += std::string_view(value).size();
    if (type != json_type::array) continue;
    for (auto element : value.get_array()) sum += static_cast<size_t>(int64_t{element});
  }
  return sum;
}

template <Text kText, size_t (*kVisit)(simdjson::ondemand::object)>
void BareLines(benchmark::State& state) {
  const simdjson::padded_string text(kText());
  simdjson::ondemand::parser parser;
#ifdef SIMDJSON_THREADS_ENABLED
  parser.threaded = false;  // One thread on both sides.
#endif
  for ([[maybe_unused]] auto iteration : state) {
    size_t sum = 0;
    simdjson::ondemand::document_stream records = parser.iterate_many(text);
    for (auto record : records) sum += kVisit(record.get_object());
    benchmark::DoNotOptimize(sum);
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(kText()));
}

void BareArray(benchmark::State& state) {
  const simdjson::padded_string text(ChromeText());
  simdjson::ondemand::parser parser;
  for ([[maybe_unused]] auto iteration : state) {
    size_t sum = 0;
    simdjson::ondemand::document document = parser.iterate(text);
    for (auto event : document.get_array()) sum += VisitObject(event.get_object());
    benchmark::DoNotOptimize(sum);
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(ChromeText()));
}

void BareCells(benchmark::State& state) {
  const std::string& text = ReportsText();
  for ([[maybe_unused]] auto iteration : state) {
    bool quoted = false;
    size_t number = 0;
    for (const char c : text) {
      quoted ^= c == '"';
      if (!quoted && (c == ',' || c == '\n')) benchmark::DoNotOptimize(std::exchange(number, 0));
      if (!quoted && c >= '0' && c <= '9') number = (number * 10) + static_cast<size_t>(c - '0');
    }
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

void SetExportBytes(benchmark::State& state) {
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(std::filesystem::file_size(SqliteExport())));
}

void SqliteReader(benchmark::State& state) {
  const std::string& path = SqliteExport();
  for ([[maybe_unused]] auto iteration : state) {
    const absl::StatusOr<std::vector<Trace>> traces = ReadNsightSqlite(path);
    if (!traces.ok() || traces->front().ops.empty()) state.SkipWithError("the input was not read");
  }
  SetExportBytes(state);
}

void BareRows(benchmark::State& state) {
  sqlite3* database = nullptr;
  sqlite3_stmt* rows = nullptr;
  sqlite3_open_v2(SqliteExport().c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  sqlite3_prepare_v2(database, "SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL", -1, &rows, nullptr);
  const int columns = sqlite3_column_count(rows);
  for ([[maybe_unused]] auto iteration : state) {
    for (sqlite3_reset(rows); sqlite3_step(rows) == SQLITE_ROW;) {
      for (int column = 0; column < columns; ++column) benchmark::DoNotOptimize(sqlite3_column_int64(rows, column));
    }
  }
  sqlite3_finalize(rows);
  sqlite3_close(database);
  SetExportBytes(state);
}

}  // namespace
}  // namespace tracegraph::bench

int main(int argc, char** argv) {
  using namespace tracegraph;
  using namespace tracegraph::bench;
  const auto add = [](const char* name, void (*run)(benchmark::State&)) {
    return benchmark::RegisterBenchmark(name, run)->Repetitions(9)->MinTime(0.2)->UseRealTime();
  };
  add("dump", Reader<ReadDump, DumpText>);
  add("dump_threads", Reader<ReadDump, DumpText, 2>);
  add("dump_bare", BareLines<DumpText, VisitFlat>);
  add("dump_bare_threads", BareLines<DumpText, VisitFlat>)->Threads(2);  // What a second core is worth here.
  add("chrome", Reader<ReadChrome, ChromeText>);
  add("chrome_threads", Reader<ReadChrome, ChromeText, 2>);
  add("chrome_bare", BareArray);
  add("candle", Reader<ReadCandle, CandleText>);
  add("candle_bare", BareLines<CandleText, VisitFlat>);
  add("digest", Reader<ReadDigests, DigestsText>);
  add("digest_bare", BareLines<DigestsText, VisitObject>);
  add("csv", Reader<ReadCsv, ReportsText>);
  add("csv_bare", BareCells);
  add("sqlite", SqliteReader);
  add("sqlite_bare", BareRows);
  benchmark::AddCustomContext("simdjson_kernel", simdjson::get_active_implementation()->name());
  benchmark::AddCustomContext("simdjson_front_end", simdjson::builtin_implementation()->name());
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
