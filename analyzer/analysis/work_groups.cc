#include "analyzer/analysis/work_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

// `collect(keep)` groups the things whose place `keep` accepts.
template <typename Collect>
auto Pick(const Selector& selector, Collect collect) {
  auto groups = collect([](Place /*place*/) { return true; });
  if (selector.picks_all()) return groups;
  std::erase_if(groups, [&selector](const auto& group) { return !selector.PicksName(group.name); });
  return groups.empty() ? collect([&selector](Place place) { return selector.PicksWithin(place.path); }) : groups;
}

template <typename Key, typename Group>
std::vector<Group> InOrder(std::map<Key, Group>& groups) {
  std::vector<Group> values;
  values.reserve(groups.size());
  for (auto& [key, group] : groups) values.push_back(std::move(group));
  return values;
}

// Finds a trace's name among groups that are keyed by text, comparing the text only once.
template <typename Group>
class GroupFinder {
 public:
  GroupFinder(const Trace& trace, std::map<std::string_view, Group>& groups) : trace_(trace), groups_(groups) {}

  Group& operator[](NameId name) {
    Group*& group = known_[name];
    if (group == nullptr)
      group = &groups_.try_emplace(trace_.names[name], Group{.name = trace_.names[name]}).first->second;
    return *group;
  }

 private:
  const Trace& trace_;
  std::map<std::string_view, Group>& groups_;
  absl::flat_hash_map<NameId, Group*> known_;
};

template <typename Group>
void AddTime(Group& group, const DeviceOp& op) {
  if (op.timed) {
    group.time.Add(op.time.length());
  } else {
    ++group.untimed;
  }
}

}  // namespace

std::vector<KernelGroup> GroupKernels(const Selection& selection, const Selector& selector) {
  return Pick(selector, [&selection](auto keep) {
    std::map<std::string_view, KernelGroup> groups;
    for (const Scope& scope : selection.scopes) {
      const Trace& trace = scope.trace();
      GroupFinder finder(trace, groups);
      for (const OpId id : scope.ops()) {
        const DeviceOp& op = trace.ops[id];
        if (op.kind != OpKind::kKernel || !keep(scope.PlaceOf(id))) continue;
        KernelGroup& group = finder[op.name];
        if (group.mangled.empty()) group.mangled = trace.names[op.mangled];
        group.communication = op.communication;
        AddTime(group, op);
      }
      for (const auto& [name, stats] : scope.reported().kernels) {
        if (keep(Place{}))
          groups.try_emplace(name, KernelGroup{name, {}, schema::IsCommunicationKernel(name)})
              .first->second.time.Add(stats);
      }
    }
    return InOrder(groups);
  });
}

std::vector<CallGroup> GroupCalls(const Selection& selection, const Selector& selector) {
  return Pick(selector, [&selection](auto keep) {
    std::map<std::string_view, CallGroup> groups;
    for (const Scope& scope : selection.scopes) {
      GroupFinder finder(scope.trace(), groups);
      for (const CallId id : scope.calls()) {
        if (!keep(scope.PlaceOf(id))) continue;
        const Call& call = scope.trace().calls[id];
        CallGroup& group = finder[call.name];
        group.api = call.api;
        group.time.Add(call.time.length());
        if (call.failed) ++group.failed;
      }
      for (const auto& [name, stats] : scope.reported().calls) {
        const schema::Api api = name.starts_with("cuda") ? schema::Api::kRuntime : schema::Api::kDriver;
        if (keep(Place{})) groups.try_emplace(name, CallGroup{name, api}).first->second.time.Add(stats);
      }
    }
    return InOrder(groups);
  });
}

std::vector<CopyGroup> GroupCopies(const Selection& selection, const Selector& selector) {
  return Pick(selector, [&selection](auto keep) {
    std::map<std::string, CopyGroup> groups;
    for (const Scope& scope : selection.scopes) {
      for (const OpId id : scope.ops()) {
        const DeviceOp& op = scope.trace().ops[id];
        if ((op.kind != OpKind::kCopy && op.kind != OpKind::kFill) || !keep(scope.PlaceOf(id))) continue;
        const std::string name = OpName(scope.trace(), op);
        CopyGroup& group =
            groups.try_emplace(name, CopyGroup{name, op.kind, op.direction, op.source, op.destination}).first->second;
        AddTime(group, op);
        if (op.timed && group.bytes)
          group.bytes = op.bytes != kUnknown ? std::optional(SaturatingSum(*group.bytes, op.bytes)) : std::nullopt;
      }
      for (const auto& [kind, stats] : scope.reported().copies) {
        const std::string name = OpName(scope.trace(), {.kind = kind.first, .direction = kind.second});
        if (keep(Place{}))
          groups[name] = {
              .name = name, .kind = kind.first, .direction = kind.second, .time = stats, .bytes = std::nullopt};
      }
    }
    return InOrder(groups);
  });
}

std::string OpName(const Trace& trace, const DeviceOp& op) {
  using schema::MemoryKind;
  using schema::NameOf;
  if (op.kind == OpKind::kKernel) return std::string(trace.names[op.name]);
  std::string name(NameOf(op.kind));
  if (op.kind != OpKind::kCopy) return name;
  if (op.direction != schema::CopyDirection::kUnknown) name += fmt::format(" {}", NameOf(op.direction));
  if (op.source == MemoryKind::kUnknown && op.destination == MemoryKind::kUnknown) return name;
  return name + fmt::format(" ({} to {})", NameOf(op.source), NameOf(op.destination));
}

}  // namespace tracegraph
