#include "inject/cupti/tracer.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <variant>

#include "inject/capture/clock.h"
#include "inject/capture/guard.h"
#include "inject/capture/message.h"
#include "inject/cupti/buffer_pool.h"
#include "inject/cupti/callers.h"
#include "inject/cupti/collector.h"
#include "inject/cupti/graph_notes.h"
#include "inject/cupti/library.h"
#include "inject/cupti/markers.h"
#include "schema/text.h"

namespace tracegraph::inject::cupti {
namespace {

using namespace std::chrono_literals;
using schema::CaptureGap;
using schema::Loss;

struct Kind {
  CUpti_ActivityKind id;
  const char* name;
};

// CUPTI emits these records when a device, context or stream is created, so they are enabled from the start.
constexpr auto kHardwareKinds = std::to_array<Kind>({
    {CUPTI_ACTIVITY_KIND_DEVICE, "devices"},
    {CUPTI_ACTIVITY_KIND_CONTEXT, "contexts"},
    {CUPTI_ACTIVITY_KIND_STREAM, "streams"},
});

// Calls are enabled first, so that no GPU work lacks its launch. Kernels come last, since switching them off can
// deadlock before CUDA 13.0 Update 1. The KERNEL kind would serialise the GPU, and GRAPH_TRACE would hide a graph's
// nodes.
constexpr auto kActivityKinds = std::to_array<Kind>({
    {CUPTI_ACTIVITY_KIND_RUNTIME, "runtime calls"},
    {CUPTI_ACTIVITY_KIND_DRIVER, "driver calls"},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, "overhead"},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "synchronisations"},
    {CUPTI_ACTIVITY_KIND_CUDA_EVENT, "event records"},
    {CUPTI_ACTIVITY_KIND_MEMORY2, "allocations"},
    {CUPTI_ACTIVITY_KIND_MEMORY_POOL, "memory pools"},
    {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, "peer-to-peer copies"},
    {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
});

// Frameworks make these calls around every launch. They do no GPU work, and recording them costs more than the calls
// themselves.
constexpr std::array kQuietRuntimeCalls = {
    CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020, CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_ptsz_v10000};
constexpr std::array kQuietDriverCalls = {
    CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent,          CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuKernelGetName,          CUPTI_DRIVER_TRACE_CBID_cuStreamIsCapturing,
    CUPTI_DRIVER_TRACE_CBID_cuStreamIsCapturing_ptsz, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState};

constexpr Callback kDeviceReset{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020};
constexpr Callback kFatalError{CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR};

class Tracer final : public DeviceTracer {
 public:
  Tracer(Session& session, Library library)
      : session_(session),
        library_(std::move(library)),
        pool_(session.budget()),
        collector_(library_, session.budget()),
        markers_(session),
        graph_notes_(library_, session.budget()) {}

  std::optional<Problem> Connect();

  const TracerInfo& info() const override { return info_; }
  void Resume() override;
  void Arm() override;
  void Drain(Interval capture, const std::function<bool()>& gives_up) override;
  DeviceRecords Take() override;
  void Stop() override;
  std::optional<uint32_t> StreamId(void* stream_handle) override;

 private:
  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  static void CUPTIAPI OnBufferRequested(uint8_t** buffer, size_t* size, size_t* most_records);
  static void CUPTIAPI OnBufferCompleted(CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t valid_size);

  std::optional<Problem> Subscribe();
  std::optional<int64_t> ReadVendorClock() const;
  bool ClockAgrees() const;
  void FollowClock();
  // Between captures. Callbacks may mark the steps, and a job that is captured often should not depend on winning
  // CUPTI's one subscriber slot each time.
  bool StaysSubscribed() const { return !markers_.callbacks().empty() || session_.options().stays_on(); }
  bool TimesEvents() const;
  bool LeavesOff(const Kind& kind) const;
  void Handle(Callback callback, const void* data);
  void ReadBuffer(std::span<uint8_t> buffer);
  void CountDropped();
  void SwitchSurvey(bool on);
  void SwitchCallers(bool on);
  void SwitchGraphNotes(bool on) const;
  void Enable(const Kind& kind);
  CUptiResult Switch(Callback callback, bool on) const;

