#include "analyzer/results/cut.h"

namespace tracegraph {

const Value* Remainder::SumOf(std::string_view column) const {
  const auto sum = std::ranges::find(sums, column, &NamedValue::name);
  return sum != sums.end() ? &sum->value : nullptr;
}

void Declare(FieldList<Remainder>& f) {
  f.Add("rows", &Remainder::rows, "How many rows were left out. Their sums stand beside it, for the fields that add.");
  f.Splice(&Remainder::sums, TypeOf<std::optional<int64_t>>());
  f.Add("more", &Remainder::more, "A command that shows them.", kMayLack);
}

}  // namespace tracegraph
