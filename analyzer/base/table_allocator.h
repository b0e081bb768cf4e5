// Requests huge pages for large tables. Faulting them in 4 KiB at a time takes a quarter of the time to read a dump.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

namespace tracegraph {

template <typename T>
struct TableAllocator {
  using value_type = T;
  static constexpr size_t kHugePage = size_t{2} << 20;

  TableAllocator() = default;
  template <typename Other>
  TableAllocator(const TableAllocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const TableAllocator&) const = default;

  T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
    if (bytes < kHugePage) return std::allocator<T>().allocate(count);
    void* pages = ::operator new(bytes, std::align_val_t{kHugePage});
    madvise(pages, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(pages);
  }

  // Releases the pages of the first `count` rows, which must not be read again.
  static void Discard(T* rows, size_t count) {
    madvise(static_cast<void*>(rows), count * sizeof(T) / kHugePage * kHugePage, MADV_DONTNEED);
  }

  void deallocate(T* rows, size_t count) {
    if (count * sizeof(T) < kHugePage) {
      std::allocator<T>().deallocate(rows, count);
    } else {
      ::operator delete(static_cast<void*>(rows), std::align_val_t{kHugePage});
    }
  }
};

}  // namespace tracegraph
