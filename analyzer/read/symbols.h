// Turns addresses in a program's binaries into functions and lines, with elfutils.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analyzer/trace/gaps.h"
#include "analyzer/trace/stacks.h"

namespace tracegraph {

class Symbols {
 public:
  explicit Symbols(bool reads_binaries);
  ~Symbols();

  // The function at an address as the binary was linked, and then those inlined into it there. Never empty. The file on
  // disk is believed only if it has this build id.
  std::vector<SourceLine> At(const std::string& binary, const std::string& build_id, uint64_t address);

  // Names the program's own binaries that gave no lines.
  void AddGaps(Gaps& gaps) const;

 private:
  struct Binary;
  bool reads_binaries_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
};

}  // namespace tracegraph
