#include "analyzer/trace/operands.h"

#include <gtest/gtest.h>

namespace tracegraph::test {
namespace {

using Operands = std::vector<Operand>;

TEST(Operands, AreReadAsPyTorchWritesThem) {
  EXPECT_EQ(ParseOperands("[[1024],[8944, 1024],\n [],[]]", R"(["c10::BFloat16", "long int", "double", "Scalar"])"),
            (Operands{{{1024}, "bfloat16"}, {{8944, 1024}, "int64"}, {{}, "float64"}, {}}));
  EXPECT_EQ(ParseOperands("[[[2, 3], [4]], []]", R"(["TensorList", ""])"), (Operands{{.shapes = {{2, 3}, {4}}}, {}}));
}

TEST(Operands, NeedNoTypes) { EXPECT_EQ(ParseOperands("[[1, 2048], [s0]]", ""), (Operands{{{1, 2048}}, {{-1}}})); }

TEST(Operands, AreNotGuessedFromABrokenText) {
  for (const char* text : {"", "[[1, 2", "]][[", "[3]", "[[[[1]]]]", "7"})
    EXPECT_EQ(ParseOperands(text, R"(["float)"), Operands()) << text;
}

}  // namespace
}  // namespace tracegraph::test
