// What the real driver does for an injected library, and the way in to the stand-in CUPTI at STANDIN_CUPTI.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

namespace standin {

// Opens it privately and by its full path, as Python does a wheel's.
inline void* OpenCupti() {
  static void* const kLibrary = dlopen(std::getenv("STANDIN_CUPTI"), RTLD_NOW | RTLD_LOCAL);
  if (kLibrary == nullptr) std::abort();
  return kLibrary;
}

inline void Submit(const std::string& line) {
  static auto* const kSubmit = reinterpret_cast<void (*)(const char*)>(dlsym(OpenCupti(), "standin_submit"));
  kSubmit(line.c_str());
}

inline void Inject() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (path == nullptr) return;
  if (reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))() != 1) std::abort();
}

}  // namespace standin
