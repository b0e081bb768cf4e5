// A C++ shared object, with an NVTX instance of its own: a domain, a registered string, a payload and a category.
#include <nvtx3/nvtx3.hpp>

namespace {

struct Domain {
  static constexpr const char* name = "physics";
};
struct Solve {
  static constexpr const char* message = "solve";
};

}  // namespace

extern "C" void StartCppModule() { nvtxInitialize(nullptr); }

extern "C" void RunCppModule() {
  const nvtx3::scoped_range_in<Domain> solve(nvtx3::registered_string_in<Domain>::get<Solve>());
  for (int i = 0; i < 2; ++i) {
    const nvtx3::scoped_range iterate("iterate", nvtx3::payload(int64_t{40} + i), nvtx3::category(3));
  }
}
