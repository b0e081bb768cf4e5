#include "tests/support/simulator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace tracegraph::test {
namespace {

constexpr int kStreams = 3;
constexpr Nanos kCall = 4000;
constexpr Nanos kLaunchLatency = 7000;
constexpr Nanos kStreamGap = 1200;
constexpr Nanos kWakeUp = 3000;
constexpr Nanos kHandOff = 20'000;

class Machine {
 public:
  explicit Machine(const std::map<std::string, double>& factors) : factors_(factors) {}

  Simulated Run(const Program& program) && {
    trace_.provenance.simulated = trace_.device_tracing = true;
    if (program.backlog > 0) AddWork("earlier", 0, {-1000, program.backlog}, 0);
    queue_room_ = program.queue_room;
    for (int step = 0; step < program.steps; ++step) {
      if (step > 0) now_ += program.pause;
      RunStep(program);
    }
    if (!program.names_waits) trace_.syncs.clear();
    return {std::move(trace_), std::max(now_, std::ranges::max(free_at_)) - program.backlog, now_};
  }

 private:
  void RunStep(const Program& program) {
    const Nanos step_start = now_;
    for (const Block& block : program.blocks) {
      host_factor_ = FactorOf(block.name);
      const Nanos start = now_;
      thread_ = block.on_helper ? trace_.ThreadOf(2) : main_;
      Spend(block.on_helper ? kHandOff : 500);
      const Nanos helper_start = now_;
      if (block.as_graph) LaunchGraph(block);
      for (const Statement& statement : block.statements) {
        if (!block.as_graph) Execute(statement);
      }
      if (block.on_helper)
        trace_.spans.Add({.time = {helper_start, now_}, .name = trace_.names.Intern("task"), .thread = thread_});
      Spend(block.on_helper ? kHandOff : 500);
      trace_.spans.Add({.time = {start, now_}, .name = trace_.names.Intern(block.name), .thread = main_, .order = 1});
    }
    trace_.spans.Add({.time = {step_start, now_}, .name = trace_.names.Intern("step"), .thread = main_});
  }

  void LaunchGraph(const Block& block) {
    const int64_t id = std::ssize(trace_.calls) + 1;
    for (const Statement& statement : block.statements) {
      if (statement.kind == Statement::kLaunch) Enqueue(statement, id);
    }
    trace_.calls.Add({{now_, now_ + kCall}, trace_.names.Intern("cudaGraphLaunch"), thread_, id});
    now_ += kCall;
  }

  void Enqueue(const Statement& statement, int64_t correlation) {
    const Nanos begins = std::max(now_ + Times(kLaunchLatency, statement.jitter),
                                  free_at_[statement.stream] + Times(kStreamGap, statement.jitter));
    AddWork(statement.kernel, statement.stream,
            {begins, begins + Times(statement.duration, FactorOf(statement.kernel))}, correlation);
    if (statement.kind != Statement::kPageableCopy && statement.kind != Statement::kPinnedCopy) return;
    DeviceOp& copy = trace_.ops.back();
    copy.direction = schema::CopyDirection::kHostToDevice;
    copy.source =
        statement.kind == Statement::kPinnedCopy ? schema::MemoryKind::kPinned : schema::MemoryKind::kPageable;
    copy.bytes = 1 << 20;
  }

  double FactorOf(const std::string& name) const { return factors_.contains(name) ? factors_.at(name) : 1; }
  static Nanos Times(Nanos time, double factor) { return std::llround(static_cast<double>(time) * factor); }
  void Spend(Nanos time) { now_ += Times(time, host_factor_); }

  void AddWork(const std::string& name, int stream, Interval time, int64_t correlation) {
    trace_.ops.Add({.time = time,
                    .queue = {0, 1, stream},
                    .correlation = correlation,
                    .name = trace_.names.Intern(name),
                    .kind = name.empty() ? OpKind::kCopy : OpKind::kKernel});
    free_at_[stream] = time.end;
  }

