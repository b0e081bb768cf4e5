#include "analyzer/results/summary.h"

#include <algorithm>
#include <array>
#include <map>

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

constexpr size_t kLargestSummary = size_t{16} << 10;
constexpr size_t kLargestReport = size_t{256} << 10;

// Tried in turn until the document fits.
constexpr auto kSummaryBounds =
    std::to_array<Bounds>({{8, 16, 200}, {6, 16, 120}, {4, 8, 80}, {2, 4, 40}, {1, 2, 20}, {1, 1, 5}});
constexpr auto kReportBounds =
    std::to_array<Bounds>({{30, 64, 300}, {20, 64, 200}, {12, 32, 120}, {6, 16, 80}, {2, 4, 40}, {1, 1, 10}});

// A list of a summary or a report that holds the first rows of a query kind.
template <typename Document>
struct Section {
  std::string_view field;
  Page Document::* page;
  std::string_view kind;
  std::string_view meaning;
  std::string_view sort;                  // Empty for the kind's own order.
  std::vector<std::string_view> columns;  // Empty for all.
  FieldTraits traits = kPlain;
};

// Totals from another tool have no self times.
std::vector<Section<Summary>> SummarySections(bool has_timeline = true) {
  return {
      {"spans",
       &Summary::spans,
       "spans",
       "The span paths with the most host time of their own.",
       has_timeline ? "self_ns" : "total_ns",
       {"path", "count", "total_ns", "self_ns", "kernels", "kernel_ns"}},
      {"kernels",
       &Summary::kernels,
       "kernels",
       "The kernels with the most time.",
       "total_ns",
       {"short_name", "functor", "count", "total_ns"}},
      {"classes", &Summary::classes, "classes", "The classes of kernels with the most time.", "total_ns", {}, kAdded}};
}

std::vector<Section<Report>> ReportSections() {
  return {{"critical_path", &Report::critical_path, "critical-path", "The largest parts of the critical path."},
          {"idle", &Report::idle, "idle", "What the GPUs waited for longest."},
          {"syncs", &Report::syncs, "syncs", "The calls that waited longest for the GPU."},
          {"launches", &Report::launches, "launches", "The span paths that launch most often."},
          {"copies", &Report::copies, "copies", "The memcpys and memsets that took longest."},
          {"api", &Report::api, "api", "The runtime and driver functions that took longest."},
          {"allocations", &Report::allocations, "memory", "The largest allocations."},
          {"ranks", &Report::ranks, "ranks", "The ranks that others waited for longest."},
          {"collectives", &Report::collectives, "collectives", "The collectives with the longest waits."},
          {"modules", &Report::modules, "modules", "The first of the model's modules."},
          {"gradients", &Report::gradients, "gradients", "The gradients with the smallest norms.", "norm:asc"}};
}

RecordType OnlyColumns(RecordType fields, const std::vector<std::string_view>& wanted) {
  std::erase_if(fields, [&wanted](const FieldSpec& field) {
    return !wanted.empty() && std::ranges::count(wanted, field.name) == 0;
  });
  return fields;
}

template <typename Document>
void DeclareSummary(FieldList<Document>& f) {
  CutLists<Document> lists(f);
  const auto add_sections = [&lists](const auto& sections) {
    for (const auto& section : sections) {
      const RecordType& row = *FindQueryKind(section.kind).value()->row;
      lists.Add(section.field, section.page, section.meaning,
                ValueType::ListOf(ValueType::Of(OnlyColumns(row, section.columns))), section.traits);
    }
  };
  f.Add("provenance", &Summary::provenance, "Where the recording came from.");
  f.Add("health", &Summary::health, "Whether the input is sound.");
  f.Add("run", &Summary::run, "All the steps after warm-up.", kAdded);
  f.Add("updates", &Summary::steps, "Which steps were analysed, and how they compare with the others.");
  f.Add("totals", &Summary::totals, "What the analysed steps hold.");
  lists.Add("devices", &Summary::devices, "How each GPU spent the analysed steps.");
  f.Add("cross_rank_uncertainty_ns", &Summary::cross_rank_uncertainty_ns, kNs, kUncertaintyMeaning);
  f.Add("memory", &Summary::memory, "Memory in the analysed steps.");
  lists.Add("findings", &Summary::findings,
            "Faults, then gains in time from the largest down, then waste, then warnings.");
  f.Add("plan", &Summary::plan, "Up to four fixes of `whatif --try`, in the order that gains most.", kAdded);
  f.Add("efficiency", &Summary::efficiency, "How much of the GPU's peak the analysed steps use.", kAdded);
  f.Add("coverage", &Summary::coverage, "How much there is of each kind of evidence.");
  add_sections(SummarySections());
  if constexpr (std::is_same_v<Document, Report>) {
    add_sections(ReportSections());
    f.Add("comparison", &Report::comparison, "The comparison with `--baseline`, if that was given.");
  }
  lists.Add("gaps", &Summary::gaps, kGapsMeaning);
  lists.AddCutField();
  f.Add("next", &Summary::next, "Commands that are worth running next.");
}

