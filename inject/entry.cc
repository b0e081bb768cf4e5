// The library's three entry points, and what happens when it is loaded, at fork and at exit.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "inject/capture/descriptors.h"
#include "inject/capture/guard.h"
#include "inject/capture/launcher_link.h"
#include "inject/capture/message.h"
#include "inject/capture/registry.h"
#include "inject/capture/session.h"
#include "inject/capture/thread_ranges.h"
#include "inject/cupti/tracer.h"
#include "inject/nvtx/handlers.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;

enum class NvtxRoute : uint8_t { kFromStart, kLate, kTaken };

constinit std::mutex start_mutex;
bool started = false;  // Guarded by `start_mutex`.
bool forked = false;   // Guarded by `start_mutex`.
std::atomic<bool> cuda_seen{false};
NvtxRoute nvtx_route = NvtxRoute::kFromStart;

bool SameLibrary(const std::string& a, const std::string& b) {
  return fs::path(a).filename() == fs::path(b).filename();
}

// NVTX reads only its own injection variable, the driver reads only CUDA's, and neither notices LD_PRELOAD. However the
// library was loaded, setting the missing variables makes both use it.
void PointVariablesAtUs() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&PointVariablesAtUs), &self) == 0 || self.dli_fname == nullptr) return;
  const std::string path = fs::absolute(self.dli_fname).lexically_normal();
  const std::optional<std::string> nvtx = schema::GetVariable(schema::kNvtxInjectionVariable);
  const bool preloaded =
      schema::GetVariable("LD_PRELOAD").value_or("").find(fs::path(path).filename()) != std::string::npos;
  if (!nvtx && !preloaded) nvtx_route = NvtxRoute::kLate;
  if (nvtx && !SameLibrary(*nvtx, path)) nvtx_route = NvtxRoute::kTaken;
  for (const char* variable : {schema::kNvtxInjectionVariable, schema::kCudaInjectionVariable}) {
    if (!schema::GetVariable(variable)) setenv(variable, path.c_str(), 1);
  }
}

void BeforeFork() {
  start_mutex.lock();
  RegistryMutex().lock();
}

void AfterFork() {
  RegistryMutex().unlock();
  start_mutex.unlock();
}

// The child has none of the library's threads or CUPTI's, so a flush would hang. It drops the session without touching
// it.
void AfterForkInChild() {
  Session::SetCurrent(nullptr);
  ThreadRanges::Forget();
  forked = true;
  started = false;
  AfterFork();
}

void OnExit() {
  Guarded([] {
    if (Session* session = Session::Current()) session->Exit();
  });
}

void ReportNvtxRoute(Session& session) {
  if (nvtx_route == NvtxRoute::kLate) {
    session.AddProblem(
        {schema::CaptureGap::kNvtxLate,
         "NVTX_INJECTION64_PATH was not set, so a library that used NVTX before CUDA started is silent"});
  } else if (nvtx_route == NvtxRoute::kTaken) {
    const std::string text = "NVTX_INJECTION64_PATH names another tool, which gets the ranges";
    Tell(text);
    session.AddProblem({schema::CaptureGap::kNvtxTaken, text});
  }
}

Session* NewSession() {
  schema::CaptureOptions options;
  try {
    options = schema::ParseCaptureOptions(schema::EnvironmentOptions());
  } catch (const std::invalid_argument& error) {
    Tell(std::string(error.what()) + "; nothing will be captured");
    return nullptr;
  }
  options.output = fs::absolute(options.output.empty() ? "." : options.output).lexically_normal();
  options.blocks = schema::GetVariable(schema::kBlocksVariable).has_value();
  options.on_demand |= options.blocks;
  schema::Placement placement = schema::PlacementFromEnvironment();
  if (!options.job.empty()) placement.job = options.job;
  if (placement.job.empty()) placement.job = schema::GetVariable(schema::kRunIdVariable).value_or("");

  const bool another_rank_records = std::ranges::any_of(
      options.ranks, [&placement](const auto& ranks) { return ranks.first < placement.world_size.value_or(1); });
  auto* session = new Session(std::move(options), std::move(placement));
  ReportNvtxRoute(*session);
  LeaveNote(!session->records() && another_rank_records ? schema::kSkippedNote : schema::kLoadedNote);
  session->Start();
  return session;
}

// A forked child is a helper, such as a data loader's worker, unless it goes on to start CUDA itself.
Session* StartOnce(bool for_cuda) {
  const std::scoped_lock lock(start_mutex);
  if ((for_cuda || !forked) && !std::exchange(started, true)) {
    Session::SetCurrent(NewSession());
    std::atexit(OnExit);
  }
  return Session::Current();
}

__attribute__((constructor)) void OnLoad() {
  Guarded([] {
    pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);
    PointVariablesAtUs();
    NoteStandardError();
  });
}

}  // namespace
}  // namespace tracegraph::inject

// Each entry point returns 1 whatever happens: after a 0, NVTX closes the library, and what the driver does is not
// documented.
#pragma GCC visibility push(default)
extern "C" {

// Called by the driver while it initialises, so it must make no CUDA call.
int InitializeInjection() {
  using namespace tracegraph::inject;
  Guarded([] {
    if (cuda_seen.exchange(true)) return;
    Session* session = StartOnce(/*for_cuda=*/true);
    if (session == nullptr) return;
    cupti::AttachTracer(*session);
    std::atexit(OnExit);  // Register again, so that OnExit runs before the handlers that CUPTI has just registered.
  });
  return 1;
}

int InitializeInjectionNvtx2(const void* (*get_export_table)(unsigned)) {
  using namespace tracegraph::inject;
  Guarded([get_export_table] {
    nvtx::InstallHandlers(get_export_table);
    StartOnce(/*for_cuda=*/false);
  });
  return 1;
}

// Takes `void*`: NVTX's own type has internal visibility, which would silently hide this function.
int InitializeInjectionNvtxExtension(void* module_info) {
  using namespace tracegraph::inject;
  Guarded([module_info] {
    nvtx::InstallExtensionHandlers(module_info);
    StartOnce(/*for_cuda=*/false);
  });
  return 1;
}

}  // extern "C"
#pragma GCC visibility pop
