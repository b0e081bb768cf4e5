// Domains and registered strings. Their handles stay valid for the life of the process, whatever the capture is doing:
// libraries register a name once and keep the handle in a static.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "inject/capture/budget.h"

namespace tracegraph::inject {

// Guards every process-wide table. The fork handlers hold it, so a child never inherits it locked.
std::mutex& RegistryMutex();

struct Registered {
  std::string text;
  uint32_t index;
};

class Registry {
 public:
  static Registry& Strings();
  static Registry& Domains();  // Index 0 is the default domain, whose text is empty.

  // From here on, entries are charged to `budget`, and take at most `most_bytes` of it.
  void ChargeTo(Budget& budget, size_t most_bytes);

  // Equal texts give one entry. Once the registry is full, a new text is stored without its counter, so that "step
  // 9000001" still marks a step. When the small reserve for those is used up, new texts share a placeholder.
  const Registered& Add(std::string_view text);
  const Registered& At(uint32_t index) const;

 private:
  Registry(size_t most_entries, size_t most_bytes);
  const Registered* Admit(std::string_view text, size_t reserve);
  const Registered& Insert(std::string_view text);

  size_t most_entries_;
  size_t bytes_left_;
  Budget* budget_ = nullptr;
  std::deque<Registered> entries_;
  std::unordered_map<std::string_view, const Registered*> by_text_;
};

// A range's text, valid only during the NVTX call that passed it.
struct Label {
  std::string_view text;
  const Registered* registered = nullptr;  // Set if `text` lives in the registry.
};

}  // namespace tracegraph::inject
