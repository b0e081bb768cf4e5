// Domains and registered strings. Their handles stay valid for the life of the process, whatever the capture is doing:
// libraries register a name once and keep the handle in a static.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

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

  // Equal texts give one entry. Once the registry is full, new texts share a placeholder.
  const Registered& Add(std::string_view text);
  const Registered& At(uint32_t index) const;

 private:
  Registry(size_t most_entries, size_t most_bytes);
  const Registered& Insert(std::string_view text);

  size_t most_entries_;
  size_t bytes_left_;
  std::deque<Registered> entries_;
  std::unordered_map<std::string_view, const Registered*> by_text_;
};

// A range's text, valid during the call that it came with.
struct Label {
  std::string_view text;
  const Registered* registered = nullptr;  // Set if `text` lives in the registry.
};

}  // namespace tracegraph::inject
