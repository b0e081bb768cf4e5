#include "inject/capture/program_output.h"

#include <dlfcn.h>
#include <stdio_ext.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <thread>

#include "inject/capture/worker.h"

// glibc's list of open streams. fflush(nullptr) would wait, with this list locked, for a thread that is reading stdin.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
extern FILE* _IO_list_all;
void _IO_list_lock();
void _IO_list_unlock();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tracegraph::inject {
namespace {

using namespace std::chrono_literals;

constexpr auto kFlushPatience = 5s;
constexpr int kLockAttempts = 1000;

// Only plain files: a compressor or a socket may be in the middle of a write on another thread.
constexpr const char* kFlushPythonFiles = R"(exec("""
import contextlib, gc, io, sys
gc.unfreeze()
with contextlib.suppress(Exception):
    sys.__stdout__.reconfigure(line_buffering=True)
for stream in gc.get_objects():
    if type(stream) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
        with contextlib.suppress(Exception):
            if type(getattr(stream, 'buffer', stream).raw) is io.FileIO and stream.writable():
                stream.flush()
""", {}))";

void FlushStreams() {
  _IO_list_lock();
  for (FILE* stream = _IO_list_all; stream != nullptr; stream = stream->_chain) {
    for (int attempt = 0; attempt < kLockAttempts && __fwritable(stream) != 0; ++attempt) {
      if (ftrylockfile(stream) != 0) {
        std::this_thread::sleep_for(100us);
        continue;
      }
      if (stream == stdout && __fbufsize(stream) != 1) std::setvbuf(stream, nullptr, _IOLBF, 0);
      if (__fpending(stream) > 0) std::fflush(stream);
      funlockfile(stream);
      break;
    }
  }
  _IO_list_unlock();
}

template <typename Symbol>
Symbol* FromProgram(const char* name) {
  return reinterpret_cast<Symbol*>(dlsym(RTLD_DEFAULT, name));
}

// After sync_with_stdio(false), std::cout has a buffer of its own. It is looked up by symbol, since the library's own
// copy of the C++ runtime has a different std::cout.
void FlushCout() {
  auto* const cout = FromProgram<void*>("_ZSt4cout");
  auto* const flush = FromProgram<void*(void*)>("_ZNSo5flushEv");
  // The first word is the vtable pointer, null until construction.
  const bool constructed = cout != nullptr && *cout != nullptr;
  if (constructed && flush != nullptr) flush(static_cast<void*>(cout));
}

void FlushPython() {
  auto* const is_initialized = FromProgram<int()>("Py_IsInitialized");
  auto* const take_lock = FromProgram<int()>("PyGILState_Ensure");
  auto* const run = FromProgram<int(const char*, void*)>("PyRun_SimpleStringFlags");
  auto* const release_lock = FromProgram<void(int)>("PyGILState_Release");
  if (is_initialized == nullptr || take_lock == nullptr || run == nullptr || release_lock == nullptr) return;
  if (is_initialized() == 0) return;
  const int state = take_lock();
  run(kFlushPythonFiles, nullptr);
  release_lock(state);
}

}  // namespace

void FlushProgramOutput() {
  const auto done = std::make_shared<Latch>();
  const bool started = StartThread([done] {
    FlushCout();
    FlushStreams();
    FlushPython();
    done->Set();
  });
  if (started) done->WaitUntil(In(kFlushPatience));
  if (!started) FlushStreams();
}

}  // namespace tracegraph::inject
