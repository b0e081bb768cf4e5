#pragma once

#include <cstdint>

#include "schema/enum_names.h"

namespace tracegraph {

// What a field's number measures. Counts, ids and text have no unit.
enum class Unit : uint8_t { kNoUnit, kNs, kNsChange, kBytes, kBytesPerSecond, kPercent };
constexpr auto EnumNames(Unit /*tag*/) { return schema::Names("", "ns", "ns", "bytes", "bytes/s", "percent"); }

}  // namespace tracegraph
