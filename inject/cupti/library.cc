#include "inject/cupti/library.h"

#include <dlfcn.h>
#include <link.h>

#include <vector>

#include "inject/capture/process_info.h"
#include "schema/cupti_search.h"
#include "schema/text.h"

namespace tracegraph::inject::cupti {
namespace {

using schema::CaptureGap;

std::string PathOf(void* handle, const std::string& asked_for) {
  link_map* map = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : asked_for;
}

std::variant<Library, Problem> Bind(void* handle, const std::string& path) {
  Library library{.path = path};
  std::string missing;
  const auto optional = [handle]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
  };
  const auto required = [&](auto& function, const char* name) {
    optional(function, name);
    if (function == nullptr) missing = name;
  };
  required(library.get_version, "cuptiGetVersion");
  required(library.get_result_string, "cuptiGetResultString");
  required(library.get_timestamp, "cuptiGetTimestamp");
  required(library.get_callback_name, "cuptiGetCallbackName");
  required(library.subscribe, "cuptiSubscribe");
  required(library.unsubscribe, "cuptiUnsubscribe");
  required(library.enable_callback, "cuptiEnableCallback");
  required(library.enable_domain, "cuptiEnableDomain");
  required(library.set_thread_id_type, "cuptiSetThreadIdType");
  required(library.register_callbacks, "cuptiActivityRegisterCallbacks");
  required(library.enable, "cuptiActivityEnable");
  required(library.disable, "cuptiActivityDisable");
  required(library.flush_all, "cuptiActivityFlushAll");
  required(library.get_next_record, "cuptiActivityGetNextRecord");
  required(library.get_dropped_records, "cuptiActivityGetNumDroppedRecords");
  optional(library.get_stream_id, "cuptiGetStreamIdEx");
  optional(library.get_graph_node_id, "cuptiGetGraphNodeId");
  optional(library.finalize, "cuptiFinalize");
  optional(library.enable_runtime_api, "cuptiActivityEnableRuntimeApi");
  optional(library.enable_driver_api, "cuptiActivityEnableDriverApi");
  if (!missing.empty()) return Problem{CaptureGap::kCuptiUnsupported, schema::Printable(path) + " lacks " + missing};

  if (std::optional<Problem> problem = library.CheckVersion(/*must_know=*/false)) return *std::move(problem);
  return library;
}

}  // namespace

std::string Library::Describe(CUptiResult result) const {
  const char* text = nullptr;
  get_result_string(result, &text);
  return std::string(text != nullptr ? text : "error") + " (" + std::to_string(result) + ")";
}

std::optional<Problem> Library::CheckVersion(bool must_know) {
  if (version == 0 && get_version(&version) != CUPTI_SUCCESS) version = 0;
  if (version == 0 && !must_know) return std::nullopt;
  if (version == 0) version = path.find(".so.13") != std::string::npos ? kVersion13_0 : kVersion12_1;
  // 11.8 gives the same number as 12.1, so only its file name tells.
  if (version >= kVersion12_1 && version < kVersion14_0 && path.find(".so.11") == std::string::npos)
    return std::nullopt;
  return Problem{CaptureGap::kCuptiUnsupported,
                 schema::Printable(path) + " (version " + std::to_string(version) + ") is not CUPTI 12.1 to 13.x"};
}

std::vector<std::string> Candidates(const std::string& wanted) {
  if (!wanted.empty()) return {wanted};
  return schema::CuptiCandidates({LoadedLibraries(), PythonFolders(), DriverVersion()});
}

std::variant<Library, Problem> OpenLibrary(const std::string& candidate) {
  if (void* handle = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE))
    return Bind(handle, PathOf(handle, candidate));
  const char* error = dlerror();
  return Problem{CaptureGap::kCuptiNotFound,
                 "cannot load CUPTI: " + schema::Printable(error != nullptr ? error : candidate)};
}

}  // namespace tracegraph::inject::cupti
