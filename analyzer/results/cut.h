// Truncates lists. The rows that are left out are counted, and their kAdds columns are summed.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/base/fields.h"

namespace tracegraph {

struct Remainder {
  // Null if the column is not kAdds.
  const Value* SumOf(std::string_view column) const;

  int64_t rows = 0;
  NamedValues sums;                 // One for each kAdds column, null if that sum is unknown.
  std::optional<std::string> more;  // A command that shows the rows.
};
void Declare(FieldList<Remainder>& f);

// Keeps at most `most` of `rows`, from `first` on, and adds the others to `rest`. `cell(row, i)` is the row's value in
// column i.
template <typename Row, typename Columns, typename Cell>
void CutRows(std::vector<Row>& rows, size_t first, size_t most, const Columns& columns, const Cell& cell,
             std::optional<Remainder>& rest) {
  first = std::min(first, rows.size());
  const size_t last = first + std::min(most, rows.size() - first);
  if (last - first == rows.size()) return;
  if (!rest) rest.emplace();
  rest->rows += static_cast<int64_t>(rows.size() - (last - first));
  for (size_t column = 0, place = 0; column < columns.size(); ++column) {
    if ((columns[column].traits & kAdds) == 0) continue;
    if (place == rest->sums.size()) rest->sums.push_back({std::string(columns[column].name)});
    Value& sum = rest->sums[place++].value;
    if ((columns[column].traits & kOverlaps) != 0) continue;
    for (size_t i = 0; i < rows.size(); ++i) {
      const Value value = i < first || i >= last ? cell(rows[i], column) : Value();
      if (const auto* number = value.As<int64_t>()) sum = Value(*number + (sum.is_null() ? 0 : *sum.As<int64_t>()));
    }
  }
  rows.erase(rows.begin() + static_cast<ptrdiff_t>(last), rows.end());
  rows.erase(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(first));
}

// The first rows of a list of declared structs. As a field, it is the list of those rows.
template <typename Row>
struct FirstRows {
  FirstRows() = default;
  FirstRows(std::vector<Row> all, size_t most) : rows(std::move(all)) {
    const RecordType& fields = *RecordOf<Row>();
    CutRows(rows, 0, most, fields, [&fields](const Row& row, size_t i) { return fields[i].get(&row); }, rest);
  }

  int64_t total() const { return std::ssize(rows) + (rest ? rest->rows : 0); }

  static ValueType Type() { return TypeOf<std::vector<Row>>(); }
  Value AsValue() const { return ToValue(rows); }
  void ShortenTexts(size_t width) { tracegraph::ShortenTexts(rows, width); }

  std::vector<Row> rows;
  std::optional<Remainder> rest;
};

// Declares a document's lists that may be cut, and then its field `cut`, which says what each left out.
template <typename Document>
class CutLists {
 public:
  explicit CutLists(FieldList<Document>& fields) : fields_(fields) {}

  template <typename List, typename Owner>
  void Add(std::string_view name, List Owner::* list, std::string_view meaning, ValueType type = List::Type(),
           FieldTraits traits = kPlain) {
    for (FieldSpec sum : *type.item->fields) {
      if ((sum.traits & kAdds) == 0 || std::ranges::count(remainder_, sum.name, &FieldSpec::name) > 0) continue;
      sum.traits = kMayLack;
      sum.meaning = "The sum of this field over the rows left out, if it adds in that list.";
      if constexpr (!field_detail::kIs<List, FirstRows>) sum.type.forms |= ValueType::kNull;
      remainder_.push_back(std::move(sum));
    }
    fields_.AddAs(name, list, std::move(type), meaning, traits);
    rests_.emplace_back(name, [list](const Document& document) { return ToValue((document.*list).rest); });
  }

  void AddCutField() {
    const auto cuts = [rests = rests_](const Document& document) {
      NamedValues all;
      for (const auto& [name, get] : rests) {
        if (Value rest = get(document); !rest.is_null()) all.push_back({std::string(name), std::move(rest)});
      }
      return all;
    };
    fields_.AddAs("cut", cuts, ValueType::MapOf(ValueType::Of(remainder_)),
                  "What was left out of each list that was cut, by its name.");
  }

 private:
  FieldList<Document>& fields_;
  RecordType remainder_ = *RecordOf<Remainder>();
  std::vector<std::pair<std::string_view, std::function<Value(const Document&)>>> rests_;
};

}  // namespace tracegraph
