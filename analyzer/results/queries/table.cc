#include "analyzer/results/queries/table.h"

#include <absl/strings/str_join.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "analyzer/base/error.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

absl::Status Sort(const RowList& list, std::string_view request, Page& page) {
  std::optional<bool> rising;
  if (request.ends_with(":asc") || request.ends_with(":desc")) {
    rising = request.ends_with(":asc");
    request = request.substr(0, request.rfind(':'));
  }
  auto column = std::ranges::find(list.columns, request, &FieldSpec::name);
  if (column == list.columns.end())
    column = std::ranges::find(list.columns, std::string(request) + "_ns", &FieldSpec::name);
  if (column == list.columns.end()) {
    std::vector<std::string> names;
    names.reserve(list.columns.size());
    for (const FieldSpec& each : list.columns) names.emplace_back(each.name);
    return UsageError("unknown_field", fmt::format("cannot sort by {}{}; the fields are {}", Quote(request),
                                                   DidYouMean(request, names), absl::StrJoin(names, ", ")));
  }
  Values keys;
  keys.reserve(list.rows.size());
  for (const void* row : list.rows) keys.push_back(column->get(row));
  const auto is_text = [](const Value& key) { return key.As<std::string>() != nullptr; };
  if (!rising) rising = (column->traits & kRising) != 0 || std::ranges::any_of(keys, is_text);
  std::ranges::stable_sort(page.places, [&keys, up = *rising](size_t a, size_t b) {
    if (keys[a].is_null() || keys[b].is_null()) return !keys[a].is_null();  // Unknown comes last either way.
    return up ? keys[a] < keys[b] : keys[b] < keys[a];
  });
  page.sort = fmt::format("{}:{}", column->name, *rising ? "asc" : "desc");
  return absl::OkStatus();
}

}  // namespace

size_t Page::ColumnNamed(std::string_view name) const {
  const auto column = std::ranges::find(columns, name, &ColumnSpec::name);
  if (column == columns.end()) throw std::out_of_range(fmt::format("no column {}", name));
  return static_cast<size_t>(column - columns.begin());
}

void Page::CutTo(size_t most) {
  CutRows(rows, 0, most, columns, [](const Values& row, size_t i) { return row[i]; }, rest);
  places.resize(rows.size());
}

Value Page::AsValue() const {
  Values list;
  list.reserve(rows.size());
  for (const Values& row : rows) {
    NamedValues record;
    record.reserve(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) record.push_back({std::string(columns[i].name), row[i]});
    list.emplace_back(std::move(record));
  }
  return Value(std::move(list));
}

absl::StatusOr<Page> PageOf(const RowList& list, const Paging& paging) {
  Page page{.columns = {list.columns.begin(), list.columns.end()}, .places = std::vector<size_t>(list.rows.size())};
  std::iota(page.places.begin(), page.places.end(), size_t{0});
  if (!paging.sort.empty()) TG_RETURN_IF_ERROR(Sort(list, paging.sort, page));
  const auto cell = [&list](size_t row, size_t column) { return list.columns[column].get(list.rows[row]); };
  CutRows(page.places, paging.offset, paging.limit, page.columns, cell, page.rest);
  for (const size_t row : page.places) {
    Values& cells = page.rows.emplace_back();
    cells.reserve(page.columns.size());
    for (size_t column = 0; column < page.columns.size(); ++column) cells.push_back(cell(row, column));
  }
  return page;
}

}  // namespace tracegraph
