#include "tests/standin/runtime/gpu.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>
#include <utility>

#include "tests/standin/driver.h"

namespace standin {
namespace {

using std::to_string;

constexpr int64_t kLaunchLatencyNs = 4000;
constexpr int64_t kGapBetweenKernelsNs = 1000;
constexpr int64_t kFirstDefaultStream = 7;
constexpr int64_t kGraphStreamOffset = 10'000;  // A graph's branches run on streams of its own.
constexpr uintptr_t kFirstAddress = uintptr_t{1} << 44U;

std::string NodeOf(const Graph& graph, size_t step) { return std::to_string((uint64_t{graph.id} << 32U) + step); }

void StartDriver() {
  static std::once_flag once;
  std::call_once(once, [] {
    OpenCupti();
    Inject();
    for (int device = 0; device < Gpu::devices(); ++device)
      Submit("device\tname=Stand-in GPU\tdevice=" + to_string(device));
  });
}

std::string ContextOf(int device) { return "\tdevice=" + to_string(device) + "\tcontext=" + to_string(device + 1); }

}  // namespace

int64_t Now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

int64_t Setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoll(text) : otherwise;
}

ApiCall::ApiCall(const char* name) {
  StartDriver();
  Submit(std::string("enter\tname=") + name);
}

ApiCall::~ApiCall() { Submit("leave\tresult=" + to_string(result_)); }

cudaError_t ApiCall::Returns(cudaError_t result) {
  if (result != cudaSuccess && result != cudaErrorNotReady) LastError() = result;
  return result_ = result;
}

cudaError_t& LastError() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

int& CurrentDevice() {
  thread_local int device = 0;
  return device;
}

Gpu& Gpu::Get() {
  static auto* const kGpu = new Gpu;
  return *kGpu;
}

bool Gpu::HasContext(int device) {
  const std::scoped_lock lock(mutex_);
  return contexts_.contains(device);
}

void Gpu::MakeContext(int device) {
  const std::scoped_lock lock(mutex_);
  if (!contexts_.insert(device).second) return;
  streams_[kFirstDefaultStream + device].device = device;
  Submit("context" + PlaceOf(kFirstDefaultStream + device));
}

