// Finds the GPU work that takes the most time on the critical path.
#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/analysis/host_waits.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

constexpr size_t kMostKernels = 3;
constexpr Nanos kDominantOneIn = 10;  // Without a replay, a kernel below 1/N of all kernel time may not matter at all.

// Instances of one template are one cause.
std::string FamilyOf(std::string_view kernel,
                     std::string_view (*name_of)(std::string_view) = schema::QualifiedKernelName) {
  const std::string_view functor = schema::KernelFunctor(kernel);
  return functor.empty() ? std::string(name_of(kernel)) : fmt::format("{}<{}>", name_of(kernel), functor);
}

class Families {
 public:
  // The operation's family, or empty for collectives and pageable memcpys, which have their own rules.
  std::string_view Of(const Trace& trace, const DeviceOp& op) {
    if (op.communication) return {};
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
  double floor_ns = 0;  // Of the runs whose roofline is known, and their time.
  double roofed_ns = 0;
};

// The short name, unless a kernel of another namespace has that too.
template <typename Map>
std::string ShownName(const Map& families, const std::string& name) {
  const auto short_name = [](const auto& entry) {
    return entry.second.kind == OpKind::kKernel ? FamilyOf(entry.second.example, schema::ShortKernelName) : entry.first;
  };
  const std::string own = short_name(*families.find(name));
  return std::ranges::count(families, own, short_name) == 1 ? own : name;
}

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
        "Look at it with Nsight Compute. A better layout, a tuned library kernel or lower precision (which changes "
        "numerics) may apply";
    finding.query = {.kind = "kernels", .select = std::string(schema::ShortKernelName(family.example).substr(0, 120))};
  } else if (family.kind == OpKind::kGraph) {
    finding.advice = "Record with --cuda-graph-trace=node to see the kernels inside the graph";
    finding.query = {.kind = "critical-path"};
  } else {
    finding.code = "dominant_copy";
    finding.advice = name.find("pageable") != std::string::npos
                         ? "Copy from pinned memory, which is faster and lets the host go on, and move fewer bytes"
                         : "Move fewer bytes, or move them on a stream of their own while kernels run";
    finding.query = {.kind = "copies"};
  }
  return finding;
}

// A kernel near its roofline cannot run twice as fast.
void AllowForRoofline(const std::string& family, double efficiency, Finding& finding) {
  constexpr double kNear = 0.55;
  finding.evidence.emplace_back("efficiency", std::round(1000 * efficiency) / 1000);
  if (efficiency < kNear) return;
  finding.message += efficiency > 1 ? "; it is faster than its roofline allows"
                                    : fmt::format("; it runs at {} of its roofline", FormatPercent(efficiency, 1));
  finding.advice =
      "The kernel is near what this GPU can do. Give it less work, or use a narrower type, which changes numerics";
  finding.assumes = "it gets halfway to the best that real kernels reach";
  const double left = std::min(efficiency / factor::kOfTensorPeak.best, 1.0);
  finding.ceiling = nullptr;
  finding.fix = SpeedUp(family, (1 + left) / 2);
  finding.best = SpeedUp(family, left);
  finding.worst = SpeedUp(family, 1);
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
  // Totals are over all ranks and devices, and the steps' time is that of one.
  Nanos devices = 0;
  for (const RankProfile* rank : c.analysis.profiles()) devices += std::max<Nanos>(std::ssize(rank->devices), 1);
  const bool timed = c.analysis.WallTime() > 0;
  Nanos all = total;
  for (const auto& [name, copies] : c.analysis.by_name().copies) {
    families[name] = {copies.sort.kind, name, copies.time.count, copies.time.total};
    all = SaturatingSum(all, copies.time.total);
  }
  Findings findings;
  for (const auto* entry :
       Largest(families, kMostKernels, std::max<Nanos>(total / kDominantOneIn, 1), all / kDominantOneIn)) {
    const Family& family = entry->second;
    const bool kernel = family.kind == OpKind::kKernel;
    if (!kernel && family.time < all / kDominantOneIn) continue;
    const std::string name = ShownName(families, entry->first);
    Finding& finding = findings.emplace_back(KernelFinding(name, family));
    finding.owned_ns = family.time / devices;
    finding.message =
        fmt::format("{} takes {} of all {} time ({} in {})", Quote(name),
                    FormatPercent(static_cast<double>(family.time), static_cast<double>(kernel ? total : all)),
                    kernel ? "kernel" : "GPU", FormatDuration(family.time), Counted(family.count, "run"));
    if (timed)
      finding.message +=
          fmt::format(", which is {} of the step",
                      FormatPercent(static_cast<double>(finding.owned_ns), static_cast<double>(c.analysis.WallTime())));
    finding.evidence = {{"count", family.count}, {kernel ? "kernel_ns" : "copy_ns", family.time}};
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
    const OperatorWork* owner = c.analysis.WorkOf(*step.scope).OwnerOf(edge.op);
    const std::optional<double> efficiency = owner != nullptr ? owner->Efficiency() : std::nullopt;
    family.floor_ns += efficiency.value_or(0) * static_cast<double>(length);
    family.roofed_ns += efficiency ? static_cast<double>(length) : 0;
  });
  Findings findings;
  for (const auto* entry : Largest(families, kMostKernels, c.least(), c.large())) {
    const auto& [key, family] = *entry;
    const std::string name = ShownName(families, key);
    Finding& finding = findings.emplace_back(KernelFinding(name, family));
    finding.path = family.paths.Heaviest(c.paths());
    finding.message =
        fmt::format("{} is {} of the critical path ({} in {}), launched {}", Quote(name),
                    FormatPercent(static_cast<double>(family.time), static_cast<double>(c.model().wall_ns())),
                    FormatDuration(family.time), Counted(family.count, "run"), Where(c.paths(), finding.path));
    finding.evidence = {{"count", family.count}, {"critical_ns", family.time}};
    finding.assumes = "it runs twice as fast";
    finding.fix = SpeedUp(key, 0.5);
    finding.ceiling = SpeedUp(key, 0);
    finding.owned_ns = family.time;
    if (2 * family.roofed_ns > static_cast<double>(family.time))
      AllowForRoofline(key, family.floor_ns / family.roofed_ns, finding);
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
