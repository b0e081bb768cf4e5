#include "analyzer/results/summary.h"

#include <algorithm>
#include <array>
#include <map>

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/results/memory_figures.h"
#include "analyzer/results/queries/findings.h"
#include "analyzer/results/summary_parts.h"
#include "analyzer/results/totals.h"

namespace tracegraph {
namespace {

constexpr size_t kLargestSummary = size_t{16} << 10;
constexpr size_t kLargestPacket = size_t{256} << 10;

// Tried in turn until the document fits.
constexpr auto kSummaryBounds =
    std::to_array<Bounds>({{8, 16, 200}, {6, 16, 120}, {4, 8, 80}, {2, 4, 40}, {1, 2, 20}, {1, 1, 5}});
constexpr auto kPacketBounds =
    std::to_array<Bounds>({{30, 64, 300}, {20, 64, 200}, {12, 32, 120}, {6, 16, 80}, {2, 4, 40}, {1, 1, 10}});

// The first rows of a query kind.
struct Section {
  std::string field;
  std::string kind;
  std::string sort;
  std::vector<const char*> columns;  // Empty for all.
};

// Cuts every list to its bound, and notes in `cut` how much that left out and where the rest is.
class PacketBuilder {
 public:
  PacketBuilder(const DiagnosedAnalysis& analysis, const Speller& spell)
      : analysis_(analysis),
        spell_(spell),
        selection_(analysis.selection()),
        diagnosis_(analysis.diagnosis()),
        totals_(TotalsJson(analysis)),
        devices_(DevicesJson(analysis)) {}

  Json Build(std::string_view name, const Bounds& bounds, const std::vector<Section>& sections, const Json& extra) {
    bounds_ = bounds;
    cut_ = Json::object();
    Json packet = NewDocument(name);
    packet["provenance"] = ProvenanceJson(selection_, bounds);
    packet["health"] = HealthJson(selection_);
    packet["updates"] = StepsJson(selection_, bounds);
    packet["totals"] = totals_;
    packet["devices"] = First("devices", devices_, spell_(RankSummaryRequest{}));
    packet["cross_rank_uncertainty_ns"] = selection_.scopes.size() > 1 ? OrNull(analysis_.job().uncertainty()) : Json();
    packet["memory"] = MemoryFigures(analysis_);
    packet["findings"] = TopFindings();
    packet["coverage"] = PageOf(TableOfCoverage(diagnosis_.coverage), {}).value().rows;
    for (Json& row : packet["coverage"]) ShortenTexts(row["reason"], bounds.text);
    for (const Section& section : sections) packet[section.field] = Top(section);
    packet.update(extra);
    packet["gaps"] = First("gaps", GapsJson(diagnosis_.gaps), spell_(QueryRequest{"coverage"}));
    packet["cut"] = cut_;
    packet["next"] = Next(packet);
    // No command is this long but for a path that is, and then only a shortened one fits.
    if (bounds.rows == 1) {
      for (const char* field : {"cut", "next", "findings"}) ShortenTexts(packet[field], 10 * bounds.text);
    }
    return packet;
  }

 private:
  Json Next(const Json& packet) const {
    Json next = Json::array();
    if (const Findings& all = diagnosis_.findings; !all.empty() && all.front().category != Category::kWarning) {
      next.push_back(spell_(all.front().query));
      if (all.front().gain_ns) next.push_back(spell_(FixRequest{all.front().id}));
    } else if (!packet["spans"].empty() && (HasAttribution(selection_) || packet["kernels"].empty())) {
      next.push_back(spell_(QueryRequest{"tree"}));
    } else {
      next.push_back(spell_(QueryRequest{packet["kernels"].empty() ? "api" : "kernels"}));
    }
    return next;
  }

