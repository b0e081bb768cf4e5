// NVTX's types, without an NVTX instance of our own, and the handles that we give out.
#pragma once

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <string_view>

#include "inject/capture/registry.h"

namespace tracegraph::inject::nvtx {

// A null handle is the default domain. A domain created with no name has index 0, and so is the default one too.
inline const Registered* DomainOf(nvtxDomainHandle_t handle) { return reinterpret_cast<const Registered*>(handle); }

inline Label LabelOf(const char* text) { return {text != nullptr ? text : ""}; }

inline Label LabelOf(nvtxStringHandle_t handle) {
  const auto* registered = reinterpret_cast<const Registered*>(handle);
  return registered != nullptr ? Label{registered->text, registered} : Label{};
}

template <typename Handle>
Handle HandleOf(const Registered& registered) {
  return reinterpret_cast<Handle>(const_cast<Registered*>(&registered));
}

}  // namespace tracegraph::inject::nvtx
