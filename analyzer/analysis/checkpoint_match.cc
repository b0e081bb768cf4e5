#include "analyzer/analysis/checkpoint_match.h"

#include <algorithm>
#include <map>
#include <set>

namespace tracegraph {
namespace {

constexpr size_t kMostCandidates = 2000;

size_t SharedEnds(std::string_view a, std::string_view b) {
  const auto head = std::ranges::mismatch(a, b).in1 - a.begin();
  const auto tail = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  return std::min({static_cast<size_t>(head + tail), a.size(), b.size()});
}

// Pairs each missing parameter with the extra checkpoint entry of the same shape and dtype whose name is most similar.
void GuessRenames(std::vector<ParameterMatch>& rows) {
  const auto kind = [](const Parameter& each) { return std::pair(each.shape, CommonDtypeName(each.dtype)); };
  std::map<std::pair<Shape, std::string>, std::vector<ParameterMatch*>> extras;
  for (ParameterMatch& row : rows) {
    if (row.match == Match::kExtra) extras[kind(*row.stored)].push_back(&row);
  }
  for (ParameterMatch& row : rows) {
    if (row.match != Match::kMissing) continue;
    std::vector<ParameterMatch*>& candidates = extras[kind(*row.model)];
    if (candidates.empty() || candidates.size() > kMostCandidates) continue;
    const auto best = std::ranges::max_element(
        candidates, {}, [&row](const ParameterMatch* extra) { return SharedEnds(row.model->key, extra->stored->key); });
    row.likely_key = (*best)->stored->key;
    (*best)->likely_key = row.model->key;
    candidates.erase(best);
  }
}

}  // namespace

std::vector<ParameterMatch> MatchCheckpoint(const std::vector<Parameter>& model, const std::vector<Parameter>& stored) {
  std::map<std::string_view, const Parameter*> entries;
  for (const Parameter& entry : stored) entries[entry.key] = &entry;
  const auto tensor_of = [](const Parameter& each) {
    return std::pair<std::string_view, std::string_view>(each.root, each.tied_to.empty() ? each.key : each.tied_to);
  };
  std::set<std::string_view> roots;
  std::map<std::pair<std::string_view, std::string_view>, const Parameter*>
      by_tensor;  // A tied tensor needs only one of its names in the checkpoint.
  for (const Parameter& each : model) {
    if (!entries.contains(each.key)) continue;
    roots.insert(each.root);
    by_tensor[tensor_of(each)] = entries[each.key];
  }

  std::vector<ParameterMatch> rows;
  std::set<std::string_view> used;
  for (const Parameter& each : model) {
    if (!roots.empty() && !roots.contains(each.root)) continue;
    const Parameter* entry = entries.contains(each.key) ? entries[each.key] : by_tensor[tensor_of(each)];
    const bool same =
        entry != nullptr && entry->shape == each.shape && CommonDtypeName(entry->dtype) == CommonDtypeName(each.dtype);
    rows.push_back({&each, entry, entry == nullptr ? Match::kMissing : Match::kMismatched});
    if (same) rows.back().match = Match::kMatched;
    used.insert(each.key);
  }
  for (const auto& [key, entry] : entries) {
    if (!used.contains(key)) rows.push_back({nullptr, entry, Match::kExtra});
  }
  GuessRenames(rows);
  return rows;
}

}  // namespace tracegraph
