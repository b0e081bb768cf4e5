// Prints one line of JSON for each step of a trace's first rank, for tests that look at all of them. The command would
// read the trace again for each.
#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "analyzer/engine/engine.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

// Factors multiply, so a name that holds another is left out.
std::vector<Scaling> HalvingOf(const Json& kernels) {
  std::vector<std::string> names;
  for (const Json& kernel : kernels) {
    if (kernel["communication"] != true) names.push_back(kernel["name"]);
  }
  std::vector<Scaling> scalings;
  for (const std::string& name : names) {
    const auto is_part = [&name](const std::string& other) { return name.find(other) != std::string::npos; };
    if (std::ranges::count_if(names, is_part) == 1) scalings.push_back({name, 0.5});
  }
  return scalings;
}

int PrintEveryStep(const std::string& path, int64_t rank) {
  AnalysedTimeline analysis(Engine::Open(FindSource(path, /*salvage=*/false).value(), {.only_rank = rank}).value());
  const Json steps = analysis.Query("updates")["rows"];
  for (const Json& step : steps) {
    if (steps.size() > 1) analysis.Choose({.step = step["number"].get<int64_t>()});
    Json line = analysis.Summary();
    for (const char* kind : {"findings", "kernels"}) line[kind] = analysis.Query(kind)["rows"];
    if (std::ranges::none_of(line["gaps"], [](const Json& gap) { return gap["code"] == "cannot_replay"; })) {
      for (const char* kind : {"critical-path", "syncs"}) line[kind] = analysis.Query(kind)["rows"];
      if (const std::vector<Scaling> halving = HalvingOf(line["kernels"]); !halving.empty())
        line["halved"] = analysis.Replay(halving, {});
    }
    std::cout << line << '\n';
  }
  return 0;
}

}  // namespace
}  // namespace tracegraph::test

// NOLINTNEXTLINE(bugprone-exception-escape): a failure should end the test.
int main(int argc, char** argv) {
  return argc == 3 ? tracegraph::test::PrintEveryStep(argv[1], std::stoll(argv[2])) : 2;
}
