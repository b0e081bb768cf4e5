// Turns a mangled kernel name into C++, with the demangler of the C++ runtime.
#pragma once

#include <string>

namespace tracegraph::schema {

// Returns `name` itself if it is not a mangled C++ name.
std::string Demangle(const std::string& name);

}  // namespace tracegraph::schema
