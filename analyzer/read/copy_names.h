// Parses the names that Nsight Systems, PyTorch and JAX give to memcpys.
#pragma once

#include <string_view>

#include "analyzer/trace/trace.h"

namespace tracegraph {

// From "[CUDA memcpy HtoD]", "Memcpy DtoH (Device -> Pinned)", "Host-to-Device", "CopyDeviceToDevice" and the like.
schema::CopyDirection DirectionInName(std::string_view name);

// From "Pageable", "Device Static" and the like.
schema::MemoryKind MemoryKindNamed(std::string_view name);

// Sets the direction and the memory kinds that the name gives.
void DescribeCopy(std::string_view name, DeviceOp& op);

}  // namespace tracegraph
