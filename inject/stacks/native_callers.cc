#include "inject/stacks/native_callers.h"

#include <link.h>
#include <spdlog/fmt/fmt.h>
#include <unwind.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "inject/stacks/stack_probes.h"

namespace tracegraph::inject {
namespace {

constexpr size_t kDeepestStack = 64;
// Bounds the time and the memory that a huge step takes.
constexpr int64_t kMostCallers = 20'000;

struct CodeAddress {
  uintptr_t address = 0;  // In the process at first, and then as the binary was linked.
  std::string binary;
  std::string build_id;
};

std::string BuildIdIn(const dl_phdr_info& binary, const ElfW(Phdr) & segment) {
  const size_t alignment = std::max<size_t>(segment.p_align, 4);
  const auto padded = [alignment](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* notes = reinterpret_cast<const unsigned char*>(binary.dlpi_addr + segment.p_vaddr);
  ElfW(Nhdr) note;
  for (size_t at = 0; at + sizeof note <= segment.p_memsz;) {
    std::memcpy(&note, notes + at, sizeof note);
    const size_t content = padded(at + sizeof note + note.n_namesz);
    if (content + note.n_descsz > segment.p_memsz) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      std::string id;
      for (const unsigned byte : std::span(notes + content, note.n_descsz)) id += fmt::format("{:02x}", byte);
      return id;
    }
    at = padded(content + note.n_descsz);
  }
  return {};
}

CodeAddress FindBinary(uintptr_t address) {
  CodeAddress found{address};
  const auto visit = [](dl_phdr_info* binary, size_t /*size*/, void* data) {
    CodeAddress& code = *static_cast<CodeAddress*>(data);
    const std::span segments(binary->dlpi_phdr, binary->dlpi_phnum);
    const auto holds = [&](const ElfW(Phdr) & each) {
      return each.p_type == PT_LOAD && code.address - binary->dlpi_addr - each.p_vaddr < each.p_memsz;
    };
    if (std::ranges::none_of(segments, holds)) return 0;
    code.address -= binary->dlpi_addr;
    code.binary = *binary->dlpi_name != '\0' ? binary->dlpi_name : "/proc/self/exe";
    for (const ElfW(Phdr) & each : segments) {
      if (each.p_type == PT_NOTE && code.build_id.empty()) code.build_id = BuildIdIn(*binary, each);
    }
    return 1;
  };
  dl_iterate_phdr(visit, &found);
  std::error_code error;
  if (const auto path = std::filesystem::canonical(found.binary, error); !error) found.binary = path.string();
  return found;
}

}  // namespace

void NativeCallers::Note(schema::CallerOf of, std::string_view name) {
  if (noted_++ >= kMostCallers) return;
  std::vector<uintptr_t> addresses;
  addresses.reserve(kDeepestStack);
  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& found = *static_cast<std::vector<uintptr_t>*>(data);
    // A return address is that of the instruction after the call, which may be on the next line.
    if (const uintptr_t next = _Unwind_GetIP(context)) found.push_back(next - 1);
    return found.size() < kDeepestStack ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &addresses);
  uint64_t stack = 0;
  for (const uintptr_t address : std::views::reverse(addresses)) stack = Frame(stack, address);
  ProbeText(schema::ProbeKind::kCaller)
      .Put("of", schema::NameOf(of))
      .Put("name", name)
      .Put("stack", stack)
      .SendTo(probes_);
}

// Holds no lock while it asks the loader, whose own lock a thread may hold while it opens a range.
uint64_t NativeCallers::Frame(uint64_t caller, uintptr_t address) {
  std::unique_lock lock(mutex_);
  if (const auto known = frames_.find({caller, address}); known != frames_.end()) return known->second;
  lock.unlock();
  static const auto* const kOwn = new std::string(FindBinary(reinterpret_cast<uintptr_t>(&NewStackId)).binary);
  const CodeAddress code = FindBinary(address);
  uint64_t id = caller;
  if (code.binary != *kOwn) {
    id = NewStackId();
    ProbeText(schema::ProbeKind::kStack)
        .Put("id", id)
        .Put("caller", caller)
        .Put("binary", code.binary)
        .Put("build_id", code.build_id)
        .Put("address", fmt::format("{:#x}", code.address))
        .SendTo(probes_);
  }
  lock.lock();
  return frames_.try_emplace({caller, address}, id).first->second;
}

}  // namespace tracegraph::inject