  void Execute(const Statement& statement) {
    using enum Statement::Kind;
    if (statement.kind == kCompute) {
      Spend(statement.duration);
      return;
    }
    constexpr std::array kNames = {"",
                                   "cudaLaunchKernel",
                                   "cudaMemcpy",
                                   "cudaEventRecord",
                                   "cudaStreamWaitEvent",
                                   "cudaEventSynchronize",
                                   "cudaStreamSynchronize",
                                   "cudaDeviceSynchronize",
                                   "cudaMemcpyAsync",
                                   "cudaMemcpyAsync",
                                   "cudaMalloc",
                                   "cudaFree",
                                   "cuModuleLoadData"};
    const int64_t id = std::ssize(trace_.calls) + 1;
    const Queue queue{kUnknown, 1, statement.stream};
    const Nanos start = now_;
    Nanos& stream = free_at_[statement.stream];
    Nanos awaited = -kLargestTime;
    if (statement.kind == kLaunch || statement.kind == kBlockingCopy || statement.kind == kPageableCopy ||
        statement.kind == kPinnedCopy) {
      if (trace_.ops.size() >= queue_room_) awaited = trace_.ops[OpId(trace_.ops.size() - queue_room_)].time.end;
      Enqueue(statement, id);
      if (statement.kind == kBlockingCopy || statement.kind == kPageableCopy) awaited = stream;
    } else if (statement.kind == kMalloc || statement.kind == kModuleLoad) {
      Spend(statement.duration);
    } else if (statement.kind == kRecord) {
      events_[statement.event] = stream;
      trace_.event_records.push_back({queue, id, statement.event});
    } else if (statement.kind == kStreamWait) {
      stream = std::max(stream, events_[statement.event]);
      trace_.syncs.push_back({schema::SyncType::kStreamWaitEvent, queue, id, statement.event});
    } else if (statement.kind == kEventSync) {
      awaited = events_[statement.event];
      trace_.syncs.push_back({schema::SyncType::kEvent, {}, id, statement.event});
    } else {
      awaited = statement.kind == kStreamSync ? stream : std::ranges::max(free_at_);
      if (statement.kind == kStreamSync) trace_.syncs.push_back({schema::SyncType::kStream, queue, id});
    }
    Spend(Times(kCall, statement.jitter));
    now_ = std::max(now_, awaited + Times(kWakeUp, statement.jitter));
    trace_.calls.Add({{start, now_}, trace_.names.Intern(kNames[statement.kind]), thread_, id});
  }

  const std::map<std::string, double>& factors_;
  Trace trace_;
  ThreadId main_ = trace_.ThreadOf(1);
  ThreadId thread_;
  size_t queue_room_ = 0;
  double host_factor_ = 1;
  Nanos now_ = 0;
  std::array<Nanos, kStreams> free_at_{-kLargestTime, -kLargestTime, -kLargestTime};
  std::map<int, Nanos> events_;
};

}  // namespace

Program RandomProgram(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&random](int bound) { return static_cast<int>(random() % static_cast<uint32_t>(bound)); };
  // Each program has its own balance, from bound by the host to bound by the device.
  const int host_scale = 2000 << below(7);
  const int device_scale = 4000 << below(7);
  Program program{.backlog = below(3) == 0 ? 1 + below(400'000) : 0};
  int recorded = 0;
  for (int count = 8 + below(12); count > 0; --count) {
    Block& block =
        program.blocks.emplace_back(Block{"block_" + std::to_string(program.blocks.size() % 4), below(4) == 0});
    for (int statements = 4 + below(16); statements > 0; --statements) {
      using enum Statement::Kind;
      constexpr std::array kMix = {kCompute,   kCompute,    kCompute,      kCompute,   kCompute,    kCompute,
                                   kLaunch,    kLaunch,     kLaunch,       kLaunch,    kLaunch,     kLaunch,
                                   kLaunch,    kLaunch,     kRecord,       kRecord,    kStreamWait, kStreamWait,
                                   kEventSync, kStreamSync, kBlockingCopy, kDeviceSync};
      Statement statement{
          .kind = kMix[below(kMix.size())], .stream = below(kStreams), .jitter = 0.8 + (below(41) / 100.0)};
      statement.duration = 1000 + below(statement.kind == kCompute ? host_scale : device_scale);
      if (statement.kind == kLaunch) statement.kernel = "kernel_" + std::to_string(below(3));
      if (statement.kind == kRecord) statement.event = recorded++ % 3;
      if (statement.kind == kStreamWait || statement.kind == kEventSync) {
        if (recorded == 0) continue;
        statement.event = below(std::min(recorded, 3));
      }
      block.statements.push_back(statement);
    }
  }
  return program;
}

Simulated Simulate(const Program& program, const std::map<std::string, double>& factors) {
  return Machine(factors).Run(program);
}

}  // namespace tracegraph::test
