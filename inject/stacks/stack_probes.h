// Writes the probes in which the library itself records stacks. docs/probes.md gives their form.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "inject/capture/probe_log.h"
#include "schema/probes.h"
#include "schema/text.h"

namespace tracegraph::inject {

class ProbeText {
 public:
  explicit ProbeText(schema::ProbeKind kind) : kind_(kind), text_(std::string(schema::NameOf(kind)) + " {") {}

  // 0 is left out.
  ProbeText& Put(std::string_view key, uint64_t number) {
    if (number != 0) Key(key) += std::to_string(number);
    return *this;
  }
  ProbeText& Put(std::string_view key, std::string_view text) {
    schema::AppendJsonString(Key(key), text);
    return *this;
  }

  void SendTo(ProbeLog& log) const { log.AddIfRoom(text_ + "}", schema::IsLasting(kind_)); }

 private:
  std::string& Key(std::string_view key) {
    return text_.append(text_.back() == '{' ? "\"" : ",\"").append(key).append("\":");
  }

  schema::ProbeKind kind_;
  std::string text_;
};

inline uint64_t NewStackId() {
  static std::atomic<uint64_t> next{schema::kFirstLibraryStack};
  return next++;
}

}  // namespace tracegraph::inject