// Cuts every list to its bound. A document may be built several times, with smaller bounds each time.
class SummaryBuilder {
 public:
  SummaryBuilder(const DiagnosedAnalysis& analysis, const Speller& spell)
      : analysis_(analysis),
        spell_(spell),
        run_(RunFiguresOf(analysis)),
        totals_(TotalsOf(analysis)),
        devices_(DeviceRowsOf(analysis)) {}

  Summary Build(const Bounds& bounds) {
    bounds_ = bounds;
    const Diagnosis& diagnosis = analysis_.diagnosis();
    Summary summary{.provenance = ProvenanceOf(analysis_, bounds),
                    .health = HealthOf(analysis_),
                    .run = run_,
                    .steps = StepsSummaryOf(analysis_, bounds),
                    .totals = totals_,
                    .devices = First(devices_, RankSummaryRequest{}),
                    .memory = MemoryFiguresOf(analysis_),
                    .findings = TopFindings(),
                    .coverage = {diagnosis.coverage.begin(), diagnosis.coverage.end()},
                    .efficiency = EfficiencyOf(analysis_),
                    .plan = diagnosis.plan,
                    .gaps = First(ShownGaps(diagnosis.gaps), QueryRequest{"coverage"})};
    if (analysis_.profiles().size() > 1) summary.cross_rank_uncertainty_ns = analysis_.job().uncertainty();
    ShortenTexts(summary.coverage, bounds.text);
    Fill(summary, SummarySections(analysis_.lead().has_timeline));
    for (const FollowUp& follow_up : Next(summary)) summary.next.push_back(Command(follow_up));
    for (const DeviceRow& device : devices_) {
      if (!device.placed) continue;
      summary.busy_ns += static_cast<double>(device.busy);
      summary.idle_ns += static_cast<double>(device.idle);
    }
    return summary;
  }

  template <typename Document>
  void Fill(Document& document, const std::vector<Section<Document>>& sections) {
    for (const Section<Document>& section : sections)
      document.*section.page = Top(section.kind, std::string(section.sort), section.columns);
  }

 private:
  // A shortened command does not run. It is the last resort, for an input whose path alone would fill the document.
  size_t LongestCommand() const { return bounds_.rows == 1 ? 10 * bounds_.text : SIZE_MAX; }
  std::string Command(const FollowUp& follow_up) const { return Shorten(spell_(follow_up), LongestCommand()); }

  std::vector<FollowUp> Next(const Summary& summary) const {
    if (const Findings& all = analysis_.diagnosis().findings;
        !all.empty() && all.front().category != Category::kWarning) {
      std::vector<FollowUp> next = {all.front().query};
      if (all.front().gain_ns) next.emplace_back(FixRequest{all.front().id});
      return next;
    }
    const bool has_kernels = !summary.kernels.rows.empty();
    if (!summary.spans.rows.empty() && (analysis_.attributed() || !has_kernels)) return {QueryRequest{"tree"}};
    return {QueryRequest{has_kernels ? "kernels" : "api"}};
  }

