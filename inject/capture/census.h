// Counts the outer NVTX ranges by name until the first step begins, so that a capture that finds no step can suggest
// which range to select. Fixed in size, lock-free and safe on any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracegraph::inject {

class Census {
 public:
  struct Row {
    std::string name;  // Without its counter, and with its domain.
    int64_t count = 0;
    size_t depth = 0;
    bool library = false;
  };

  void Count(std::string_view domain, std::string_view text, size_t depth);

  // The user's ranges before the libraries', then the outermost first, then in order of appearance.
  std::vector<Row> Rows() const;

 private:
  struct Entry {
    size_t hash;
    int64_t order;
    Row row;
    std::atomic<int64_t> count{1};
  };

  std::array<std::atomic<Entry*>, 1024> slots_{};
  std::atomic<int64_t> entries_{0};
};

}  // namespace tracegraph::inject
