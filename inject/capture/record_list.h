// A list that grows a block at a time and never moves its records. A plain deque would call malloc every few records,
// on a thread that the program may be waiting for, so this deque's blocks come from a growing arena.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <memory_resource>
#include <type_traits>

namespace tracegraph::inject {

// All memory is freed together, with the last copy of the allocator.
template <typename T>
struct ArenaAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  ArenaAllocator() = default;
  ArenaAllocator(const ArenaAllocator&) = default;  // Copy only: a moved-from deque still uses its allocator.
  ArenaAllocator& operator=(const ArenaAllocator&) = default;
  template <typename Other>
  ArenaAllocator(const ArenaAllocator<Other>& other) : arena(other.arena) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const ArenaAllocator&) const = default;

  T* allocate(size_t count) { return std::pmr::polymorphic_allocator<T>(arena.get()).allocate(count); }
  void deallocate(T* /*block*/, size_t /*count*/) {}

  std::shared_ptr<std::pmr::monotonic_buffer_resource> arena =
      std::make_shared<std::pmr::monotonic_buffer_resource>(std::pmr::new_delete_resource());
};

template <typename Record>
using RecordList = std::deque<Record, ArenaAllocator<Record>>;

}  // namespace tracegraph::inject
