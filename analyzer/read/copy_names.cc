#include "analyzer/read/copy_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace tracegraph {
namespace {

using schema::CopyDirection;

std::string LettersAndDigits(std::string_view name) {
  std::string folded;
  for (const char c : name) {
    if (absl::ascii_isalnum(c)) folded += absl::ascii_tolower(c);
  }
  return folded;
}

constexpr auto kSpellings = std::to_array<std::pair<CopyDirection, std::array<std::string_view, 5>>>({
    {CopyDirection::kPeerToPeer, {"peertopeer", "ptop", "p2p"}},
    {CopyDirection::kHostToDevice, {"hosttodevice", "hosttoarray", "htod", "htoa", "h2d"}},
    {CopyDirection::kDeviceToHost, {"devicetohost", "arraytohost", "dtoh", "atoh", "d2h"}},
    {CopyDirection::kDeviceToDevice, {"devicetodevice", "dtod", "d2d", "dtoa", "atod"}},
    {CopyDirection::kDeviceToDevice, {"devicetoarray", "arraytodevice", "arraytoarray", "atoa"}},
    {CopyDirection::kHostToHost, {"hosttohost", "htoh", "h2h"}},
});

}  // namespace

CopyDirection DirectionInName(std::string_view name) {
  const std::string folded = LettersAndDigits(name);
  for (const auto& [direction, spellings] : kSpellings) {
    for (const std::string_view spelling : spellings) {
      if (!spelling.empty() && folded.find(spelling) != std::string::npos) return direction;
    }
  }
  return CopyDirection::kUnknown;
}

schema::MemoryKind MemoryKindNamed(std::string_view name) {
  const auto& names = schema::kNamesOf<schema::MemoryKind>;
  const auto* found = std::ranges::find(names, LettersAndDigits(name), LettersAndDigits);
  return schema::FromNumber<schema::MemoryKind>(found - names.begin());
}

void DescribeCopy(std::string_view name, DeviceOp& op) {
  if (op.kind == OpKind::kCopy) op.direction = DirectionInName(name);
  const size_t open = name.rfind('(');
  if (open == std::string_view::npos) return;
  const std::string_view kinds = name.substr(open);
  const size_t arrow = kinds.find("->");
  if (arrow != std::string_view::npos) op.source = MemoryKindNamed(kinds.substr(0, arrow));
  op.destination = MemoryKindNamed(arrow != std::string_view::npos ? kinds.substr(arrow) : kinds);
}

}  // namespace tracegraph
