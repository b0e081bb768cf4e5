// The kinds `kernels`, `api` and `copies`.
#include <cmath>

#include "analyzer/analysis/work_groups.h"
#include "analyzer/results/queries/kinds.h"
#include "schema/kernel_names.h"

namespace tracegraph {
void Declare(FieldList<KernelGroup>& f) {
  using Row = KernelGroup;
  f.Add("name", &Row::name, "The kernel's full name, demangled.");
  f.Add(
      "short_name", [](const Row& row) { return schema::ShortKernelName(row.name); },
      "That name without namespaces, template arguments and parameters.", kShown);
  f.Add(
      "functor", [](const Row& row) { return NonEmpty(schema::KernelFunctor(row.name)); },
      "For a generic kernel, the operation that it applies.");
  f.Add("mangled_name", [](const Row& row) { return NonEmpty(row.mangled); }, "The mangled name, if the trace has it.");
  AddTimeFields(f, "How often it ran.", "Its time on the GPU. Runs that overlap count twice.");
  f.Add("untimed", &Row::untimed, "Further runs whose times were not recorded.", kAdds);
  f.Add("communication", &Row::communication,
        "It is a collective's kernel, whose time includes waiting for other ranks.");
}

void Declare(FieldList<CallGroup>& f) {
  f.Add("name", &CallGroup::name, "The function.", kShown);
  f.Add("api", &CallGroup::api, "The API that it belongs to.");
  AddTimeFields(f, "How often it was called.", "Host time in it.");
  f.Add("failed", &CallGroup::failed, "How many calls returned an error.", kAdds);
}

void Declare(FieldList<CopyGroup>& f) {
  using Row = CopyGroup;
  // The first value of each of these enums is `unknown`.
  const auto known = [](auto Row::* member) {
    return [member](const Row& row) { return If(static_cast<int>(row.*member) != 0, row.*member); };
  };
  const auto rate = [](const Row& row) -> std::optional<int64_t> {
    constexpr double kLargestExactInJson = 9e15;
    if (!row.bytes || row.time.total == 0) return std::nullopt;
    return std::llround(
        std::min(1e9 * static_cast<double>(*row.bytes) / static_cast<double>(row.time.total), kLargestExactInJson));
  };
  f.Add("name", &Row::name, "The kind, the direction and the kinds of memory together.", kShown);
  f.Add("kind", &Row::kind, "`copy` for memcpy, and `fill` for memset.");
  f.Add("direction", known(&Row::direction), "From where to where it copies.");
  f.Add("source", known(&Row::source), "The kind of memory that it reads.");
  f.Add("destination", known(&Row::destination), "The kind of memory that it writes.");
  AddTimeFields(f, "How many there were.", "Their time on the GPU.");
  f.Add("bytes", &Row::bytes, kBytes, "How much they moved; null if that of any is unknown.", kShownSum);
  f.Add("bytes_per_second", rate, kBytesPerSecond, "Those bytes over that time.", kShown);
  f.Add("untimed", &Row::untimed, "Further ones whose times were not recorded.", kAdds);
}

namespace {

QueryRows<KernelGroup> ListKernels(const QueryInput& input) {
  return {GroupKernels(input.selection(), input.selector), "total_ns"};
}

QueryRows<CallGroup> ListCalls(const QueryInput& input) {
  return {GroupCalls(input.selection(), input.selector), "total_ns"};
}

QueryRows<CopyGroup> ListCopies(const QueryInput& input) {
  return {GroupCopies(input.selection(), input.selector), "total_ns"};
}

}  // namespace

QueryKind KernelsKind() { return MakeKind("kernels", "a kernel name", ListKernels); }

QueryKind ApiKind() { return MakeKind("api", "a runtime or driver function", ListCalls); }

QueryKind CopiesKind() { return MakeKind("copies", "a kind of copy, or fills", ListCopies); }

}  // namespace tracegraph