  static inline std::atomic<Tracer*> instance{nullptr};  // The buffer callbacks have no user data.

  Session& session_;
  Library library_;
  TracerInfo info_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool clock_known_ = false;
  BufferPool pool_;
  Collector collector_;
  Markers markers_;
  GraphNotes graph_notes_;
  std::atomic<bool> detached_{false};  // CUPTI has finalised itself, or we have; it must not be called again.
  std::atomic<bool> counts_launches_{false};
  std::atomic<bool> notes_callers_{false};
  std::atomic<bool> drained_{false};
  std::atomic<bool> stopped_{false};
  std::atomic<bool> finalize_due_{false};
};

std::optional<Problem> Tracer::Subscribe() {
  // Even activity tracing needs the one subscriber slot: whoever holds it would take our buffers.
  const CUptiResult subscribed = library_.subscribe(&subscriber_, &OnCallback, this);
  if (subscribed == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return Problem{CaptureGap::kCuptiBusy, "another profiler or debugger is using CUPTI in this process"};
  }
  if (subscribed != CUPTI_SUCCESS) {
    return Problem{CaptureGap::kCuptiFailed, schema::Printable(library_.path) +
                                                 " did not start: " + library_.Describe(subscribed) +
                                                 "; the driver may be missing or too old"};
  }
  return std::nullopt;
}

std::optional<int64_t> Tracer::ReadVendorClock() const {
  uint64_t now = 0;
  if (library_.get_timestamp(&now) != CUPTI_SUCCESS || now == 0) return std::nullopt;
  return static_cast<int64_t>(now);
}

// True if CUPTI gives no timestamp: the records' own times then have to show whether the clocks agree.
bool Tracer::ClockAgrees() const {
  return !ReadVendorClock() || Clock::Follows([this] { return ReadVendorClock().value_or(0); });
}

// CUPTI may not have settled on its clock while the driver starts, and another user of it can replace the clock.
void Tracer::FollowClock() {
  if (!ReadVendorClock() || (clock_known_ && ClockAgrees())) return;
  if (!Clock::Follow([this] { return ReadVendorClock().value_or(0); })) {
    collector_.AddProblem(
        {CaptureGap::kCuptiError, "CUPTI's clock is none of the system's, so launches may drift out of their ranges"});
  } else if (clock_known_) {
    collector_.AddProblem({CaptureGap::kCuptiClock,
                           "CUPTI changed its clock after CUDA had started; the new one was followed from before the "
                           "capture on"});
  }
  clock_known_ = true;
}

// CUPTI 12.8 and 12.9 take a device timestamp for each event record, which 13.0 does only on request. Nsight Systems
// warns that this can make streams wait for each other.
bool Tracer::TimesEvents() const { return library_.version >= kVersion12_8 && library_.version < kVersion13_0; }

// Whether to leave a kind disabled. In a multi-rank job, timed event records would spoil the overlap of communication
// with compute. Before CUPTI 12.9, enabling CUDA_EVENT or SYNCHRONIZATION also enables the other.
bool Tracer::LeavesOff(const Kind& kind) const {
  if (!TimesEvents() || session_.placement().world_size.value_or(1) == 1) return false;
  return kind.id == CUPTI_ACTIVITY_KIND_CUDA_EVENT ||
         (kind.id == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION && library_.version < kVersion12_9);
}

std::optional<Problem> Tracer::Connect() {
  if (std::optional<Problem> problem = Subscribe()) return problem;
  if (std::optional<Problem> problem = library_.CheckVersion(/*must_know=*/true)) {
    library_.unsubscribe(subscriber_);
    return problem;
  }
  instance = this;
  FollowClock();
  info_ = {.library_path = library_.path,
           .library_version = library_.version,
           .system_thread_ids = library_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) == CUPTI_SUCCESS};
  const CUptiResult registered =
      session_.records() ? library_.register_callbacks(&OnBufferRequested, &OnBufferCompleted) : CUPTI_SUCCESS;
  if (registered != CUPTI_SUCCESS) {
    library_.unsubscribe(subscriber_);
    return Problem{CaptureGap::kCuptiFailed, "CUPTI refused our buffers: " + library_.Describe(registered)};
  }

