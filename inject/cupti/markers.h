// Steps that are marked by CUDA calls instead of ranges: `--between-kernel` and `--profiler-api`. Activity records
// come too late to start a capture, so these use CUPTI's synchronous callbacks, which stay on to count every step.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "inject/capture/session.h"
#include "inject/cupti/library.h"

namespace tracegraph::inject::cupti {

struct Callback {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;

  bool operator==(const Callback&) const = default;
};

class Markers {
 public:
  explicit Markers(Session& session) : session_(session) {}

  // The callbacks that the session's mode needs; none if it uses ranges.
  std::span<const Callback> callbacks() const;

  void OnCall(Callback callback, const CUpti_CallbackData& call);

  // The callbacks that count launches for a survey, and whether the session still wants them after this call.
  static std::span<const Callback> survey_callbacks();
  bool OnSurveyCall(Callback callback, const CUpti_CallbackData& call);

 private:
  struct Symbol {
    std::string name;
    bool matches;
  };

  void OnLaunch(const CUpti_CallbackData& call);
  const Symbol& Find(const char* mangled);

  Session& session_;
  std::mutex mutex_;
  std::map<std::string, Symbol, std::less<>> symbols_;
};

}  // namespace tracegraph::inject::cupti
