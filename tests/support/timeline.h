// A trace written as it would be drawn, one event a line, with times in nanoseconds:
//
//   thread main                     the lines below are on this thread
//   0-100 step                      a span
//   10-12 launch gemm 20-50         a launch call, and its kernel; add stream=N or device=N
//   10-12 copy 20-50                a copy
//   10-52 cudaDeviceSynchronize     any other call
//   orphan gemm 20-50 id=0          a kernel whose launch was not recorded
//
// Calls get correlation ids 10, 20, 30, ... in the order written.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "analyzer/engine/engine.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::test {

using Json = nlohmann::ordered_json;

Trace Timeline(std::string_view text);

// A linked run of one trace, and the questions that tests ask of it.
class AnalysedTimeline {
 public:
  explicit AnalysedTimeline(Trace trace, const schema::StepChoice& choice = {.mode = schema::Mode::kWhole});
  explicit AnalysedTimeline(std::string_view timeline,
                            const schema::StepChoice& choice = {.mode = schema::Mode::kWhole})
      : AnalysedTimeline(Timeline(timeline), choice) {}

  explicit AnalysedTimeline(Engine engine) : engine_(std::move(engine)) {}

  const Engine& engine() const { return engine_; }
  void Choose(const schema::StepChoice& choice) { ASSERT_TRUE(engine_.Choose(choice).ok()); }

  // As the command would print them.
  Json Summary() const;
  Json Query(std::string_view kind) const;
  Json Packet() const;
  Json Replay(const std::vector<Scaling>& scalings, const std::vector<std::string>& fixes) const;
  Nanos Predict(const std::vector<Scaling>& scalings) const {
    return Replay(scalings, {})["predicted_ns"].get<Nanos>();
  }

  // The first with this code, or null.
  Json Finding(std::string_view code) const;

  // One line a row: the fields' values, with spaces between.
  std::string Rows(std::string_view kind, std::initializer_list<const char*> fields) const;

 private:
  Engine engine_;
};

}  // namespace tracegraph::test
