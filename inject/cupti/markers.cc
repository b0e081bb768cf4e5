#include "inject/cupti/markers.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "inject/capture/clock.h"
#include "inject/capture/tid.h"
#include "schema/demangle.h"
#include "schema/kernel_names.h"
#include "schema/text.h"

namespace tracegraph::inject::cupti {
namespace {

constexpr Callback Driver(CUpti_CallbackId id) { return {CUPTI_CB_DOMAIN_DRIVER_API, id}; }
constexpr Callback Runtime(CUpti_CallbackId id) { return {CUPTI_CB_DOMAIN_RUNTIME_API, id}; }

// Every launch passes through the driver, under the runtime call's correlation id if there is one.
constexpr std::array kLaunches = {
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz),
};

constexpr auto kLaunchesAndGraphs = [] {
  std::array<Callback, kLaunches.size() + 2> all{Driver(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch),
                                                 Driver(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz)};
  std::ranges::copy(kLaunches, all.begin() + 2);
  return all;
}();
constexpr int64_t kGraphWeight = 50;  // A graph brings the records of many kernels.

// The two starts, then the two stops. A nested start, or a repeated stop, changes nothing.
constexpr std::array kProfilerCalls = {
    Driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart),
    Runtime(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000),
    Driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop),
    Runtime(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000),
};

}  // namespace

std::span<const Callback> Markers::callbacks() const {
  const schema::Mode mode = session_.options().choice.mode;
  if (mode == schema::Mode::kBetweenKernel) return kLaunches;
  if (mode == schema::Mode::kProfilerApi) return kProfilerCalls;
  return {};
}

void Markers::OnCall(Callback callback, const CUpti_CallbackData& call) {
  const std::span<const Callback> wanted = callbacks();
  const auto found = std::ranges::find(wanted, callback);
  if (found == wanted.end()) return;
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (wanted.data() == kLaunches.data()) {
    if (entering) OnLaunch(call);
  } else if (found - wanted.begin() < 2) {
    // A server may run for hours before it calls cudaProfilerStart, so tracing is armed only here.
    if (entering) session_.ArmForNextStep();
    if (!entering) session_.BeginStep({.time = Clock::Now(), .tid = CurrentTid()});
  } else if (entering) {
    session_.EndStep(Clock::Now());
  }
}

std::span<const Callback> Markers::survey_callbacks() { return kLaunchesAndGraphs; }

bool Markers::OnSurveyCall(Callback callback, const CUpti_CallbackData& call) {
  if (call.callbackSite != CUPTI_API_ENTER || std::ranges::count(kLaunchesAndGraphs, callback) == 0) return true;
  return session_.CountLaunch(std::ranges::count(kLaunches, callback) > 0 ? 1 : kGraphWeight);
}

void Markers::OnLaunch(const CUpti_CallbackData& call) {
  if (call.symbolName == nullptr) return;
  const Symbol& symbol = Find(call.symbolName);
  if (symbol.matches) {
    session_.BeginStep({.time = Clock::Now(), .tid = CurrentTid(), .correlation = call.correlationId});
  } else if (Census* census = session_.census()) {
    census->Count("", symbol.name, 0);
  }
}

const Markers::Symbol& Markers::Find(const char* mangled) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = symbols_.find(std::string_view(mangled)); found != symbols_.end()) return found->second;
  const std::string full = schema::Demangle(mangled);
  Symbol symbol{.name = std::string(schema::ShortKernelName(full)),
                .matches = full.find(session_.options().choice.marker) != std::string::npos};
  return symbols_.emplace(mangled, std::move(symbol)).first->second;
}

}  // namespace tracegraph::inject::cupti
