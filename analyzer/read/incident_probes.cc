#include "analyzer/read/incident_probes.h"

#include "analyzer/read/device_names.h"

namespace tracegraph {
namespace {

std::vector<Fields> ObjectsIn(const Fields& fields, std::string_view key) {
  std::vector<Fields> objects;
  for (const Fields::Element item : fields.List(key)) {
    if (simdjson::dom::object object; item.get(object) == simdjson::SUCCESS) objects.emplace_back(object);
  }
  return objects;
}

schema::ThreadState StateIn(const Fields& fields) {
  return schema::ParseEnum<schema::ThreadState>(fields.Text("state")).value_or(schema::ThreadState::kUnknown);
}

MemoryAtFailure MemoryIn(const Fields& fields, const StackProbes& stacks) {
  MemoryAtFailure memory{fields.Count("step"),       stacks.StackIn(fields),      fields.Count("capacity_bytes"),
                         fields.Count("free_bytes"), fields.Count("grown_bytes"), fields.Text("grown_in"),
                         fields.Flag("fatal")};
  for (const Fields& live : ObjectsIn(fields, "live")) {
    if (const std::optional<LiveBy> by = schema::ParseEnum<LiveBy>(live.Text("by")))
      memory.live.push_back(
          {*by, live.Text("name"), live.Count("bytes").value_or(0), live.Count("storages").value_or(0)});
  }
  return memory;
}

StuckStep StuckIn(const Fields& fields, const StackProbes& stacks) {
  StuckStep stuck{fields.Count("step").value_or(0), fields.Count("tid").value_or(0),
                  fields.Count("duration_ns").value_or(0), fields.Count("typical_ns").value_or(0)};
  for (const Fields& each : ObjectsIn(fields, "threads")) {
    StuckThread thread{each.Count("tid").value_or(0), {}, stacks.StackIn(each), StateIn(each)};
    for (const Fields::Element item : each.List("ranges")) {
      if (std::string_view name; item.get(name) == simdjson::SUCCESS) thread.ranges.emplace_back(name);
    }
    stuck.threads.push_back(std::move(thread));
  }
  simdjson::dom::parser parser;
  if (simdjson::dom::object object; parser.parse(fields.Text("collective")).get(object) == simdjson::SUCCESS) {
    const Fields collective(object);
    stuck.collective = collective.Text("name");
    stuck.group = collective.Text("group");
    stuck.sequence = collective.Count("sequence");
  }
  return stuck;
}

}  // namespace

bool AddIncident(schema::ProbeKind kind, const Fields& fields, const Origin& origin, const StackProbes& stacks,
                 Trace& trace) {
  using enum schema::ProbeKind;
  if (kind == kOutOfMemory) {
    const std::optional<int64_t> bytes = fields.Count("requested_bytes");
    if (!bytes) return false;
    // The failure that was reported when it happened is reported again once it has proved fatal.
    if (fields.Flag("again") && !trace.failed_allocations.empty()) trace.failed_allocations.pop_back();
    trace.failed_allocations.push_back({origin.time, origin.thread, DeviceNumber(fields.Text("device")), *bytes,
                                        fields.Count("allocated_bytes"), fields.Count("reserved_bytes"),
                                        MemoryIn(fields, stacks)});
    return true;
  }
  const std::optional<int64_t> step = fields.Count("step");
  if (!step) return false;
  Incidents& incidents = trace.incidents;
  if (kind == kSlowStep)
    incidents.slow_steps.push_back(
        {*step, stacks.StackIn(fields), StateIn(fields), fields.Count("duration_ns").value_or(0)});
  if (kind == kNonFiniteLoss)
    incidents.non_finite_loss = {*step, stacks.StackIn(fields), fields.Text("value") == "nan"};
  if (kind == kStuck) incidents.stuck = StuckIn(fields, stacks);
  return true;
}

}  // namespace tracegraph
