// The kinds `ranks`, `collectives` and `clocks`.

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct AcrossRanks {
  std::optional<Nanos> uncertainty;
};

void Declare(FieldList<AcrossRanks>& f) {
  f.Add("cross_rank_uncertainty_ns", &AcrossRanks::uncertainty, kNs, kUncertaintyMeaning);
  f.Add(
      "drift_ppm", [](const AcrossRanks&) { return kDriftPpm; },
      "How far two clocks' rates are assumed to differ at most, in parts a million.");
}

template <typename Row>
QueryRows<Row, AcrossRanks> RowsAcrossRanks(std::vector<Row> rows, std::string sort, const Job& job) {
  return {std::move(rows), std::move(sort), {job.uncertainty()}, GapsAcrossRanks(job)};
}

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

// The row's bounds are widened by drift, so that they hold throughout the window.
ClockRow DeviceClockRow(const RankFacts& facts, const DeviceClockFacts& clock) {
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

ClockRow RankClockRow(const Job& job, size_t rank) {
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

void Declare(FieldList<ClockRow>& f) {
  using Row = ClockRow;
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
  f.Add("device", &Row::device, "The GPU whose clock it is; null for the rank's own clock.", kShownRising);
  f.AddAs(
      "against", [](const Row& row) { return row.device ? "host" : "first_rank"; },
      {ValueType::kText, {"host", "first_rank"}}, "The clock that it is placed against.", kShown);
  f.Add("state", &Row::state, "Whether the recorded times are possible, and how well the offset is bounded.", kShown);
  f.Add("low_ns", &Row::low, kNs, "The least that can be added to its times to get the other clock's.", kShown);
  f.Add("high_ns", &Row::high, kNs, "The most that can be added.", kShown);
  f.Add("slack_ns", &Row::slack, kNs, "The distance between those two bounds.", kShown);
  f.Add("shift_ns", &Row::shift, kNs, "How far its times were moved from where they were recorded.", kShown);
  f.Add("estimate_ns", &Row::estimate, kNs, "The offset that is used for a rank's clock.", kShown);
  f.Add("estimate_basis", &Row::basis, "Where that estimate comes from.", kShown);
  f.Add(
      "conflict", [](const Row& row) { return NonEmpty(row.conflict); },
      "If the bounds contradict each other, the records that clash.");
}

QueryRows<ClockRow, AcrossRanks> ListClocks(const QueryInput& input) {
  const Job& job = input.analysis.job();
  std::vector<ClockRow> rows;
  for (size_t i = 0; i < job.ranks().size(); ++i) {
    if (i > 0) rows.push_back(RankClockRow(job, i));
    for (const DeviceClockFacts& clock : job.ranks()[i].device_clocks)
      rows.push_back(DeviceClockRow(job.ranks()[i], clock));
  }
  std::erase_if(rows, [&input](const ClockRow& row) { return !input.selector.PicksName(schema::NameOf(row.state)); });
  return RowsAcrossRanks(std::move(rows), "", job);
}

struct RankRow {
  const RankFacts& facts() const { return job->ranks()[place]; }
  const RankWaits& waits() const { return job->waits()[place]; }

  std::optional<Nanos> DeviceSlack() const {
    std::optional<Nanos> widest;
    for (const DeviceClockFacts& clock : facts().device_clocks) {
      const std::optional<Nanos> slack = DeviceClockRow(facts(), clock).slack();
      if (!slack) return std::nullopt;
      widest = std::max(widest, slack);
    }
    return widest;
  }

  const Job* job;
  size_t place;
  const RankProfile* profile;
};

void Declare(FieldList<RankRow>& f) {
  using Row = RankRow;
  const auto paired = [](int64_t RankWaits::* member) {
    return [member](const Row& row) { return If(row.waits().paired > 0, row.waits().*member); };
  };
  f.Add("rank", [](const Row& row) { return row.facts().rank; }, "The rank.", kShownRising);
  f.Add("host", [](const Row& row) { return row.profile->provenance.host; }, "The machine that it ran on.");
  f.Add(
      "wall_ns", [](const Row& row) { return If(row.profile->has_timeline, row.profile->WallTime()); }, kNs,
      "The length of the analysed steps on this rank.", kShown);
  f.Add("wait_ns", paired(&RankWaits::waited), kNs, "Time that it spent in collectives, waiting for other ranks.",
        kShownSum);
  f.Add("wait_caused_ns", paired(&RankWaits::caused), kNs, "Time that other ranks spent waiting for it.", kShownSum);
  f.Add("wait_caused_min_ns", paired(&RankWaits::caused_at_least), kNs,
        "The least that this can be, within the clocks' bounds.", kShown);
  f.Add("wait_caused_max_ns", paired(&RankWaits::caused_at_most), kNs, "The most that it can be.", kShown);
  f.Add("came_last", paired(&RankWaits::came_last), "In how many collectives it was the last to arrive.", kShownSum);
  f.Add(
      "collectives", [](const Row& row) { return row.waits().paired; },
      "How many of its collectives were matched with other ranks'.", kAdds);
  f.Add("slack_ns", &Row::DeviceSlack, kNs, "How uncertain its GPUs' clocks are against its host's.", kShown);
  f.Add(
      "offset_slack_ns",
      [](const Row& row) {
        return row.job->ranks().size() > 1 ? RankClockRow(*row.job, row.place).slack() : std::nullopt;
      },
      kNs, "How uncertain its clock is against the first rank's.", kShown);
}

QueryRows<RankRow, AcrossRanks> ListRanks(const QueryInput& input) {
  const Job& job = input.analysis.job();
  std::vector<RankRow> rows;
  for (size_t i = 0; i < job.ranks().size(); ++i) {
    const RankRow row{&job, i, input.analysis.profiles()[i]};
    if (input.selector.PicksName(row.profile->provenance.host.value_or("")) ||
        input.selector.Is(std::to_string(row.facts().rank)))
      rows.push_back(row);
  }
  return RowsAcrossRanks(std::move(rows), "wait_caused_ns", job);
}

struct CollectiveRow {
  Nanos transfer() const { return part->time.length() - wait->wait; }
  std::optional<int64_t> size() const {
    return part->group_size || wait == nullptr ? part->group_size : std::ssize(wait->matched->members);
  }

  int64_t rank = 0;
  const RankCollective* part = nullptr;
  const PartWait* wait = nullptr;  // Null unless it is matched across ranks.
  const Job* job = nullptr;
};

// Bytes per second of the transfer. With `on_bus`, the bus bandwidth as nccl-tests defines it.
std::optional<int64_t> Bandwidth(const CollectiveRow& row, bool on_bus) {
  using enum schema::CollectiveKind;
  const std::optional<int64_t> size = row.size();
  if (row.wait == nullptr || !row.part->bytes || !row.part->ended || row.transfer() <= 0 || size.value_or(0) < 1)
    return {};
  const auto ranks = static_cast<double>(size.value_or(1));
  double bytes = static_cast<double>(*row.part->bytes) * (row.part->bytes_per_rank ? ranks : 1);
  if (on_bus && row.part->kind <= kAllToAll) bytes *= (row.part->kind == kAllReduce ? 2 : 1) * (ranks - 1) / ranks;
  return std::llround(std::min(1e9 * bytes / static_cast<double>(row.transfer()), 1e18));
}

void Declare(FieldList<CollectiveRow>& f) {
  using Row = CollectiveRow;
  const auto own = [](auto RankCollective::* member) { return [member](const Row& row) { return row.part->*member; }; };
  const auto paired = [](auto get) {
    return [get](const Row& row) {
      return row.wait != nullptr && row.part->ended ? std::optional(get(row)) : std::nullopt;
    };
  };
  f.Add(
      "path", [](const Row& row) { return row.part->path.value_or(""); }, "Where the collective was launched.", kShown);
  f.Add("name", own(&RankCollective::kind), "The kind of collective.", kShown);
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
  f.Add("group", own(&RankCollective::group),
        "Its communicator, or else the place of its stream among those that communicate.");
  f.Add("group_size", &Row::size, "How many ranks take part.");
  f.Add("sequence", own(&RankCollective::sequence), "Its number in the group, if the trace has one.", kRising);
  f.Add("bytes", own(&RankCollective::bytes), kBytes, "The size of its buffer.", kShownSum);
  f.Add(
      "start_ns", [](const Row& row) { return row.part->time.start; }, kNs, "When it started, on the rank's own clock.",
      kRising);
  f.Add(
      "duration_ns", [](const Row& row) { return If(row.part->ended, row.part->time.length()); }, kNs,
      "Its time on this rank, waiting included.", kAdds);
  f.Add("wait_ns", paired([](const Row& row) { return row.wait->wait; }), kNs, "The part before the last rank arrived.",
        kShownSum);
  f.Add("transfer_ns", paired([](const Row& row) { return row.transfer(); }), kNs, "The part after.", kShownSum);
  f.Add("last_rank", paired([](const Row& row) { return row.job->ranks()[row.wait->last].rank; }),
        "The rank that arrived last.", kShownRising);
  f.Add("certain", paired([](const Row& row) { return row.wait->certain; }),
        "That rank is last wherever the clocks lie within their bounds.", kShown);
  f.Add("pairing", paired([](const Row& row) { return row.wait->matched->pairing; }),
        "How it was matched with the other ranks' parts.");
  f.Add(
      "bytes_per_second", [](const Row& row) { return Bandwidth(row, /*on_bus=*/false); }, kBytesPerSecond,
      "The buffer's size over the transfer time.", kShown);
  f.Add(
      "bus_bytes_per_second", [](const Row& row) { return Bandwidth(row, /*on_bus=*/true); }, kBytesPerSecond,
      "What each link carried, as NCCL's own tests count it.");
}

QueryRows<CollectiveRow, AcrossRanks> ListCollectives(const QueryInput& input) {
  const Selector& selector = input.selector;
  const Job& job = input.analysis.job();
  std::vector<CollectiveRow> rows;
  bool none = true;
  for (const RankFacts& facts : job.ranks()) {
    for (const RankCollective& part : facts.parts) {
      none &= !part.path;
      if (part.path &&
          (selector.PicksName(schema::NameOf(part.kind)) || selector.PicksName(*part.path) || selector.Is(part.group)))
        rows.push_back({facts.rank, &part, job.WaitOf(part), &job});
    }
  }
  auto table = RowsAcrossRanks(std::move(rows), "wait_ns", job);
  if (job.ranks().size() == 1) table.traits = {{"duration_ns", kShownSum}};
  if (none) table.gaps.Add(gap::kNoCollectives, "no collectives recorded");
  return table;
}

}  // namespace

QueryKind RanksKind() { return MakeKind("ranks", "a rank, with the waiting that it did and caused", ListRanks); }

QueryKind CollectivesKind() {
  return MakeKind("collectives", "one rank's part in a collective, split into waiting and transfer", ListCollectives);
}

QueryKind ClocksKind() {
  return MakeKind("clocks", "a device's clock against its host's, or a rank's against the first rank's", ListClocks);
}

}  // namespace tracegraph
