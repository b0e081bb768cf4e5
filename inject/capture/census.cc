#include "inject/capture/census.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <tuple>

#include "schema/range_names.h"

namespace tracegraph::inject {
namespace {

constexpr size_t kDeepestCounted = 4;
constexpr size_t kMostProbes = 8;
constexpr size_t kLongestName = 200;

}  // namespace

void Census::Count(std::string_view domain, std::string_view text, size_t depth) {
  if (depth > kDeepestCounted) return;
  const std::string_view stem = schema::RangeStem(text);
  if (stem.empty() || stem.size() > kLongestName) return;
  const size_t hash = std::hash<std::string_view>()(stem) + domain.size();
  for (size_t probe = 0; probe < kMostProbes; ++probe) {
    std::atomic<Entry*>& slot = slots_[(hash + probe) % slots_.size()];
    Entry* entry = slot.load(std::memory_order_acquire);
    if (entry == nullptr) {
      std::unique_ptr<Entry> fresh(new Entry{
          .hash = hash,
          .order = entries_++,
          .row = {.name = schema::WithDomain(domain, stem),
                  .depth = depth,
                  .library = schema::IsLibraryRange(domain, text)},
      });
      if (slot.compare_exchange_strong(entry, fresh.get(), std::memory_order_acq_rel)) {
        std::ignore = fresh.release();
        return;
      }
    }
    if (entry->hash == hash) {
      entry->count.fetch_add(1, std::memory_order_relaxed);
      return;
    }
  }
}

std::vector<Census::Row> Census::Rows() const {
  std::vector<const Entry*> entries;
  for (const std::atomic<Entry*>& slot : slots_) {
    if (const Entry* entry = slot.load(std::memory_order_acquire)) entries.push_back(entry);
  }
  std::ranges::sort(entries, {},
                    [](const Entry* entry) { return std::tuple(entry->row.library, entry->row.depth, entry->order); });
  std::vector<Row> rows;
  for (const Entry* entry : entries) {
    rows.push_back(entry->row);
    rows.back().count = entry->count.load(std::memory_order_relaxed);
  }
  return rows;
}

}  // namespace tracegraph::inject
