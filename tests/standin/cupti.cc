// A stand-in libcupti, driven by the lines that the player passes to `standin_submit`. It emits only the kinds that
// are enabled when the work is launched, holds one lock across all its calls and callbacks, and leaves record walking,
// names and versions to NVIDIA's real library at REAL_CUPTI. Its calls are logged to the file STANDIN_LOG.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <bit>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "tests/standin/buffers.h"
#include "tests/standin/records.h"

namespace standin {
namespace {

template <typename Function>
Function* Real(const char* name) {
  static void* const kLibrary = dlopen(REAL_CUPTI, RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<Function*>(dlsym(kLibrary, name));
}
#define REAL(name) Real<decltype(name)>(#name)

struct State {
  std::recursive_mutex mutex;
  pid_t pid = getpid();
  std::map<std::string, int64_t> settings;  // Faults that a test has asked for.
  std::set<CUpti_ActivityKind> kinds;
  std::set<std::pair<int, uint32_t>> callbacks;  // Domain and id; id 0 is the whole domain.
  std::set<std::pair<bool, uint32_t>> quiet_calls;
  CUpti_CallbackFunc subscriber = nullptr;
  void* user_data = nullptr;
  bool system_thread_ids = false;
  uint32_t last_correlation = 0;
  Buffers buffers;
};

State& Cupti() {
  static auto* const kState = new State;
  return *kState;
}

// Logs the call and takes the lock. A forked child has no CUPTI thread, so its call would hang: here it aborts.
std::unique_lock<std::recursive_mutex> Enter(const char* call, int64_t argument = 0) {
  if (getpid() != Cupti().pid) std::abort();
  static std::FILE* const kLog =
      std::getenv("STANDIN_LOG") != nullptr ? std::fopen(std::getenv("STANDIN_LOG"), "ae") : nullptr;
  std::unique_lock lock(Cupti().mutex);
  if (kLog != nullptr && call != nullptr) {
    std::fprintf(kLog, "%s %lld %s\n", call, static_cast<long long>(argument), gettid() == getpid() ? "main" : "other");
    std::fflush(kLog);
  }
  return lock;
}

int64_t Setting(const std::string& name) { return Cupti().settings[name]; }

void HangIf(bool asked, std::unique_lock<std::recursive_mutex>& lock) {
  if (!asked) return;
  lock.unlock();
  for (;;) pause();
}

uint64_t Now() {
  timespec now{};
  clock_gettime(Setting("raw_clock") != 0 ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &now);
  return (static_cast<uint64_t>(now.tv_sec) * 1'000'000'000) +
         static_cast<uint64_t>(now.tv_nsec + Setting("clock_offset"));
}

uint32_t ThreadId() {
  return Cupti().system_thread_ids ? static_cast<uint32_t>(gettid()) : static_cast<uint32_t>(pthread_self());
}

void Emit(Record record) {
  if (Cupti().buffers.request != nullptr) Cupti().buffers.Add(std::move(record), static_cast<uint32_t>(gettid()));
}

void ReturnFullBuffers() {
  for (;;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const auto lock = Enter(nullptr);
    Cupti().buffers.Return(Buffers::Flush::kFullOnly, Now());
  }
}

// A recording may hold calls that are newer than this CUPTI; they get an id that it cannot name.
uint32_t IdOfCall(bool driver, const std::string& name) {
  static auto* const kIds = [] {
    auto* ids = new std::map<std::string, uint32_t>;
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
      for (uint32_t id = 1; id < 1000; ++id) {
        const char* text = nullptr;
        if (REAL(cuptiGetCallbackName)(domain, id, &text) == CUPTI_SUCCESS) ids->emplace(text, id);
      }
    }
    return ids;
  }();
  const auto found = kIds->find(name);
  return found != kIds->end() ? found->second : (driver ? 1500 : 1501);
}

void CallBack(bool driver, uint32_t id, CUpti_ApiCallbackSite site, uint32_t correlation, const std::string& symbol) {
  const CUpti_CallbackDomain domain = driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  if (!Cupti().callbacks.contains({domain, id}) && !Cupti().callbacks.contains({domain, 0})) return;
  CUpti_CallbackData data{};
  data.callbackSite = site;
  data.correlationId = correlation;
  data.symbolName = symbol.empty() ? nullptr : symbol.c_str();
  Cupti().subscriber(Cupti().user_data, domain, id, &data);
}

struct OpenCall : CallInProgress {
  bool recorded = false;
};
thread_local std::vector<OpenCall> open_calls;

void BeginCall(const Line& line) {
  State& cupti = Cupti();
  const std::string name = line.Text("name");
  OpenCall call;
  call.driver = !name.starts_with("cuda");
  call.id = IdOfCall(call.driver, name);
  call.correlation = line.Id("correlation", ++cupti.last_correlation);
  call.start = Now();
  call.recorded = cupti.kinds.contains(call.driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME) &&
                  !cupti.quiet_calls.contains({call.driver, call.id});
  open_calls.push_back(call);
  CallBack(call.driver, call.id, CUPTI_API_ENTER, call.correlation, line.Text("symbol"));
}

void Submit(const Line& line) {
  auto lock = Enter(nullptr);
  State& cupti = Cupti();
  const std::string& verb = line.verb();
  const uint32_t correlation = open_calls.empty() ? 0 : open_calls.back().correlation;
  if (verb == "set") {
    cupti.settings[line.Text("name")] = line.Number("value");
  } else if (verb == "enter") {
    BeginCall(line);
  } else if (verb == "leave") {
    const OpenCall call = open_calls.back();
    open_calls.pop_back();
    if (call.recorded) Emit(MakeCallRecord(call, ThreadId(), Now(), line.Id("result")));
    CallBack(call.driver, call.id, CUPTI_API_EXIT, call.correlation, "");
  } else if (verb == "driver_launch") {  // The driver call beneath a runtime launch: a callback, and no record.
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
      CallBack(true, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, site, correlation, line.Text("symbol"));
    }
  } else if (verb == "graph_node") {  // Made by a capture or, with an original, cloned. Its id is its handle.
    const uint32_t id =
        line.Number("original") != 0 ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    CUpti_GraphData graph{};
    graph.node = std::bit_cast<CUgraphNode>(line.Number("node"));
    graph.originalNode = std::bit_cast<CUgraphNode>(line.Number("original"));
    CUpti_ResourceData data{};
    data.resourceDescriptor = &graph;
    if (cupti.callbacks.contains({CUPTI_CB_DOMAIN_RESOURCE, id}))
      cupti.subscriber(cupti.user_data, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
  } else if (verb == "close_buffers") {
    cupti.buffers.CloseAll();
  } else if (verb == "return_buffers") {
    cupti.buffers.Return(Buffers::Flush::kFullOnly, Now());
  } else if (verb == "count_buffers") {
    Enter("buffers_out", static_cast<int64_t>(cupti.buffers.out()));
  } else if (verb == "steal_buffers") {  // As torch.profiler does.
    cupti.buffers.complete = [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {};
#if CUPTI_API_VERSION >= 20
  } else if (verb == "fatal_error" && cupti.callbacks.contains({CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR})) {
    CUpti_StateData data{};
    data.notification.message = "out of device memory";
    cupti.subscriber(cupti.user_data, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    cupti.kinds.clear();
#endif
  } else if (verb != "overhead" || cupti.kinds.contains(CUPTI_ACTIVITY_KIND_OVERHEAD)) {
    std::optional<Record> record = MakeRecord(line, correlation, ThreadId(), Now());
    if (!record) std::abort();
    if (cupti.kinds.contains(record->kind)) Emit(std::move(*record));
  }
}

CUptiResult Switch(const char* call, uint32_t on, CUpti_CallbackDomain domain, uint32_t id) {
  const auto lock = Enter(call, (domain * 10000) + id);
  if (on != 0) Cupti().callbacks.insert({domain, id});
  if (on == 0) Cupti().callbacks.erase({domain, id});
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace standin

using namespace standin;

extern "C" {

void standin_submit(const char* line) { Submit(Line(line)); }

void standin_callbacks(CUpti_BuffersCallbackRequestFunc* request, CUpti_BuffersCallbackCompleteFunc* complete) {
  *request = Cupti().buffers.request;
  *complete = Cupti().buffers.complete;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  const auto lock = Enter(nullptr);
  if (Setting("version_needs_subscriber") != 0 && Cupti().subscriber == nullptr) return CUPTI_ERROR_UNKNOWN;
  if (Setting("version") == 0) return REAL(cuptiGetVersion)(version);
  *version = static_cast<uint32_t>(Setting("version"));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  const auto lock = Enter(nullptr);
  return REAL(cuptiGetCallbackName)(domain, cbid, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  static auto* const kNext = REAL(cuptiActivityGetNextRecord);
  // The checks would cost a benchmark more than what it measures.
  static const bool kUnchecked = std::getenv("STANDIN_UNCHECKED") != nullptr;
  const auto lock = kUnchecked ? std::unique_lock<std::recursive_mutex>() : Enter(nullptr);
  return kNext(buffer, size, record);
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  const auto lock = Enter(nullptr);
  if (Setting("refuse_timestamp") != 0) return CUPTI_ERROR_UNKNOWN;
  *timestamp = Now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* userdata) {
  const auto lock = Enter("subscribe");
  if (Setting("subscribe_result") != 0) return static_cast<CUptiResult>(Setting("subscribe_result"));
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&Cupti());
  Cupti().subscriber = callback;
  Cupti().user_data = userdata;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  const auto lock = Enter("unsubscribe");
  Cupti().callbacks.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid) {
  return Switch(enable != 0 ? "enable_callback" : "disable_callback", enable, domain, cbid);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/, CUpti_CallbackDomain domain) {
  return Switch("enable_domain", enable, domain, 0);
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  const auto lock = Enter("set_thread_id_type", type);
  if (Setting("refuse_thread_id_type") != 0) return CUPTI_ERROR_NOT_SUPPORTED;
  Cupti().system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
  const auto lock = Enter("register_callbacks");
  Cupti().buffers.request = requested;
  Cupti().buffers.complete = completed;
  static std::once_flag once;
  std::call_once(once, [] { std::thread(ReturnFullBuffers).detach(); });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto lock = Enter("enable", kind);
  if (Setting("refuse_kind") == kind) return CUPTI_ERROR_NOT_COMPATIBLE;
  Cupti().kinds.insert(kind);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER) Cupti().quiet_calls.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  auto lock = Enter("disable", kind);
  HangIf(Setting("hang_on_disable") == kind, lock);
  Cupti().kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  auto lock = Enter("flush", flag);
  HangIf(Setting("hang_on_flush") != 0, lock);
  Cupti().buffers.Return(flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? Buffers::Flush::kForced : Buffers::Flush::kPlain,
                         Now());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  const auto lock = Enter(nullptr);
  *dropped = static_cast<size_t>(std::exchange(Cupti().settings["dropped"], 0));
  return CUPTI_SUCCESS;
}

// The player uses a stream's id as its handle.
CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*per_thread*/, uint32_t* id) {
  *id = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(stream));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* nodeId) {
  *nodeId = std::bit_cast<uint64_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  const auto lock = Enter("finalize");
  Cupti().callbacks.clear();
  return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 23
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable) {
  const auto lock = Enter(nullptr);
  if (enable == 0) Cupti().quiet_calls.insert({false, cbid});
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable) {
  const auto lock = Enter(nullptr);
  if (enable == 0) Cupti().quiet_calls.insert({true, cbid});
  return CUPTI_SUCCESS;
}
#endif

}  // extern "C"