  // The categories take turns, so that a long run of small gains hides neither a leak nor a warning.
  Json TopFindings() {
    const Findings& all = diagnosis_.findings;
    std::vector<std::pair<size_t, size_t>> turns;  // The place within its category, and the row.
    for (size_t row = 0; row < all.size(); ++row) {
      const bool same = row > 0 && all[row].category == all[row - 1].category;
      turns.emplace_back(same ? turns.back().first + 1 : 0, row);
    }
    std::ranges::sort(turns);
    turns.resize(std::min(turns.size(), bounds_.rows));
    std::ranges::sort(turns, {}, [](const auto& turn) { return turn.second; });
    Findings shown;
    size_t offset = 0;
    for (const auto& [place, row] : turns) {
      offset += row == offset ? 1 : 0;
      shown.push_back(all[row]);
    }
    if (shown.size() < all.size()) {
      cut_["findings"] = {{"rows", all.size() - shown.size()},
                          {"more", spell_(QueryRequest{.kind = "findings", .offset = offset})}};
    }
    Json list =
        PageOf(TableOfFindings(selection_.paths, std::move(shown), spell_), {.limit = bounds_.rows}).value().rows;
    for (Json& row : list) {
      ShortenTexts(row["path"], bounds_.text);
      ShortenTexts(row["evidence"], 2 * bounds_.text);
    }
    return list;
  }

  Json First(const std::string& name, const Json& list, const std::string& more) {
    Json first(list.begin(), list.begin() + static_cast<ptrdiff_t>(std::min(list.size(), bounds_.items)));
    if (first.size() < list.size()) cut_[name] = {{"rows", list.size() - first.size()}, {"more", more}};
    ShortenTexts(first, std::max<size_t>(2 * bounds_.text, 32));
    return first;
  }

  Json Top(const Section& section) {
    const auto [table, added] = tables_.try_emplace(section.kind);
    if (added)
      table->second = FindQueryKind(section.kind).value()->build(analysis_, Selector(selection_.paths, ""), spell_);
    const Page page = PageOf(table->second, {.sort = section.sort, .limit = bounds_.rows}).value();
    const auto pick = [&section](const Json& row) {
      Json picked = section.columns.empty() ? row : Json::object();
      for (const char* field : section.columns) {
        if (row.contains(field)) picked[field] = row[field];
      }
      return picked;
    };
    Json rows = Json::array();
    for (const Json& row : page.rows) rows.push_back(pick(row));
    ShortenTexts(rows, std::max<size_t>(bounds_.text, 16));
    if (!page.remainder.is_null()) {
      Json& cut = cut_[section.field] = {{"rows", page.remainder["rows"]}};
      cut.update(pick(page.remainder));
      cut["more"] = spell_(QueryRequest{.kind = section.kind, .sort = section.sort, .offset = rows.size()});
    }
    return rows;
  }

  const DiagnosedAnalysis& analysis_;
  const Speller& spell_;
  const Selection& selection_;
  const Diagnosis& diagnosis_;
  Json totals_;
  Json devices_;
  std::map<std::string, QueryTable> tables_;
  Bounds bounds_;
  Json cut_;
};

std::vector<Section> SummarySections(const Selection& selection) {
  const bool timeline = selection.scopes.front().trace().has_timeline;
  return {{"spans",
           "spans",
           timeline ? "self_ns" : "total_ns",
           {"path", "count", "total_ns", "self_ns", "kernels", "kernel_ns"}},
          {"kernels", "kernels", "total_ns", {"short_name", "functor", "count", "total_ns"}}};
}

Json Fit(const DiagnosedAnalysis& analysis, const Speller& spell, std::string_view name, std::span<const Bounds> bounds,
         size_t bytes, const std::vector<Section>& sections, const Json& extra) {
  PacketBuilder builder(analysis, spell);
  Json packet;
  for (const Bounds& each : bounds) {
    packet = builder.Build(name, each, sections, extra);
    if (ToJsonText(packet).size() <= bytes) break;
  }
  return packet;
}

}  // namespace

Json Summarize(const DiagnosedAnalysis& analysis, const Speller& spell) {
  return Fit(analysis, spell, "summary", kSummaryBounds, kLargestSummary, SummarySections(analysis.selection()),
             Json::object());
}

Json BuildPacket(const DiagnosedAnalysis& analysis, const Speller& spell, const Json& comparison) {
  std::vector<Section> sections = SummarySections(analysis.selection());
  sections.insert(sections.end(), {{"critical_path", "critical-path"},
                                   {"idle", "idle"},
                                   {"syncs", "syncs"},
                                   {"launches", "launches"},
                                   {"copies", "copies"},
                                   {"api", "api"},
                                   {"allocations", "memory"},
                                   {"ranks", "ranks"},
                                   {"collectives", "collectives"},
                                   {"modules", "modules"},
                                   {"gradients", "gradients", "norm:asc"}});
  return Fit(analysis, spell, "report", kPacketBounds, kLargestPacket, sections, {{"comparison", comparison}});
}

}  // namespace tracegraph
