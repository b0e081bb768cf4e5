#include "analyzer/results/queries/table.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

absl::Status Sort(const QueryTable& table, std::string_view request, std::vector<size_t>& order, std::string& applied) {
  std::optional<bool> rising;
  if (request.ends_with(":asc") || request.ends_with(":desc")) {
    rising = request.ends_with(":asc");
    request = request.substr(0, request.rfind(':'));
  }
  auto column = std::ranges::find(table.columns, request, &QueryTable::Column::name);
  if (column == table.columns.end())
    column = std::ranges::find(table.columns, std::string(request) + "_ns", &QueryTable::Column::name);
  if (column == table.columns.end()) {
    std::vector<std::string> names;
    names.reserve(table.columns.size());
    for (const QueryTable::Column& each : table.columns) names.push_back(each.name);
    return UsageError("unknown_field", fmt::format("cannot sort by {}{}; the fields are {}", Quote(request),
                                                   DidYouMean(request, names), absl::StrJoin(names, ", ")));
  }

  std::vector<Json> keys(table.rows);
  for (size_t row = 0; row < table.rows; ++row) keys[row] = column->cell(row);
  if (!rising) rising = (column->traits & kRising) != 0 || std::ranges::any_of(keys, &Json::is_string);
  std::ranges::stable_sort(order, [&keys, up = *rising](size_t a, size_t b) {
    if (keys[a].is_null() || keys[b].is_null()) return !keys[a].is_null();  // Unknown comes last either way.
    return up ? keys[a] < keys[b] : keys[b] < keys[a];
  });
  applied = column->name + (*rising ? ":asc" : ":desc");
  return absl::OkStatus();
}

Json Remainder(const QueryTable& table, const std::vector<size_t>& rows) {
  Json remainder = {{"rows", rows.size()}};
  for (const QueryTable::Column& column : table.columns) {
    if ((column.traits & kAdds) == 0) continue;
    std::optional<int64_t> sum;
    for (const size_t row : rows) {
      if (const Json cell = column.cell(row); cell.is_number_integer()) sum = sum.value_or(0) + cell.get<int64_t>();
    }
    remainder[column.name] = OrNull(sum);
  }
  return remainder;
}

}  // namespace

absl::StatusOr<Page> PageOf(const QueryTable& table, const Paging& paging) {
  Page page;
  std::vector<size_t> order(table.rows);
  std::iota(order.begin(), order.end(), size_t{0});
  if (const std::string& sort = paging.sort.empty() ? table.default_sort : paging.sort; !sort.empty()) {
    TG_RETURN_IF_ERROR(Sort(table, sort, order, page.sort));
  }
  const auto first = order.begin() + static_cast<ptrdiff_t>(std::min(paging.offset, order.size()));
  const auto last = first + static_cast<ptrdiff_t>(std::min(paging.limit, static_cast<size_t>(order.end() - first)));
  for (auto row = first; row != last; ++row) {
    Json& cells = page.rows.emplace_back(Json::object());
    for (const QueryTable::Column& column : table.columns) cells[column.name] = column.cell(*row);
  }
  order.erase(first, last);
  if (!order.empty()) page.remainder = Remainder(table, order);
  return page;
}

}  // namespace tracegraph
