// What a collective is, told from the name of its range or kernel, and NCCL's words for its arguments.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "schema/enum_names.h"

namespace tracegraph::schema {

inline constexpr std::string_view kNcclDomain = "NCCL";

// A name is searched for these in this order, so each comes before those that it contains.
enum class CollectiveKind : uint8_t {
  kReduceScatter,
  kAllReduce,
  kAllGather,
  kAllToAll,
  kBroadcast,
  kBarrier,
  kReduce,
  kGather,
  kScatter,
  kSendRecv,  // The kernel of any point-to-point traffic, which is how PyTorch does an all-to-all.
  kSend,
  kRecv,
  kOther,
};
constexpr auto EnumNames(CollectiveKind /*tag*/) {
  return Names("reduce_scatter", "all_reduce", "all_gather", "all_to_all", "broadcast", "barrier", "reduce", "gather",
               "scatter", "send_recv", "send", "recv", "other");
}

// "ncclAllReduce", "nccl:all_reduce" and "ncclDevKernel_AllReduce_Sum_f32_RING_LL" are alike.
CollectiveKind CollectiveKindOf(std::string_view name);

// Whether every rank of a communicator makes the call, so that counting them numbers them alike.
constexpr bool IsCounted(CollectiveKind kind) { return kind < CollectiveKind::kSendRecv; }

// NCCL's payload entries are named in prose. These are the keys that the analyzer knows them by.
inline constexpr auto kNcclKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"NCCL communicator ID", "communicator"},
    {"Parent NCCL communicator ID", "parent_communicator"},
    {"Message size [bytes]", "bytes"},
    {"Bytes", "bytes"},
    {"Root", "root"},
    {"Peer rank", "peer"},
    {"No. of ranks", "ranks"},
    {"Rank", "rank"},
    {"CUDA device", "device"},
    {"Reduction operation", "reduction"},
});

}  // namespace tracegraph::schema
