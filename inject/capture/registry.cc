#include "inject/capture/registry.h"

#include <limits>

namespace tracegraph::inject {
namespace {

constexpr size_t kMostBytes = size_t{128} << 20;
constexpr size_t kBytesPerEntry = 96;
constexpr uint32_t kPlaceholder = 1;

}  // namespace

std::mutex& RegistryMutex() {
  static constinit std::mutex mutex;
  return mutex;
}

// Leaked, like all our state: other threads still call NVTX while the process exits.
Registry& Registry::Strings() {
  static auto* const kStrings = new Registry(std::numeric_limits<int32_t>::max(), kMostBytes);
  return *kStrings;
}

Registry& Registry::Domains() {
  static auto* const kDomains = new Registry(std::numeric_limits<uint16_t>::max(), kMostBytes);
  return *kDomains;
}

Registry::Registry(size_t most_entries, size_t most_bytes) : most_entries_(most_entries), bytes_left_(most_bytes) {
  Insert("");
  Insert("(too many registered names)");
}

const Registered& Registry::Add(std::string_view text) {
  const std::scoped_lock lock(RegistryMutex());
  if (const auto found = by_text_.find(text); found != by_text_.end()) return *found->second;
  const size_t cost = text.size() + kBytesPerEntry;
  if (entries_.size() >= most_entries_ || cost > bytes_left_) return entries_[kPlaceholder];
  bytes_left_ -= cost;
  return Insert(text);
}

const Registered& Registry::At(uint32_t index) const {
  const std::scoped_lock lock(RegistryMutex());
  return entries_.at(index);
}

const Registered& Registry::Insert(std::string_view text) {
  entries_.push_back({std::string(text), static_cast<uint32_t>(entries_.size())});
  const Registered& entry = entries_.back();
  by_text_.emplace(entry.text, &entry);
  return entry;
}

}  // namespace tracegraph::inject