  for (const Callback callback : markers_.callbacks()) {
    if (const CUptiResult result = Switch(callback, true); result != CUPTI_SUCCESS) {
      session_.AddProblem({CaptureGap::kCuptiError, "CUPTI refused a callback: " + library_.Describe(result)});
      break;
    }
  }
  if (!session_.records()) return std::nullopt;
  SwitchSurvey(session_.MaySurvey());
  if (library_.version >= kVersion12_2) Switch(kFatalError, true);
  SwitchGraphNotes(true);
  for (const Kind& kind : kHardwareKinds) Enable(kind);
  return std::nullopt;
}

void Tracer::Resume() {
  if (detached_ || !stopped_.exchange(false)) return;
  pool_.Open();
  collector_.Reopen();
  drained_ = false;
  if (std::optional<Problem> problem = StaysSubscribed() ? std::nullopt : Subscribe()) {
    collector_.AddProblem(*std::move(problem));
    detached_ = true;
    return;
  }
  library_.register_callbacks(&OnBufferRequested, &OnBufferCompleted);
  if (library_.version >= kVersion12_2) Switch(kFatalError, true);
  SwitchGraphNotes(true);
  for (const Kind& kind : kHardwareKinds) Enable(kind);
}

void Tracer::Arm() {
  Resume();
  if (detached_) return;
  pool_.Open();
  FollowClock();
  for (const Kind& kind : kActivityKinds) {
    if (!LeavesOff(kind)) Enable(kind);
  }
  // Set the filters after enabling the kinds, since enabling a kind resets its filter.
  if (library_.enable_runtime_api != nullptr && library_.enable_driver_api != nullptr) {
    for (const auto id : kQuietRuntimeCalls) library_.enable_runtime_api(id, 0);
    for (const auto id : kQuietDriverCalls) library_.enable_driver_api(id, 0);
  }
  Switch(kDeviceReset, true);
  SwitchCallers(session_.notes_callers());
}

// A plain flush returns only buffers whose records are all complete. A forced flush returns running kernels with no end
// time, and never reports them again. So flush plainly until every buffer lent during the capture is back and no launch
// lacks its work, and force only then or at the deadline.
void Tracer::Drain(Interval capture, const std::function<bool()>& gives_up) {
  std::optional<size_t> work_before;
  bool complete = false;
  for (auto pause = 1ms; !detached_; pause = std::min(2 * pause, 50ms)) {
    library_.flush_all(0);
    if (pool_.OutSince(capture.end) == 0) {
      // A graph's nodes share one launch and may trickle in, so the count must also have stopped rising.
      const Progress progress = collector_.Measure(capture);
      complete = progress.launches_waiting == 0 && std::exchange(work_before, progress.work_in) == progress.work_in;
    }
    if (complete || gives_up()) break;
    std::this_thread::sleep_for(pause);
  }
  if (!detached_) {
    library_.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CountDropped();
    if (!ClockAgrees()) {
      collector_.AddProblem({CaptureGap::kCuptiClock,
                             "CUPTI changed its clock during the capture, so the times of its records are wrong"});
    }
  }
  drained_ = true;
  // torch.profiler registers its own buffer callbacks whoever the subscriber is, and then gets our buffers.
  session_.budget().CountLoss(Loss::kUnreturnedBuffers, static_cast<int64_t>(pool_.OutSince(capture.end)));
  // A busy program's later work can keep a buffer in CUPTI until the deadline. That alone loses nothing.
  const Progress progress = collector_.Measure(capture);
  if (!complete && progress.launches_waiting > 0) {
    collector_.AddProblem(
        {CaptureGap::kDeviceWaitTimeout, "the work of " + std::to_string(progress.launches_waiting) +
                                             " launches had not finished when the wait for it ended"});
  }
  if (progress.empty_graphs > 0) {
    collector_.AddProblem({CaptureGap::kEmptyGraphs,
                           std::to_string(progress.empty_graphs) +
                               " of the graph launches left no kernel, memcpy or memset, and count as no GPU work"});
  }
}