void* Gpu::Allocate(size_t bytes, cudaMemoryType type) {
  const std::scoped_lock lock(mutex_);
  MakeContext(CurrentDevice());
  // PyTorch uploads lists of addresses, and a kernel's output holds whatever was there before. At a random address
  // that would now and then be a NaN, so each block asks for the lowest free multiple of 4 GiB.
  uintptr_t wanted = kFirstAddress;
  for (const auto& [start, block] : memory_) {
    if (std::bit_cast<uintptr_t>(start) >= wanted + std::max<size_t>(bytes, 1)) break;
    wanted = std::max(wanted, ((std::bit_cast<uintptr_t>(start) + block.bytes) | UINT32_MAX) + 1);
  }
  void* address = mmap(std::bit_cast<void*>(wanted), std::max<size_t>(bytes, 1), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  memory_[static_cast<char*>(address)] = {bytes, type, CurrentDevice()};
  Submit("alloc\taddress=" + to_string(std::bit_cast<int64_t>(address)) + "\tbytes=" + to_string(bytes) +
         (type == cudaMemoryTypeHost ? "\tmemory=2" : "") + ContextOf(CurrentDevice()));
  return address;
}

void Gpu::Free(void* address) {
  const std::scoped_lock lock(mutex_);
  const auto block = memory_.extract(static_cast<char*>(address));
  if (block.empty()) return;
  munmap(address, block.mapped().bytes);
  Submit("free\taddress=" + to_string(std::bit_cast<int64_t>(address)) + "\tbytes=" + to_string(block.mapped().bytes) +
         (block.mapped().type == cudaMemoryTypeHost ? "\tmemory=2" : "") + ContextOf(block.mapped().device));
}

cudaPointerAttributes Gpu::Describe(const void* address) {
  const std::scoped_lock lock(mutex_);
  const auto* byte = static_cast<const char*>(address);
  const auto after = memory_.upper_bound(byte);
  if (after == memory_.begin()) return {};
  const auto& [start, block] = *std::prev(after);
  return byte < start + block.bytes ? cudaPointerAttributes{block.type, block.device} : cudaPointerAttributes{};
}

cudaStream_t Gpu::NewStream() {
  const std::scoped_lock lock(mutex_);
  MakeContext(CurrentDevice());
  streams_[++last_handle_].device = CurrentDevice();
  Submit("stream" + PlaceOf(last_handle_));
  return std::bit_cast<cudaStream_t>(last_handle_);
}

cudaEvent_t Gpu::NewEvent() {
  const std::scoped_lock lock(mutex_);
  return std::bit_cast<cudaEvent_t>(++last_handle_);
}

void Gpu::Queue(cudaStream_t stream, const Work& work) {
  const std::scoped_lock lock(mutex_);
  const int64_t id = IdOf(stream);
  if (!capturing_.contains(id)) return Run(id, work, "");
  Submit("graph_node\tnode=" + NodeOf(capture_, capture_.steps.size()));
  capture_.steps.push_back({id, work});
}

void Gpu::Record(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  const int64_t id = IdOf(stream);
  events_[event] = {std::max(Now(), streams_[id].idle_at), ++records_, capturing_.contains(id)};
  capturing_.contains(id) ? capture_.steps.push_back({.stream = id, .recorded = event})
                          : Submit("event" + NameOf(event) + PlaceOf(id));
}

void Gpu::WaitOnStream(cudaStream_t stream, cudaEvent_t event) {
  const std::scoped_lock lock(mutex_);
  const int64_t id = IdOf(stream);
  if (events_[event].captured) {  // This is how a second stream joins a capture.
    capturing_.insert(id);
    capture_.steps.push_back({.stream = id, .awaited = event});
    return;
  }
  streams_[id].idle_at = std::max(streams_[id].idle_at, events_[event].time);
  Submit("sync\ttype=2" + NameOf(event) + PlaceOf(id));
}

int64_t Gpu::TimeOf(cudaEvent_t event) {
  const std::scoped_lock lock(mutex_);
  return events_[event].time;
}

cudaError_t Gpu::AwaitStream(cudaStream_t stream, bool blocks) {
  std::unique_lock lock(mutex_);
  const int64_t id = IdOf(stream);
  return Await(lock, capturing_.contains(id), streams_[id].idle_at, blocks, "sync\ttype=3" + PlaceOf(id));
}

cudaError_t Gpu::AwaitEvent(cudaEvent_t event, bool blocks) {
  std::unique_lock lock(mutex_);
  return Await(lock, events_[event].captured, events_[event].time, blocks, "sync\ttype=1" + NameOf(event));
}

cudaError_t Gpu::AwaitDevice() {
  std::unique_lock lock(mutex_);
  MakeContext(CurrentDevice());
  int64_t time = 0;
  for (const auto& [id, stream] : streams_)
    time = std::max(time, stream.device == CurrentDevice() ? stream.idle_at : 0);
  return Await(lock, !capturing_.empty(), time, /*blocks=*/true, "sync\ttype=4" + ContextOf(CurrentDevice()));
}

void Gpu::BeginCapture(cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  capture_ = {.id = ++graphs_, .origin = IdOf(stream)};
  capturing_ = {capture_.origin};
  spoilt_ = false;
}

cudaStreamCaptureStatus Gpu::CaptureStatus(cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  if (!capturing_.contains(IdOf(stream))) return cudaStreamCaptureStatusNone;
  return spoilt_ ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

Graph* Gpu::EndCapture() {
  const std::scoped_lock lock(mutex_);
  capturing_.clear();
  for (auto& [handle, event] : events_) event.captured = false;
  return spoilt_ ? nullptr : new Graph(std::move(capture_));
}

void Gpu::Launch(const Graph& graph, cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  const int64_t origin = IdOf(stream);
  std::map<cudaEvent_t, int64_t> times;
  int64_t end = streams_[origin].idle_at;
  for (const Graph::Step& step : graph.steps) {
    const int64_t id = step.stream == graph.origin ? origin : step.stream + kGraphStreamOffset;
    Stream& branch = streams_[id];
    branch.device = streams_[origin].device;
    if (step.work)
      Run(id, *step.work,
          "\tgraph=" + to_string(graph.id) +
              "\tnode=" + NodeOf(graph, static_cast<size_t>(&step - graph.steps.data())));
    if (step.recorded != nullptr) times[step.recorded] = branch.idle_at;
    if (step.awaited != nullptr) branch.idle_at = std::max(branch.idle_at, times[step.awaited]);
    end = std::max(end, branch.idle_at);
  }
  streams_[origin].idle_at = end;
}

// Handles 0 to 2 name the default stream of the current device, whose use makes a context there.
int64_t Gpu::IdOf(cudaStream_t stream) {
  if (const auto handle = std::bit_cast<int64_t>(stream); handle > 2) return handle;
  MakeContext(CurrentDevice());
  return kFirstDefaultStream + CurrentDevice();
}

std::string Gpu::PlaceOf(int64_t stream) {
  return "\tstream=" + to_string(stream) + ContextOf(streams_[stream].device);
}

std::string Gpu::NameOf(cudaEvent_t event) {
  return "\tevent=" + to_string(std::bit_cast<int64_t>(event)) + "\tevent_sync=" + to_string(events_[event].record);
}

void Gpu::Run(int64_t stream, const Work& work, const std::string& more) {
  int64_t& idle_at = streams_[stream].idle_at;
  const int64_t start = std::max(Now() + kLaunchLatencyNs, idle_at + kGapBetweenKernelsNs);
  idle_at = (work.meet ? work.meet(start) : start) + work.duration;
  Submit(work.record + more + PlaceOf(stream) + "\traw_start=" + to_string(start) + "\traw_end=" + to_string(idle_at) +
         "\tfor=" + to_string(idle_at - Now()));
}

cudaError_t Gpu::Await(std::unique_lock<std::recursive_mutex>& lock, bool captured, int64_t time, bool blocks,
                       const std::string& record) {
  spoilt_ |= captured;
  if (captured) return cudaErrorStreamCaptureUnsupported;
  lock.unlock();
  // A sleep overshoots by tens of microseconds, which a real wait does not.
  constexpr int64_t kSpinNs = 200'000;
  if (blocks) std::this_thread::sleep_for(std::chrono::nanoseconds(time - Now() - kSpinNs));
  while (blocks && Now() < time) std::this_thread::yield();
  Submit(record);
  return Now() >= time ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t LaunchKernel(const char* call, const std::string& name, cudaStream_t stream, Work work) {
  const ApiCall reported(call);
  Submit("driver_launch\tsymbol=" + name);
  work.record = "kernel\tname=" + name;
  Gpu::Get().Queue(stream, work);
  return cudaSuccess;
}

}  // namespace standin
