// As much of NCCL as DDP and FSDP2 need. No data moves between ranks: each gets its own back. With STANDIN_MEETING, a
// file that the ranks share, no collective ends before every rank has begun it. To learn that time, the launch waits
// for the other ranks' launches, which a real one does not.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "tests/standin/runtime/gpu.h"

namespace {

constexpr int kSuccess = 0;
constexpr int64_t kCollectiveNs = 50'000;
constexpr int64_t kPeerPatienceNs = 30'000'000'000;
constexpr std::array<size_t, 10> kBytesOfType = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};

struct Communicator {
  int ranks;
  int rank;
};

// When each collective starts on each rank, or 0 until it is launched there.
using Starts = std::array<std::array<std::atomic<int64_t>, 8>, 1 << 16>;

Starts* OpenMeeting() {
  const char* path = std::getenv("STANDIN_MEETING");
  if (path == nullptr) return nullptr;
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(file, sizeof(Starts)) != 0) std::abort();
  void* memory = mmap(nullptr, sizeof(Starts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return static_cast<Starts*>(memory);
}

int64_t LastStart(const Communicator& communicator, int64_t own_start) {
  static Starts* const kMeeting = OpenMeeting();
  static std::atomic<size_t> collectives = 0;
  if (kMeeting == nullptr) return own_start;
  auto& starts = kMeeting->at(collectives++);
  starts.at(static_cast<size_t>(communicator.rank)) = own_start;
  int64_t last = 0;
  for (size_t rank = 0; rank < static_cast<size_t>(communicator.ranks); ++rank) {
    while (starts.at(rank) == 0 && standin::Now() < own_start + kPeerPatienceNs) std::this_thread::yield();
    last = std::max(last, starts.at(rank).load());
  }
  return last;
}

int Collective(const std::string& name, const Communicator* communicator, cudaStream_t stream) {
  const auto meet = [communicator](int64_t start) { return LastStart(*communicator, start); };
  return standin::LaunchKernel("cuLaunchKernelEx", "ncclDevKernel_" + name + "_RING_LL", stream,
                               {.duration = kCollectiveNs, .meet = meet});
}

}  // namespace

extern "C" {

struct UniqueId {
  std::array<char, 128> bytes;
};

int ncclGetUniqueId(UniqueId* id) {
  *id = {};
  return kSuccess;
}

int ncclCommInitRank(Communicator** communicator, int ranks, UniqueId /*id*/, int rank) {
  *communicator = new Communicator{ranks, rank};
  return kSuccess;
}

int ncclCommInitRankConfig(Communicator** communicator, int ranks, UniqueId id, int rank) {
  return ncclCommInitRank(communicator, ranks, id, rank);
}

int ncclCommCount(const Communicator* communicator, int* ranks) {
  *ranks = communicator->ranks;
  return kSuccess;
}

int ncclCommUserRank(const Communicator* communicator, int* rank) {
  *rank = communicator->rank;
  return kSuccess;
}

int ncclCommGetAsyncError(const Communicator* /*communicator*/, int* error) { return *error = kSuccess; }
int ncclGroupStart() { return kSuccess; }
int ncclGroupEnd() { return kSuccess; }
int ncclCommFinalize() { return kSuccess; }
int ncclCommDestroy() { return kSuccess; }
int ncclCommAbort() { return kSuccess; }

int ncclAllReduce(const void*, void*, size_t, int, int, const Communicator* communicator, cudaStream_t stream) {
  return Collective("AllReduce_Sum_f32", communicator, stream);
}

int ncclReduceScatter(const void*, void*, size_t, int, int, const Communicator* communicator, cudaStream_t stream) {
  return Collective("ReduceScatter_Sum_f32", communicator, stream);
}

int ncclBcast(void*, size_t, int, int, const Communicator* communicator, cudaStream_t stream) {
  return Collective("Broadcast", communicator, stream);
}

int ncclBroadcast(const void*, void*, size_t, int, int, const Communicator* communicator, cudaStream_t stream) {
  return Collective("Broadcast", communicator, stream);
}

int ncclAllGather(const void* from, char* to, size_t count, unsigned type, const Communicator* communicator,
                  cudaStream_t stream) {
  const size_t bytes = count * kBytesOfType.at(type);
  for (size_t rank = 0; rank < static_cast<size_t>(communicator->ranks); ++rank)
    std::memmove(to + (rank * bytes), from, bytes);
  return Collective("AllGather", communicator, stream);
}

}  // extern "C"