DeviceRecords Tracer::Take() {
  DeviceRecords records = collector_.Take();
  graph_notes_.AddTo(records);
  const auto records_event = [](const CallRecord& call) { return call.name->role == schema::ApiRole::kEventRecord; };
  if (TimesEvents() && std::ranges::any_of(records.calls, records_event)) {
    records.problems.push_back(
        {CaptureGap::kEventTracing,
         std::string("tracing events with CUPTI 12.8 or 12.9 can make streams wait for each other, so ") +
             (LeavesOff({CUPTI_ACTIVITY_KIND_CUDA_EVENT, ""}) ? "it was left off, and waits for events are inferred"
                                                              : "streams may overlap less than they usually do")});
  }
  return records;
}

void Tracer::Stop() {
  if (detached_) return;
  SwitchSurvey(false);
  SwitchCallers(false);
  SwitchGraphNotes(session_.options().stays_on());  // A graph that is captured now may be replayed in a later snap.
  Switch(kDeviceReset, false);
  for (const Kind& kind : kHardwareKinds) library_.disable(kind.id);
  for (const Kind& kind : kActivityKinds) library_.disable(kind.id);
  pool_.Close();
  library_.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (session_.options().finalize && library_.finalize != nullptr) {
    // cuptiFinalize is safe only from the exit callback of a CUDA call.
    finalize_due_ = true;
    library_.enable_domain(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API);
  } else {
    if (!StaysSubscribed()) library_.unsubscribe(subscriber_);
    stopped_ = true;
  }
}

std::optional<uint32_t> Tracer::StreamId(void* stream_handle) {
  uint32_t id = 0;
  if (detached_ || library_.get_stream_id == nullptr ||
      library_.get_stream_id(nullptr, static_cast<CUstream>(stream_handle), 0, &id) != CUPTI_SUCCESS) {
    return std::nullopt;
  }
  return id;
}

void Tracer::OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Guarded([&] {
    if (Session::Current() != nullptr && data != nullptr) static_cast<Tracer*>(self)->Handle({domain, id}, data);
  });
}

void Tracer::OnBufferRequested(uint8_t** buffer, size_t* size, size_t* most_records) {
  const std::span<uint8_t> memory = Guarded([] { return instance.load()->pool_.Lend(); });
  *buffer = memory.data();
  *size = memory.size();
  *most_records = 0;
}

void Tracer::OnBufferCompleted(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                               size_t valid_size) {
  if (buffer == nullptr) return;
  Guarded([&] { instance.load()->ReadBuffer({buffer, valid_size}); });
  Guarded([&] { instance.load()->pool_.TakeBack(buffer); });
}

void Tracer::Handle(Callback callback, const void* data) {
  if (callback == kFatalError) {
    detached_ = true;
    const auto& notice = static_cast<const CUpti_StateData*>(data)->notification;
    const std::string text = "CUPTI stopped after a fatal error: " +
                             schema::Printable(notice.message != nullptr ? notice.message : "no reason given");
    Tell(text);
    session_.AddProblem({CaptureGap::kCuptiError, text});
    return;
  }
  if (callback.domain == CUPTI_CB_DOMAIN_RESOURCE)
    graph_notes_.OnNode(callback, *static_cast<const CUpti_ResourceData*>(data));
  if (callback.domain != CUPTI_CB_DOMAIN_DRIVER_API && callback.domain != CUPTI_CB_DOMAIN_RUNTIME_API) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_EXIT && finalize_due_ && finalize_due_.exchange(false)) {
    detached_ = true;
    library_.finalize();
  } else if (callback == kDeviceReset) {
    if (call.callbackSite == CUPTI_API_ENTER) library_.flush_all(0);
  } else if (counts_launches_) {
    if (!markers_.OnSurveyCall(callback, call)) SwitchSurvey(false);
  } else {
    markers_.OnCall(callback, call);
    if (session_.notes_callers()) NoteCallerOf(session_, callback, call);
    if (session_.phase() == Phase::kRecording) SwitchCallers(false);
  }
}

