#include "analyzer/read/stack_probes.h"

#include <algorithm>

namespace tracegraph {
namespace {

SourceLine SourceIn(const Fields& fields) {
  return {fields.Text("file"), fields.Count("line"), fields.Text("function")};
}

}  // namespace

StackId StackProbes::StackIn(const Fields& fields, std::string_view key) const {
  const std::optional<uint64_t> id = fields.Id(key);
  const auto found = id ? stacks_.find(*id) : stacks_.end();
  return found != stacks_.end() ? found->second : StackId();
}

bool StackProbes::AddStack(const Fields& fields) {
  const std::optional<uint64_t> id = fields.Id("id");
  const std::optional<uint64_t> address = fields.Id("address");
  if (!id) return false;
  StackId stack = StackIn(fields, "caller");
  for (const SourceLine& frame : address ? symbols_.At(fields.Text("binary"), fields.Text("build_id"), *address)
                                         : std::vector{SourceIn(fields)}) {
    const auto line = static_cast<int32_t>(std::min<int64_t>(frame.line.value_or(0), INT32_MAX));
    stack = trace_.stacks.Add(
        {stack, trace_.names.Intern(frame.file), trace_.names.Intern(frame.function), line, address.has_value()});
  }
  stacks_[*id] = stack;
  return true;
}

bool StackProbes::AddSample(const Fields& fields, const Origin& origin) {
  const std::optional<int64_t> tid = fields.Count("tid");
  trace_.samples.push_back(
      {origin.time - fields.Count("age_ns").value_or(0), tid ? trace_.ThreadOf(*tid) : origin.thread, StackIn(fields),
       schema::ParseEnum<schema::ThreadState>(fields.Text("state")).value_or(schema::ThreadState::kUnknown)});
  return true;
}

bool StackProbes::AddSampling(const Fields& fields, const Origin& origin) {
  const auto length = [&fields](std::string_view key) { return fields.Count(key).value_or(0); };
  const Nanos read = origin.time - length("age_ns");
  trace_.samplings.push_back({{read - length("wait_ns"), read}, length("pause_ns")});
  return true;
}

bool StackProbes::AddCaller(const Fields& fields) {
  const std::optional<schema::CallerOf> of = schema::ParseEnum<schema::CallerOf>(fields.Text("of"));
  if (of) trace_.callers.push_back({*of, trace_.names.Intern(fields.Text("name")), StackIn(fields)});
  return of.has_value();
}

bool StackProbes::AddCompilation(const Fields& fields) {
  const std::optional<int64_t> duration = fields.Count("duration_ns");
  if (!duration) return false;
  trace_.compilations.push_back(
      {SourceIn(fields), fields.Count("step").value_or(0), *duration, fields.Flag("again"), fields.Text("reason")});
  return true;
}

bool StackProbes::AddGraphBreak(const Fields& fields) {
  trace_.graph_breaks.push_back({SourceIn(fields), fields.Text("reason")});
  return true;
}

void StackProbes::Finish() {
  std::ranges::stable_sort(trace_.samples, {}, &StackSample::time);
  std::ranges::stable_sort(trace_.samplings, {}, [](const Sampling& each) { return each.wait.end; });
  for (size_t i = 1; i < trace_.samplings.size(); ++i) {
    Sampling& each = trace_.samplings[i];
    const Nanos previous = trace_.samplings[i - 1].wait.end;
    each.wait.start = std::max(each.wait.start, previous);
    each.pause = std::min(each.pause, each.wait.start - previous);
  }
  symbols_.AddGaps(trace_.gaps);
}

}  // namespace tracegraph
