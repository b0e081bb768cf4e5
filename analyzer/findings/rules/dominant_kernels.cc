// Finds the GPU work that takes the most time on the critical path.
#include <map>

#include "analyzer/analysis/host_waits.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

constexpr size_t kMostKernels = 3;
constexpr Nanos kDominantOneIn = 10;  // Without a replay, a kernel below 1/N of all kernel time may not matter at all.

// Instances of one kernel template are reported together, as a family.
std::string FamilyOf(std::string_view kernel) {
  const std::string_view functor = schema::KernelFunctor(kernel);
  const std::string_view name = schema::ShortKernelName(kernel);
  return functor.empty() ? std::string(name) : fmt::format("{}<{}>", name, functor);
}

class Families {
 public:
  // The operation's family, or empty for collectives and pageable memcpys, which have their own rules.
  std::string_view Of(const Trace& trace, const DeviceOp& op) {
    if (op.communication || IsPageableTransfer(op)) return {};
    if (op.kind != OpKind::kKernel) return other_ = OpName(trace, op);
    const auto [entry, added] = kernels_.try_emplace(op.name);
    if (added) entry->second = FamilyOf(trace.names[op.name]);
    return entry->second;
  }

 private:
  absl::flat_hash_map<NameId, std::string> kernels_;
  std::string other_;
};

struct Family {
  OpKind kind{};
  std::string_view example;
  int64_t count = 0;
  Nanos time = 0;
  PathTally paths;
};

Edit SpeedUp(const std::string& family, double factor) {
  return [family, factor](const StepGraph& step, Lags& lags) {
    Families families;
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      if (edge.cause == Cause::kWork && families.Of(step.trace(), step.trace().ops[edge.op]) == family)
        Scale(lag, factor);
    });
  };
}

Finding KernelFinding(const std::string& name, const Family& family) {
  Finding finding{.code = "dominant_kernel", .subject = name};
  if (family.kind == OpKind::kKernel) {
    finding.advice =
        "Look at it with Nsight Compute. Lower precision, a better layout or a tuned library kernel may apply";
    finding.query = {.kind = "kernels", .select = std::string(schema::ShortKernelName(family.example).substr(0, 120))};
  } else if (family.kind == OpKind::kGraph) {
    finding.advice = "Record with --cuda-graph-trace=node to see the kernels inside the graph";
    finding.query = {.kind = "critical-path"};
  } else {
    finding.code = "dominant_copy";
    finding.advice = "Move fewer bytes, or move them on a stream of their own while kernels run";
    finding.query = {.kind = "copies"};
  }
  return finding;
}

// Without a replay, a finding can only give a kernel's share of all kernel time.
Findings FromTotals(const RuleInput& c) {
  std::map<std::string, Family> families;
  Nanos total = 0;
  for (const auto& [name, group] : c.analysis.by_name().kernels) {
    total = SaturatingSum(total, group.time.total);
    // A collective's time is mostly waiting for other ranks, which tuning the kernel would not shorten.
    if (schema::IsCommunicationKernel(name)) continue;
    Family& family = families.try_emplace(FamilyOf(name), Family{OpKind::kKernel, name}).first->second;
    family.count = SaturatingSum(family.count, group.time.count);
    family.time = SaturatingSum(family.time, group.time.total);
  }
  Findings findings;
  for (const auto* entry : Largest(families, kMostKernels, std::max<Nanos>(total / kDominantOneIn, 1))) {
    const auto& [name, family] = *entry;
    Finding& finding = findings.emplace_back(KernelFinding(name, family));
    finding.message = fmt::format("{} takes {} of all kernel time ({} in {})", Quote(name),
                                  FormatPercent(static_cast<double>(family.time), static_cast<double>(total)),
                                  FormatDuration(family.time), Counted(family.count, "run"));
    finding.evidence = {{"count", family.count}, {"kernel_ns", family.time}};
  }
  return findings;
}

Findings FindDominantKernels(const RuleInput& c) {
  if (c.analysis.model() == nullptr) return FromTotals(c);
  Families names;
  std::map<std::string, Family, std::less<>> families;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (edge.cause != Cause::kWork) return;
    const DeviceOp& op = step.trace().ops[edge.op];
    const std::string_view name = names.Of(step.trace(), op);
    if (name.empty()) return;
    Family& family =
        families.try_emplace(std::string(name), Family{op.kind, step.trace().names[op.name]}).first->second;
    ++family.count;
    family.time += length;
    family.paths.Add(edge.path, length);
  });
  Findings findings;
  for (const auto* entry : Largest(families, kMostKernels, c.least())) {
    const auto& [name, family] = *entry;
    Finding& finding = findings.emplace_back(KernelFinding(name, family));
    finding.path = family.paths.Heaviest(c.paths());
    finding.message =
        fmt::format("{} is {} of the critical path ({} in {}), launched {}", Quote(name),
                    FormatPercent(static_cast<double>(family.time), static_cast<double>(c.model().wall_ns())),
                    FormatDuration(family.time), Counted(family.count, "run"), Where(c.paths(), finding.path));
    finding.evidence = {{"count", family.count}, {"critical_ns", family.time}};
    finding.assumes = "it runs twice as fast";
    finding.fix = SpeedUp(name, 0.5);
    finding.ceiling = SpeedUp(name, 0);
  }
  return findings;
}

}  // namespace

Rule DominantKernelsRule() {
  return {.find = FindDominantKernels,
          .category = Category::kSpeed,
          .basis = Basis::kProfile,
          .needs = {Evidence::kDeviceWork}};
}

}  // namespace tracegraph