void Tracer::ReadBuffer(std::span<uint8_t> buffer) {
  using enum Collector::Keep;
  const BufferPool::Origin origin = pool_.OriginOf(buffer.data());
  Collector::Keep keep = kAll;
  if (drained_) {
    keep = kNothing;
  } else if (session_.phase() < Phase::kRecording) {
    keep = kLasting;
  } else if (origin == BufferPool::Origin::kScratch) {
    keep = kCountOnly;
  } else if (origin == BufferPool::Origin::kForeign) {
    session_.budget().CountLoss(Loss::kForeignBuffers);
  }
  collector_.Read(buffer, keep);
  CountDropped();
}

// Reading CUPTI's count of dropped records resets it, so it is read after every buffer, and only drops during the
// capture are kept.
void Tracer::CountDropped() {
  size_t dropped = 0;
  library_.get_dropped_records(nullptr, 0, &dropped);
  if (!drained_ && session_.phase() >= Phase::kRecording) {
    session_.budget().CountLoss(Loss::kCuptiRecords, static_cast<int64_t>(dropped));
  }
}

void Tracer::SwitchSurvey(bool on) {
  if (counts_launches_.exchange(on) == on) return;
  for (const Callback callback : Markers::survey_callbacks()) Switch(callback, on);
}

void Tracer::SwitchCallers(bool on) {
  if (notes_callers_.exchange(on) == on) return;
  for (const Callback callback : CallerCallbacks()) {
    if (std::ranges::count(markers_.callbacks(), callback) == 0) Switch(callback, on);
  }
}

void Tracer::SwitchGraphNotes(bool on) const {
  if (library_.get_graph_node_id == nullptr) return;
  for (const Callback callback : GraphNotes::kCallbacks) Switch(callback, on);
}

void Tracer::Enable(const Kind& kind) {
  const CUptiResult result = library_.enable(kind.id);
  if (result == CUPTI_SUCCESS) return;
  collector_.AddProblem(
      {CaptureGap::kCuptiError, std::string("CUPTI would not record ") + kind.name + ": " + library_.Describe(result)});
}

CUptiResult Tracer::Switch(Callback callback, bool on) const {
  return library_.enable_callback(on ? 1 : 0, subscriber_, callback.domain, callback.id);
}

// Tries each copy of CUPTI in turn, skipping one that is too old, or too new for the driver. If none works, reports the
// first failure.
std::variant<Tracer*, Problem> MakeTracer(Session& session) {
  const std::string& wanted = session.options().cupti;
  std::optional<Problem> refusal;
  std::set<std::string> tried;
  for (const std::string& candidate : Candidates(wanted)) {
    std::variant<Library, Problem> opened = OpenLibrary(candidate);
    std::optional<Problem> problem;
    if (auto* library = std::get_if<Library>(&opened)) {
      if (!tried.insert(library->path).second) continue;
      auto tracer = std::make_unique<Tracer>(session, std::move(*library));
      problem = tracer->Connect();
      if (!problem) return tracer.release();
      if (problem->code == CaptureGap::kCuptiBusy) return *problem;
    } else {
      problem = std::get<Problem>(opened);
    }
    if (!refusal && (problem->code != CaptureGap::kCuptiNotFound || !wanted.empty())) refusal = problem;
  }
  return refusal.value_or(Problem{CaptureGap::kCuptiNotFound, "no libcupti.so.12 or libcupti.so.13 was found"});
}

}  // namespace

void AttachTracer(Session& session) {
  // A rank that is not captured needs CUPTI only to count steps that CUDA calls mark.
  if (!session.records() && (!session.options().stop_after || Markers(session).callbacks().empty())) return;
  const std::variant<Tracer*, Problem> made = MakeTracer(session);
  if (const auto* problem = std::get_if<Problem>(&made)) {
    Tell(problem->text + "; the dump will have NVTX ranges only");
    session.AddProblem(*problem);
    session.Attach(nullptr);
  } else {
    session.Attach(std::get<Tracer*>(made));
  }
}

}  // namespace tracegraph::inject::cupti
