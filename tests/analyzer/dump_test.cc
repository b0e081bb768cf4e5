#include "analyzer/read/dump/dump.h"

#include <gtest/gtest.h>

#include <string_view>

namespace tracegraph::test {
namespace {

TEST(Dump, WhatItSaysOfKernelsAndDevicesIsKept) {
  constexpr std::string_view kDump =
      R"({"kind":"header","schema":"tracegraph/dump/1","mode":"whole","start_ns":0,"end_ns":9}
{"kind":"name","id":1,"text":"gemm"}
{"kind":"device","device":2,"multiprocessors":132,"compute_capability":"9.0"}
{"kind":"kernel","name":1,"start_ns":1,"end_ns":2,"registers":168,"shared_bytes":231424,"graph":3,"graph_node":"0x300000007"}
{"kind":"kernel","name":1,"start_ns":3,"end_ns":4,"registers":70000}
{"kind":"seal","records":5,"losses":{}}
)";
  Input input(BytesOf(kDump), {});
  const Trace trace = ReadDump(input).value();
  ASSERT_EQ(trace.ops.size(), 2);
  const DeviceOp& in_graph = trace.ops.front();
  EXPECT_EQ(std::tuple(in_graph.registers, in_graph.shared_bytes, in_graph.graph_node),
            std::tuple(168, 231424, 0x300000007U));
  EXPECT_EQ(trace.graph_of_node.at(in_graph.graph_node), 3);
  const DeviceOp& bare = trace.ops.back();
  EXPECT_EQ(std::tuple(bare.registers, bare.shared_bytes, bare.graph_node), std::tuple(kUnknown, kUnknown, 0U));
  EXPECT_EQ(trace.devices.at(2).multiprocessors, 132);
  EXPECT_EQ(trace.devices.at(2).compute_capability, "9.0");
}

}  // namespace
}  // namespace tracegraph::test
