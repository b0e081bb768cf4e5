// Every input that once broke a target is kept among its seeds, so this is also their regression test.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fuzz/targets.h"

namespace tracegraph::fuzz {
namespace {

TEST(FuzzTargets, EachHasSeedsAndSurvivesThem) {
  for (const auto targets : {ReaderTargets(), NameTargets()}) {
    for (const Target& target : targets) {
      int seeds = 0;
      for (const auto& file : std::filesystem::directory_iterator(std::filesystem::path(FUZZ_SEEDS) / target.name)) {
        std::ostringstream bytes;
        bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
        EXPECT_NO_THROW(target.run(bytes.str())) << file.path();
        ++seeds;
      }
      EXPECT_GT(seeds, 0) << target.name;
    }
  }
}

}  // namespace
}  // namespace tracegraph::fuzz