  // Picks findings from each category in turn, so that many small gains cannot hide a leak or a warning.
  FirstRows<FindingRow> TopFindings() const {
    const Findings& all = analysis_.diagnosis().findings;
    std::vector<std::pair<size_t, size_t>> turns;  // Each finding's position within its category, and its row.
    for (size_t row = 0; row < all.size(); ++row) {
      const bool same = row > 0 && all[row].category == all[row - 1].category;
      turns.emplace_back(same ? turns.back().first + 1 : 0, row);
    }
    std::ranges::sort(turns);
    const auto shown = std::span(turns).first(std::min(turns.size(), bounds_.rows));
    std::ranges::sort(shown, {}, [](const auto& turn) { return turn.second; });
    size_t first_hidden = 0;
    while (first_hidden < shown.size() && shown[first_hidden].second == first_hidden) ++first_hidden;

    std::vector<FindingRow> rows;
    rows.reserve(turns.size());
    for (const auto& [place, row] : turns) rows.emplace_back(all[row], analysis_.paths(), spell_);
    FirstRows<FindingRow> top(std::move(rows), bounds_.rows);
    if (top.rest) top.rest->more = Command(QueryRequest{.kind = "findings", .offset = first_hidden});
    for (FindingRow& row : top.rows) {
      ShortenTexts(row.path, bounds_.text);
      ShortenTexts(row.source, 2 * bounds_.text);
      ShortenTexts(row.parts, bounds_.text);
      ShortenTexts(row.evidence, 2 * bounds_.text);
    }
    ShortenTexts(top, LongestCommand());
    return top;
  }

  template <typename Row>
  FirstRows<Row> First(std::vector<Row> all, const FollowUp& more) const {
    constexpr size_t kShortestMessage = 32;
    FirstRows<Row> first(std::move(all), bounds_.items);
    if (first.rest) first.rest->more = Command(more);
    ShortenTexts(first, std::max(2 * bounds_.text, kShortestMessage));
    return first;
  }

  Page Top(std::string_view kind, const std::string& sort, const std::vector<std::string_view>& columns) {
    constexpr size_t kShortestName = 16;
    if (!tables_.contains(kind)) tables_.emplace(kind, WholeTable(kind, analysis_, spell_));
    QueryTable& table = tables_.at(kind);
    table.list.columns = OnlyColumns(std::move(table.list.columns), columns);
    Page page = PageOf(table.list, {.sort = sort.empty() ? table.sort : sort, .limit = bounds_.rows}).value();
    ShortenTexts(page, std::max(bounds_.text, kShortestName));
    if (page.rest)
      page.rest->more = Command(QueryRequest{.kind = std::string(kind), .sort = sort, .offset = page.rows.size()});
    return page;
  }

  const DiagnosedAnalysis& analysis_;
  const Speller& spell_;
  RunFigures run_;
  Totals totals_;
  std::vector<DeviceRow> devices_;
  std::map<std::string_view, QueryTable> tables_;
  Bounds bounds_;
};

// The first document that fits into `bytes` of JSON, or else the last.
template <typename Build>
auto Fit(std::span<const Bounds> bounds, size_t bytes, const Build& build) {
  for (;; bounds = bounds.subspan(1)) {
    auto document = build(bounds.front());
    if (bounds.size() == 1 || ToJsonText(ToValue(document)).size() <= bytes) return document;
  }
}

}  // namespace

void Declare(FieldList<PlanStep>& f) {
  f.Add("try", &PlanStep::fix, "The fix, as `whatif --try` takes it.");
  f.Add("predicted_ns", &PlanStep::predicted_ns, kNs, "The expected time with it and all before it.");
  f.Add("predicted_low_ns", &PlanStep::predicted_low_ns, kNs, "On the last row, the shortest likely time.");
  f.Add("predicted_high_ns", &PlanStep::predicted_high_ns, kNs, "On the last row, the longest.");
  f.Add("limit", &PlanStep::limit, "What would then take most of the step.");
}

void Declare(FieldList<Summary>& f) {
  f.Schema("tracegraph/summary/1");
  DeclareSummary(f);
}

void Declare(FieldList<Report>& f) {
  f.Schema("tracegraph/report/1");
  DeclareSummary(f);
}

Summary Summarize(const DiagnosedAnalysis& analysis, const Speller& spell) {
  SummaryBuilder builder(analysis, spell);
  return Fit(kSummaryBounds, kLargestSummary, [&builder](const Bounds& bounds) { return builder.Build(bounds); });
}

Report MakeReport(const DiagnosedAnalysis& analysis, const Speller& spell,
                  const std::optional<Comparison>& comparison) {
  SummaryBuilder builder(analysis, spell);
  return Fit(kReportBounds, kLargestReport, [&](const Bounds& bounds) {
    Report report{builder.Build(bounds)};
    builder.Fill(report, ReportSections());
    report.comparison = comparison;
    return report;
  });
}

}  // namespace tracegraph
