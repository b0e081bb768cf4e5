#include "inject/capture/registry.h"

#include <algorithm>
#include <limits>

#include "schema/range_names.h"

namespace tracegraph::inject {
namespace {

constexpr size_t kMostBytes = size_t{128} << 20;
constexpr size_t kBytesPerEntry = 136;  // The entry, its node and buckets in the table, and the allocator's headers.
constexpr size_t kReserveForStems = size_t{32} << 10;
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

void Registry::ChargeTo(Budget& budget, size_t most_bytes) {
  const std::scoped_lock lock(RegistryMutex());
  budget_ = &budget;
  bytes_left_ = std::min(bytes_left_, most_bytes);
}

const Registered& Registry::Add(std::string_view text) {
  const std::scoped_lock lock(RegistryMutex());
  if (const Registered* whole = Admit(text, kReserveForStems)) return *whole;
  const std::string_view stem = schema::RangeStem(text);
  const Registered* shortened = Admit(stem, 0);
  if (budget_ != nullptr && (shortened == nullptr || stem != text)) budget_->CountLoss(schema::Loss::kNames);
  return shortened != nullptr ? *shortened : entries_[kPlaceholder];
}

const Registered* Registry::Admit(std::string_view text, size_t reserve) {
  if (const auto found = by_text_.find(text); found != by_text_.end()) return found->second;
  const size_t cost = text.size() + kBytesPerEntry;
  if (entries_.size() >= most_entries_ || cost + reserve > bytes_left_) return nullptr;
  bytes_left_ -= cost;
  if (budget_ != nullptr) budget_->Charge(cost);
  return &Insert(text);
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
