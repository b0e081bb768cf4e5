// The kinds `ranks`, `collectives` and `clocks`.
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

using enum schema::CollectiveKind;

struct CollectiveRow {
  int64_t rank = 0;
  const RankCollective* part = nullptr;
  const PartWait* wait = nullptr;

  Nanos transfer() const { return part->time.length() - wait->wait; }
  std::optional<int64_t> size() const {
    return part->group_size || wait == nullptr ? part->group_size : std::ssize(wait->matched->members);
  }
};

struct ClockRow {
  int64_t rank = 0;
  std::optional<int64_t> device;
  ClockState state{};
  std::optional<Nanos> shift;
  std::optional<Nanos> estimate;
  std::optional<Estimate> basis;
  std::optional<Nanos> low;
  std::optional<Nanos> high;
  std::string conflict;

  std::optional<Nanos> slack() const { return low && high ? std::optional(*high - *low) : std::nullopt; }
};

// Its bounds hold throughout the window.
ClockRow DeviceRow(const RankFacts& facts, const DeviceClockFacts& clock) {
  ClockRow row{.rank = facts.rank,
               .device = clock.device,
               .state = clock.state,
               .shift = clock.shift,
               .conflict = clock.conflict};
  const Nanos drift = DriftOver(facts.window.length() / 2);
  if (clock.low) row.low = *clock.low + clock.shift - drift;
  if (clock.high) row.high = *clock.high + clock.shift + drift;
  return row;
}

ClockRow RankRow(const Job& job, size_t rank) {
  const Placement& placement = job.placement();
  ClockRow row{.rank = job.ranks()[rank].rank,
               .estimate = placement.offset(rank),
               .basis = placement.basis(rank),
               .high = placement.MostOffset(0, rank),
               .conflict = placement.conflict()};
  if (const std::optional<Nanos> most = placement.MostOffset(rank, 0)) row.low = -*most;
  const Nanos recorded = RecordedOffset(job.ranks().front(), job.ranks()[rank]).value_or(0);
  if (!row.conflict.empty()) {
    row.state = ClockState::kContradictory;
  } else if (!row.low || !row.high) {
    row.state = row.low || row.high ? ClockState::kOneSided : ClockState::kUnbounded;
  } else {
    row.state = recorded < *row.low || recorded > *row.high ? ClockState::kShifted : ClockState::kConsistent;
  }
  row.shift = placement.offset(rank) - recorded;
  return row;
}

// With `on_bus`, what each link carries, as NCCL's own tests count it.
Json Bandwidth(const CollectiveRow& row, bool on_bus) {
  const std::optional<int64_t> size = row.size();
  if (row.wait == nullptr || !row.part->bytes || !row.part->ended || row.transfer() <= 0 || size.value_or(0) < 1)
    return {};
  const auto ranks = static_cast<double>(size.value_or(1));
  double bytes = static_cast<double>(*row.part->bytes) * (row.part->bytes_per_rank ? ranks : 1);
  if (on_bus && row.part->kind <= kAllToAll) bytes *= (row.part->kind == kAllReduce ? 2 : 1) * (ranks - 1) / ranks;
  return std::llround(std::min(1e9 * bytes / static_cast<double>(row.transfer()), 1e18));
}

QueryTable AcrossRanks(QueryTable table, const Job& job) {
  table.extra = {{"cross_rank_uncertainty_ns", OrNull(job.uncertainty())}, {"drift_ppm", kDriftPpm}};
  table.gaps = GapsAcrossRanks(job);
  return table;
}

}  // namespace

QueryTable RanksTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Job& job = analysis.job();
  const Selection& selection = analysis.selection();
  std::vector<size_t> rows;
  for (size_t i = 0; i < job.ranks().size(); ++i) {
    const std::string host = selection.scopes[i].trace().provenance.host.value_or("");
    if (selector.PicksName(host) || selector.Is(std::to_string(job.ranks()[i].rank))) rows.push_back(i);
  }
  const auto waits = [&job](int64_t RankWaits::* field) {
    return [&job, field](size_t i) { return If(job.waits()[i].paired > 0, job.waits()[i].*field); };
  };
  const auto device_slack = [&job](size_t i) {
    std::optional<Nanos> widest;
    for (const DeviceClockFacts& clock : job.ranks()[i].device_clocks) {
      const std::optional<Nanos> slack = DeviceRow(job.ranks()[i], clock).slack();
      if (!slack) return Json();
      widest = std::max(widest, slack);
    }
    return OrNull(widest);
  };
  return AcrossRanks(
      TableOf(std::move(rows))
          .Add("rank", kShownRising, [&job](size_t i) { return job.ranks()[i].rank; })
          .Add("host", kPlain, [&selection](size_t i) { return OrNull(selection.scopes[i].trace().provenance.host); })
          .Add("wall_ns", kShown,
               [&selection](size_t i) {
                 return If(selection.scopes[i].trace().has_timeline, selection.scopes[i].windows().length());
               })
          .Add("wait_ns", kShownSum, waits(&RankWaits::waited))
          .Add("wait_caused_ns", kShownSum, waits(&RankWaits::caused))
          .Add("wait_caused_min_ns", kShown, waits(&RankWaits::caused_at_least))
          .Add("wait_caused_max_ns", kShown, waits(&RankWaits::caused_at_most))
          .Add("came_last", kShownSum, waits(&RankWaits::came_last))
          .Add("collectives", kAdds, [&job](size_t i) { return job.waits()[i].paired; })
          .Add("slack_ns", kShown, device_slack)
          .Add("offset_slack_ns", kShown,
               [&job](size_t i) { return job.ranks().size() > 1 ? OrNull(RankRow(job, i).slack()) : Json(); })
          .SortedBy("wait_caused_ns"),
      job);
}

