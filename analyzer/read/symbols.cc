#include "analyzer/read/symbols.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"
#include "analyzer/trace/user_code.h"
#include "schema/demangle.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

std::string BuildIdOf(Dwfl_Module* module) {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(module, &bits, &address);
  return length > 0 ? absl::BytesToHexString({reinterpret_cast<const char*>(bits), static_cast<size_t>(length)}) : "";
}

// Finds a separate debug file on this machine. libdw's own searches would also ask the servers in DEBUGINFOD_URLS.
int OpenDebugFile(Dwfl_Module* module, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/, const char* binary,
                  const char* link, GElf_Word /*checksum*/, char** /*found*/) {
  const std::string id = BuildIdOf(module);
  if (id.empty()) return -1;
  std::vector<std::filesystem::path> paths = {
      fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))};
  if (binary != nullptr && link != nullptr) paths.push_back(std::filesystem::path(binary).parent_path() / link);
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    const int file = std::filesystem::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) continue;
    Elf* elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
    const void* bits = nullptr;
    const ssize_t length = elf != nullptr ? dwelf_elf_gnu_build_id(elf, &bits) : 0;
    const bool same =
        length > 0 && absl::BytesToHexString({static_cast<const char*>(bits), static_cast<size_t>(length)}) == id;
    elf_end(elf);
    if (same) return file;
    close(file);
  }
  return -1;
}

std::string TextAttribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> NumberAttribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? std::optional(number) : std::nullopt;
}

// Without parameters, template arguments, or the hash that Rust appends.
std::string FunctionName(const std::string& symbol) {
  const std::string full = schema::Demangle(symbol);
  constexpr size_t kRustHash = std::string_view("::h0123456789abcdef").size();
  if (full.size() > kRustHash && full.compare(full.size() - kRustHash, 3, "::h") == 0 &&
      full.find_first_not_of("0123456789abcdef", full.size() - kRustHash + 3) == std::string::npos)
    return full.substr(0, full.size() - kRustHash);
  return std::string(schema::ShortKernelName(full));
}

// Clang and rustc write no table of address ranges, which is all that libdw looks at.
Dwarf_Die* UnitAt(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) == 1) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) == 1) break;
  }
  return unit;
}

// The function at the address, and the calls inlined there, outermost first. Unlike dwarf_getscopes, it looks inside
// namespaces and classes.
std::vector<Dwarf_Die> ScopesAt(Dwarf_Die* unit, Dwarf_Addr address) {
  std::vector<Dwarf_Die> scopes;
  for (std::vector<Dwarf_Die> pending = {*unit}; !pending.empty();) {
    Dwarf_Die die = pending.back();
    pending.pop_back();
    for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
      if (dwarf_haspc(&die, address) == 1) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) scopes.push_back(die);
        pending = {die};
        break;
      }
      if (scopes.empty()) pending.push_back(die);
    }
  }
  return scopes;
}

std::vector<SourceLine> LinesAt(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Line* row = dwarf_getsrc_die(unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  const auto place = [folder = std::filesystem::path(TextAttribute(unit, DW_AT_comp_dir))](const char* file, auto at) {
    return SourceLine{(folder / (file != nullptr ? file : "")).lexically_normal().string(),
                      If(at > 0, static_cast<int64_t>(at))};
  };
  std::vector<Dwarf_Die> scopes = ScopesAt(unit, address);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  std::vector<SourceLine> lines;
  for (Dwarf_Die& call : std::span(scopes).subspan(std::min<size_t>(1, scopes.size()))) {
    lines.push_back(place(dwarf_filesrc(files, NumberAttribute(&call, DW_AT_call_file).value_or(0), nullptr, nullptr),
                          NumberAttribute(&call, DW_AT_call_line).value_or(0)));
  }
  lines.push_back(place(dwarf_linesrc(row, nullptr, nullptr), line));
  for (size_t i = 0; i < scopes.size(); ++i) {
    const std::string symbol = TextAttribute(&scopes[i], DW_AT_linkage_name);
    lines[i].function = symbol.empty() ? TextAttribute(&scopes[i], DW_AT_name) : FunctionName(symbol);
  }
  return lines;
}

}  // namespace

struct Symbols::Binary {
  Binary(const std::string& path, const std::string& build_id) {
    static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = OpenDebugFile};
    std::error_code ignored;
    if (build_id.empty() || !std::filesystem::is_regular_file(path, ignored)) return;
    session.reset(dwfl_begin(&kCallbacks));
    module = dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, /*add_p_vaddr=*/true);
    dwfl_report_end(session.get(), nullptr, nullptr);
    if (module != nullptr && BuildIdOf(module) != build_id) module = nullptr;
  }

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session{nullptr, dwfl_end};
  Dwfl_Module* module = nullptr;  // Null if the file is gone, or is not the one that ran.
  bool gave_lines = false;
};

Symbols::Symbols(bool reads_binaries) : reads_binaries_(reads_binaries) {}
Symbols::~Symbols() = default;

std::vector<SourceLine> Symbols::At(const std::string& binary, const std::string& build_id, uint64_t address) {
  if (OwnerOfCode(binary, "", /*native=*/true) == CodeOwner::kFramework) return {{binary}};
  std::unique_ptr<Binary>& own = binaries_[{binary, build_id}];
  if (!own) own = std::make_unique<Binary>(reads_binaries_ ? binary : "", build_id);
  if (own->module == nullptr) return {{binary}};
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = UnitAt(own->module, address, bias);
  std::vector<SourceLine> lines = unit != nullptr ? LinesAt(unit, address - bias) : std::vector<SourceLine>();
  own->gave_lines |= !lines.empty();
  if (lines.empty()) lines.push_back({binary});
  if (const char* symbol = lines.front().function.empty() ? dwfl_module_addrname(own->module, address) : nullptr)
    lines.front().function = FunctionName(symbol);
  return lines;
}

void Symbols::AddGaps(Gaps& gaps) const {
  std::vector<std::string> changed;
  std::vector<std::string> bare;
  for (const auto& [key, binary] : binaries_) {
    if (!binary->gave_lines)
      (binary->module == nullptr ? changed : bare).push_back(Quote(key.first.substr(key.first.rfind('/') + 1)));
  }
  if (!changed.empty()) {
    gaps.Add(gap::kBinaryChanged,
             "no functions or lines for " + absl::StrJoin(changed, ", ") +
                 (reads_binaries_ ? ": gone, built again since the run, or without a build id"
                                  : ": binaries are not read from here; tracegraph summary does read them"));
  }
  if (!bare.empty())
    gaps.Add(gap::kNoDebugInfo, "no lines for " + absl::StrJoin(bare, ", ") + ": there is no debug information");
}

}  // namespace tracegraph
