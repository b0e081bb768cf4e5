// Small elementwise kernels that follow each other on one stream.
#include <absl/container/flat_hash_set.h>

#include <map>

#include "analyzer/analysis/host_waits.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

// In a shorter kernel, the launch and one pass over memory take most of the time.
constexpr Nanos kSmallKernel = 50'000;
constexpr size_t kShortestChain = 3;  // Pairs are everywhere, and fusing one saves little.

using Chain = std::vector<const Edge*>;  // The kernels' kWork edges.

// Other work on the stream ends a chain. So does a sync, since the CPU may need a result.
std::vector<Chain> FindChains(const StepGraph& step) {
  const Trace& trace = step.trace();
  const std::vector<HostWait> waits = FindHostWaits(step);
  const auto waits_before = [&waits](CallId call) {
    return std::ranges::lower_bound(waits, call, {}, &HostWait::call);
  };
  absl::flat_hash_map<NameId, bool> elementwise;
  std::map<Queue, Chain> open;
  std::vector<Chain> chains;
  const auto close = [&chains](Chain& chain) {
    if (chain.size() >= kShortestChain) chains.push_back(chain);
    chain.clear();
  };
  for (const Edge& edge : step.graph.edges) {
    if (edge.cause != Cause::kWork) continue;
    const DeviceOp& op = trace.ops[edge.op];
    const auto [known, added] = elementwise.try_emplace(op.name);
    if (added) known->second = schema::IsElementwiseKernel(trace.names[op.name]);
    const bool fits = known->second && op.call && op.time.length() < kSmallKernel;
    Chain& chain = open[op.queue];
    if (!fits || (!chain.empty() && waits_before(trace.ops[chain.back()->op].call) != waits_before(op.call)))
      close(chain);
    if (fits) chain.push_back(&edge);
  }
  for (auto& [queue, chain] : open) close(chain);
  return chains;
}

// Models fusion: a chain's longest kernel stands for the fused kernel, and the others and their launches take no time.
void Fuse(const StepGraph& step, Lags& lags) {
  const Trace& trace = step.trace();
  absl::flat_hash_set<OpId> ops;
  absl::flat_hash_set<CallId> calls;
  for (const Chain& chain : FindChains(step)) {
    const Edge* kept = *std::ranges::max_element(chain, {}, &Edge::lag);
    for (const Edge* member : chain) {
      if (member == kept) continue;
      ops.insert(member->op);
      if (const CallId call = trace.ops[member->op].call; trace.calls[call].role == schema::ApiRole::kKernelLaunch)
        calls.insert(call);
    }
  }
  ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
    if (ops.contains(edge.op) || (edge.cause == Cause::kCall && calls.contains(edge.call))) lag = 0;
  });
}

Findings FindFusableChains(const RuleInput& c) {
  const Table<PathNode>& nodes = c.paths().nodes();
  int64_t chains = 0;
  int64_t longest = 0;
  Stats kernels;
  PathTally paths;
  for (const StepGraph& step : c.model().slowest()) {
    for (const Chain& chain : FindChains(step)) {
      ++chains;
      longest = std::max<int64_t>(longest, std::ssize(chain));
      PathId common = chain.front()->path;
      for (const Edge* member : chain) {
        kernels.Add(member->lag);
        for (PathId other = member->path; other != common;) {
          PathId& deeper = nodes[other].depth > nodes[common].depth ? other : common;
          deeper = nodes[deeper].parent;
        }
      }
      paths.Add(common, std::ssize(chain));
    }
  }
  if (chains == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  const bool anywhere = path == Paths::kRoot || c.paths().Name(path) == c.analysis.lead().list.marker;
  return {
      {.code = "fusable_chains",
       .path = path,
       .message = fmt::format("{} could be fused into {}{}", Counted(kernels.count, "small elementwise kernel"),
                              FormatCount(chains), anywhere ? "" : ", mostly " + Where(c.paths(), path)),
       .advice = "Fuse them with torch.compile or a kernel of your own; in an optimizer, use its fused or foreach form",
       .query = {.kind = "kernels", .select = SelectText(c.paths(), path), .sort = "count"},
       .evidence =
           {{"chains", chains}, {"kernels", kernels.count}, {"longest_chain", longest}, {"kernel_ns", kernels.total}},
       .assumes = "each chain is one launch that takes as long as its longest kernel; other host time stays",
       .fix = Fuse}};
}

}  // namespace

Rule FusableChainsRule() {
  return {.find = FindFusableChains,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