QueryTable CollectivesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Job& job = analysis.job();
  std::vector<CollectiveRow> rows;
  bool none = true;
  for (const RankFacts& facts : job.ranks()) {
    for (const RankCollective& part : facts.parts) {
      none &= !part.path;
      if (part.path &&
          (selector.PicksName(schema::NameOf(part.kind)) || selector.PicksName(*part.path) || selector.Is(part.group)))
        rows.push_back({facts.rank, &part, job.WaitOf(part)});
    }
  }
  const auto of_part = [](auto RankCollective::* field) {
    return [field](const CollectiveRow& row) { return OrNull(row.part->*field); };
  };
  const auto paired = [](auto get) {
    return [get](const CollectiveRow& row) { return row.wait != nullptr && row.part->ended ? Json(get(row)) : Json(); };
  };
  QueryTable table = AcrossRanks(
      TableOf(std::move(rows))
          .Add("path", kShown, of_part(&RankCollective::path))
          .Add("name", kShown, [](const CollectiveRow& row) { return Word(row.part->kind); })
          .Add("rank", kShownRising, &CollectiveRow::rank)
          .Add("group", kPlain, [](const CollectiveRow& row) { return row.part->group; })
          .Add("group_size", kPlain, [](const CollectiveRow& row) { return OrNull(row.size()); })
          .Add("sequence", kRising, of_part(&RankCollective::sequence))
          .Add("bytes", kShownSum, of_part(&RankCollective::bytes))
          .Add("start_ns", kRising, [](const CollectiveRow& row) { return row.part->time.start; })
          .Add("duration_ns", kAdds,
               [](const CollectiveRow& row) { return If(row.part->ended, row.part->time.length()); })
          .Add("wait_ns", kShownSum, paired([](const CollectiveRow& row) { return row.wait->wait; }))
          .Add("transfer_ns", kShownSum, paired([](const CollectiveRow& row) { return row.transfer(); }))
          .Add("last_rank", kShownRising,
               paired([&job](const CollectiveRow& row) { return job.ranks()[row.wait->last].rank; }))
          .Add("certain", kShown, paired([](const CollectiveRow& row) { return row.wait->certain; }))
          .Add("pairing", kPlain, paired([](const CollectiveRow& row) { return Word(row.wait->matched->pairing); }))
          .Add("bytes_per_second", kShown, [](const CollectiveRow& row) { return Bandwidth(row, /*on_bus=*/false); })
          .Add("bus_bytes_per_second", kPlain, [](const CollectiveRow& row) { return Bandwidth(row, /*on_bus=*/true); })
          .SortedBy("wait_ns"),
      job);
  if (job.ranks().size() == 1) {
    for (QueryTable::Column& column : table.columns) {
      if (column.name == "duration_ns") column.traits = kShownSum;
    }
  }
  if (none) table.gaps.Add(gap::kNoCollectives, "no collectives recorded");
  return table;
}

QueryTable ClocksTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Job& job = analysis.job();
  std::vector<ClockRow> rows;
  for (size_t i = 0; i < job.ranks().size(); ++i) {
    if (i > 0) rows.push_back(RankRow(job, i));
    for (const DeviceClockFacts& clock : job.ranks()[i].device_clocks) rows.push_back(DeviceRow(job.ranks()[i], clock));
  }
  std::erase_if(rows, [&selector](const ClockRow& row) { return !selector.PicksName(schema::NameOf(row.state)); });
  const auto optional = [](auto ClockRow::* field) {
    return [field](const ClockRow& row) { return OrNull(row.*field); };
  };
  return AcrossRanks(
      TableOf(std::move(rows))
          .Add("rank", kShownRising, &ClockRow::rank)
          .Add("device", kShownRising, optional(&ClockRow::device))
          .Add("against", kShown, [](const ClockRow& row) { return row.device ? "host" : "first_rank"; })
          .Add("state", kShown, [](const ClockRow& row) { return Word(row.state); })
          .Add("low_ns", kShown, optional(&ClockRow::low))
          .Add("high_ns", kShown, optional(&ClockRow::high))
          .Add("slack_ns", kShown, [](const ClockRow& row) { return OrNull(row.slack()); })
          .Add("shift_ns", kShown, optional(&ClockRow::shift))
          .Add("estimate_ns", kShown, optional(&ClockRow::estimate))
          .Add("estimate_basis", kShown, [](const ClockRow& row) { return row.basis ? Word(*row.basis) : Json(); })
          .Add("conflict", kPlain, [](const ClockRow& row) { return If(!row.conflict.empty(), row.conflict); })
          .SortedBy(""),
      job);
}

}  // namespace tracegraph
