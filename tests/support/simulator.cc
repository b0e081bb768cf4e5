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
constexpr Nanos kPrologue = 3000;  // What a dependent kernel does before it waits.
constexpr Nanos kPollPeriod = 5000;
constexpr Nanos kUpload = 300'000;
constexpr int kFirstInternalStream = 20;
constexpr int kPrefetchStream = 30;

class Machine {
 public:
  Machine(const Program& program, const std::map<std::string, double>& factors)
      : program_(program), factors_(factors) {}

  Simulated Run() && {
    const Program& program = program_;
    using enum schema::StreamType;
    if (program.default_stream) trace_.streams = {{0, {"", kNull}}, {1, {"", kBlocking}}, {2, {"", kNonBlocking}}};
    trace_.provenance.simulated = trace_.device_tracing = true;
    if (program.backlog > 0) AddWork("earlier", 0, {-1000, program.backlog}, 0);
    for (int step = 0; step < program.steps; ++step) {
      if (step > 0) now_ += program.pause;
      RunStep();
    }
    if (!program.names_waits) trace_.syncs.clear();
    return {std::move(trace_), std::max(now_, std::ranges::max(free_at_)) - program.backlog, now_};
  }

 private:
  void RunStep() {
    const Nanos step_start = now_;
    for (const Block& block : program_.blocks) {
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
      if (block.on_helper && program_.watchdog) AddCall("cudaEventQuery", {now_ + 100, now_ + 200}, trace_.ThreadOf(3));
      Spend(block.on_helper ? kHandOff : 500);
      trace_.spans.Add({.time = {start, now_}, .name = trace_.names.Intern(block.name), .thread = main_, .order = 1});
    }
    trace_.spans.Add({.time = {step_start, now_}, .name = trace_.names.Intern("step"), .thread = main_});
  }

  void LaunchGraph(const Block& block) {
    const int64_t id = std::ssize(trace_.calls) + 1;
    const std::array<Nanos, kStreams> before = free_at_;
    if (program_.graph_streams) free_at_.fill(before[0]);
    for (const Statement& statement : block.statements) {
      if (statement.kind != Statement::kLaunch) continue;
      Enqueue(statement, id);
      if (program_.graph_streams && statement.stream > 0) trace_.ops.back().queue.stream += kFirstInternalStream;
    }
    if (program_.graph_streams) free_at_ = {std::ranges::max(free_at_), before[1], before[2]};
    trace_.calls.Add({{now_, now_ + kCall}, trace_.names.Intern("cudaGraphLaunch"), thread_, id});
    now_ += kCall;
  }

  // When what is put on the stream now may begin.
  Nanos& Tail(int stream) {
    if (program_.default_stream && stream < 2) free_at_[stream] = std::max(free_at_[0], free_at_[1]);
    return free_at_[stream];
  }

  int64_t AddCall(const char* name, Interval time, ThreadId thread) {
    trace_.calls.Add({time, trace_.names.Intern(name), thread, std::ssize(trace_.calls) + 1});
    return std::ssize(trace_.calls);
  }

  void Poll(int stream) {
    for (bool done = false; !done;) {
      done = free_at_[stream] <= now_;
      AddCall("cudaStreamQuery", {now_, now_ + 1000}, thread_);
      trace_.calls.back().failed = !done;
      now_ += done ? 1000 : kPollPeriod;
    }
  }

  // It calls during the wait that has just ended, and returns after it.
  void Prefetch(Nanos wait_began) {
    const int64_t id = AddCall("cudaMemcpyAsync", {wait_began + kCall, now_ + kWakeUp}, trace_.ThreadOf(4));
    trace_.ops.Add({.time = {now_ + kCall, now_ + kCall + kUpload},
                    .queue = {0, 1, kPrefetchStream},
                    .correlation = id,
                    .kind = OpKind::kCopy,
                    .direction = schema::CopyDirection::kHostToDevice});
  }

  void Enqueue(const Statement& statement, int64_t correlation) {
    const bool dependent = statement.kind == Statement::kDependentLaunch;
    const Nanos launched = now_ + Times(kLaunchLatency, statement.jitter);
    const Nanos begins =
        std::max(launched, Tail(statement.stream) + (dependent ? 0 : Times(kStreamGap, statement.jitter)));
    const Nanos ahead_began = trace_.ops.empty() ? 0 : trace_.ops.back().time.start;
    AddWork(statement.kernel, statement.stream,
            {begins, begins + Times(statement.duration, FactorOf(statement.kernel))}, correlation);
    if (dependent) trace_.ops.back().time.start = std::min(begins, std::max(launched, ahead_began + kPrologue));
    if (statement.kind != Statement::kPageableCopy && statement.kind != Statement::kPinnedCopy &&
        statement.kind != Statement::kStagedUpload)
      return;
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
                    .queue = {program_.second_gpu ? 1 : 0, 1, stream},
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
    if (statement.kind == kPoll) {
      Poll(statement.stream);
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
                                   "cuModuleLoadData",
                                   "cudaLaunchKernelExC",
                                   "cudaMemcpy"};
    const int64_t id = std::ssize(trace_.calls) + 1;
    const Queue queue{program_.second_gpu ? 0 : kUnknown, 1, statement.stream};
    const Nanos start = now_;
    Nanos& stream = free_at_[statement.stream];
    Nanos awaited = -kLargestTime;
    if (statement.kind == kLaunch || statement.kind == kBlockingCopy || statement.kind == kPageableCopy ||
        statement.kind == kPinnedCopy || statement.kind == kDependentLaunch || statement.kind == kStagedUpload) {
      if (statement.kind == kStagedUpload) awaited = Tail(statement.stream);
      if (trace_.ops.size() >= program_.queue_room)
        awaited = trace_.ops[OpId(trace_.ops.size() - program_.queue_room)].time.end;
      Enqueue(statement, id);
      if (statement.kind == kBlockingCopy || statement.kind == kPageableCopy) awaited = stream;
    } else if (statement.kind == kMalloc || statement.kind == kModuleLoad) {
      Spend(statement.duration);
    } else if (statement.kind == kRecord) {
      events_[statement.event] = Tail(statement.stream);
      trace_.event_records.push_back({queue, id, statement.event});
    } else if (statement.kind == kStreamWait) {
      stream = std::max(stream, events_[statement.event]);
      trace_.syncs.push_back({schema::SyncType::kStreamWaitEvent, queue, id, statement.event});
    } else if (statement.kind == kEventSync) {
      awaited = events_[statement.event];
      trace_.syncs.push_back({schema::SyncType::kEvent, {}, id, statement.event});
    } else {
      awaited = statement.kind == kStreamSync ? (statement.stream == 0 ? Tail(0) : stream) : std::ranges::max(free_at_);
      if (statement.kind == kStreamSync) trace_.syncs.push_back({schema::SyncType::kStream, queue, id});
    }
    Spend(Times(kCall, statement.jitter));
    now_ = std::max(now_, awaited + Times(kWakeUp, statement.jitter));
    trace_.calls.Add({{start, now_}, trace_.names.Intern(kNames[statement.kind]), thread_, id});
    if (statement.kind == kBlockingCopy && program_.prefetcher) Prefetch(start);
  }

  const Program& program_;
  const std::map<std::string, double>& factors_;
  Trace trace_;
  ThreadId main_ = trace_.ThreadOf(1);
  ThreadId thread_;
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
  return Machine(program, factors).Run();
}

}  // namespace tracegraph::test
