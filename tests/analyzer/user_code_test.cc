#include "analyzer/trace/user_code.h"

#include <gtest/gtest.h>

#include <string>

namespace tracegraph::test {
namespace {

TEST(UserCode, IsNotTheCompilersRuntimeWhereverThatIsInstalled) {
  for (const std::string folder : {"/usr/lib/x86_64-linux-gnu/", "/opt/conda/envs/train/lib/"}) {
    for (const char* library : {"libstdc++.so.6", "libgomp.so.1", "libgcc_s.so.1", "libiomp5.so", "libasan.so.8"})
      EXPECT_EQ(OwnerOfCode(folder + library, "", /*native=*/true), CodeOwner::kFramework) << folder << library;
  }
}

TEST(UserCode, IncludesOtherLibrariesInTheSameEnvironment) {
  EXPECT_EQ(OwnerOfCode("/opt/conda/envs/train/lib/libsolver.so", "Solve", /*native=*/true), CodeOwner::kUser);
}

}  // namespace
}  // namespace tracegraph::test
