// Every call from the program, NVTX or CUPTI enters through `Guarded`, so that the library never leaks an exception or
// changes errno.
#pragma once

#include <cxxabi.h>

#include <cerrno>
#include <type_traits>

namespace tracegraph::inject {

// Says, once, that the library failed and that the dump may lack something. Call it from a catch block.
void ReportCurrentException() noexcept;

// Runs `body`, keeps `errno`, and returns a zero value in place of an exception.
template <typename Body>
std::invoke_result_t<Body> Guarded(const Body& body) {
  struct KeepErrno {
    int* place = &errno;
    int value = *place;
    ~KeepErrno() { *place = value; }
  } const keep;
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    throw;  // The program is cancelling this thread; glibc aborts if that is swallowed.
  } catch (...) {
    ReportCurrentException();
  }
  return std::invoke_result_t<Body>();
}

}  // namespace tracegraph::inject
