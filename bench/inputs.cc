#include "bench/inputs.h"

#include <sqlite3.h>

#include <functional>
#include <random>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "schema/system.h"

namespace tracegraph::bench {
namespace {

constexpr int kLaunches = 100'000;
constexpr int kNames = 200;

struct Launch {
  int64_t id;
  int64_t time;
  uint64_t span;  // These two number a name.
  uint64_t kernel;
  uint64_t grid;
};

std::string ForEachLaunch(const std::function<std::string(const Launch&)>& write) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same input every time.
  std::string text;
  for (int64_t id = 1, time = 1'000'000'000; id <= kLaunches; ++id) {
    text += write({id, time, 1 + (random() % kNames), 1 + (random() % kNames), random() % 4096});
    time += 20'000 + static_cast<int64_t>(random() % 9000);
  }
  return text;
}

std::string SpanName(uint64_t number) { return fmt::format("encoder.layer_{}.attention", number); }

std::string KernelName(uint64_t number) {
  return fmt::format("void at::native::vectorized_elementwise_kernel<{}, at::native::CUDAFunctor_add<float> >(int)",
                     number);
}

std::string Microseconds(int64_t time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

}  // namespace

const std::string& DumpText() {
  static const std::string kText = [] {
    std::string text =
        R"({"kind":"header","schema":"tracegraph/dump/1","mode":"whole","start_ns":0,"end_ns":9000000000})"
        "\n";
    for (int id = 1; id <= kNames; ++id)
      text += fmt::format(R"({{"kind":"name","id":{},"text":"{}"}})"
                          "\n",
                          id, SpanName(id));
    text += ForEachLaunch([](const Launch& l) {
      return fmt::format(
          R"({{"kind":"span","tid":48213,"name":{1},"id":{0},"parent":1,"start_ns":{2},"end_ns":{3}}})"
          "\n"
          R"({{"kind":"call","tid":48213,"name":1,"api":"runtime","correlation":{0},"start_ns":{4},"end_ns":{5}}})"
          "\n"
          R"({{"kind":"kernel","correlation":{0},"device":0,"context":1,"stream":7,"start_ns":{6},"end_ns":{7},)"
          R"("name":{8},"grid":[{9},1,1],"block":[256,1,1],"registers":32,"shared_bytes":0}})"
          "\n",
          l.id + 1, l.span, l.time, l.time + 15'000, l.time + 2000, l.time + 7000, l.time + 9000, l.time + 19'000,
          l.kernel, l.grid);
    });
    return text + R"({"kind":"seal","records":1,"losses":{}})"
                  "\n";
  }();
  return kText;
}

const std::string& ChromeText() {
  static const std::string kText =
      "[" + ForEachLaunch([](const Launch& l) {
        return fmt::format(
            R"({{"ph": "X", "cat": "cpu_op", "name": "{1}", "pid": 9, "tid": 9, "ts": {2}, "dur": 15.0, )"
            R"("args": {{"External id": {0}, "Input Dims": [[{6}, 64], []]}}}},)"
            "\n"
            R"({{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": {3}, "dur": 5.0, )"
            R"("args": {{"External id": {0}, "cbid": 211, "correlation": {0}}}}},)"
            "\n"
            R"({{"ph": "X", "cat": "kernel", "name": "{5}", "pid": 0, "tid": 7, "ts": {4}, "dur": 10.0, "args": {{"device": 0, )"
            R"("context": 1, "stream": 7, "correlation": {0}, "grid": [{6}, 1, 1], "block": [256, 1, 1], "queued": 0}}}},)"
            "\n",
            l.id, SpanName(l.span), Microseconds(l.time), Microseconds(l.time + 2000), Microseconds(l.time + 9000),
            KernelName(l.kernel), l.grid);
      }) +
      "{}]";
  return kText;
}

const std::string& CandleText() {
  static const std::string kText =
      R"({"kind":"meta","schema":"candle-graph/trace/6","run_id":"r","entrypoint":"t","phase":"train"})"
      "\n"
      R"({"kind":"span_start","id":"s0","name":"t","start_ns":0,"span_kind":"function","measured":true})"
      "\n" +
      ForEachLaunch([](const Launch& l) {
        return fmt::format(
            R"({{"kind":"span_start","id":"s{0}","parent_id":"s0","name":"{1}","start_ns":{2},"span_kind":"function"}})"
            "\n"
            R"({{"kind":"span_end","id":"s{0}","duration_ns":15000}})"
            "\n",
            l.id, SpanName(l.span), l.time);
      }) +
      R"({"kind":"span_end","id":"s0","duration_ns":9000000000})"
      "\n";
  return kText;
}

const std::string& ReportsText() {
  static const std::string kText =
      "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Device,Ctx,Strm,Name\n" +
      ForEachLaunch([](const Launch& l) {
        return fmt::format("{},10000,{},{},1,1,256,1,1,GPU (0),1,7,\"{}\"\n", l.time + 9000, l.id, l.grid,
                           KernelName(l.kernel));
      });
  return kText;
}

const std::string& DigestsText() {
  static const std::string kText = [] {
    const std::string ranks = schema::ReadTextFile(DIGEST_FIXTURE);
    std::string text;
    for (int copy = 0; copy < 500; ++copy) text += ranks;
    return text;
  }();
  return kText;
}

const std::string& SqliteExport() {
  static const absl::StatusOr<TemporaryPath> kFolder = TemporaryPath::MakeFolder();
  static const std::string kPath = [] {
    std::string script =
        "BEGIN; CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);"
        "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, contextId, streamId, correlationId, globalPid,"
        "demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ);";
    for (int id = 1; id <= kNames; ++id)
      script += fmt::format("INSERT INTO StringIds VALUES ({}, '{}');", id, KernelName(id));
    script += ForEachLaunch([](const Launch& l) {
      return fmt::format(
          "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({}, {}, 0, 1, 7, {}, 0, {}, {}, 1, 1, 256, 1, 1);",
          l.time + 9000, l.time + 19'000, l.id, l.kernel, l.grid);
    });
    std::string path = kFolder->path() + "/export.sqlite";
    sqlite3* database = nullptr;
    sqlite3_open(path.c_str(), &database);
    sqlite3_exec(database, (script + "COMMIT;").c_str(), nullptr, nullptr, nullptr);
    sqlite3_close(database);
    return path;
  }();
  return kPath;
}

}  // namespace tracegraph::bench
