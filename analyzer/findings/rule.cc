#include "analyzer/findings/rule.h"

#include <algorithm>

#include "schema/range_names.h"

namespace tracegraph {

std::optional<SourceLine> SourceOfStack(const Analysis& analysis, const Scope& scope, StackId stack) {
  if (!stack) return std::nullopt;
  const SourceIndex& index = analysis.SourcesOf(scope).index();
  return index.SourceOf(index.Of(stack));
}

namespace {

constexpr size_t kLongestSelect = 160;

}  // namespace

void RuleInput::ForEachUnclaimedPiece(const std::function<void(const StepGraph&, const Edge&, Nanos)>& visit) const {
  for (const StepGraph& step : model().slowest()) {
    const std::vector<bool>& claimed = claims.EdgesOf(step);
    for (const PathPiece& piece : step.measured.critical_path) {
      const bool in_graph = static_cast<bool>(piece.edge->to);
      if (in_graph && !claimed[static_cast<size_t>(piece.edge - step.graph.edges.data())])
        visit(step, *piece.edge, piece.length);
    }
  }
}

absl::flat_hash_set<CallId> RuleInput::ClaimedCalls() const {
  absl::flat_hash_set<CallId> calls;
  for (const StepGraph& step : claims.empty() ? std::span<const StepGraph>() : model().slowest()) {
    const std::vector<bool>& claimed = claims.EdgesOf(step);
    for (size_t i = 0; i < claimed.size(); ++i) {
      if (claimed[i] && step.graph.edges[i].cause == Cause::kCall) calls.insert(step.graph.edges[i].call);
    }
  }
  return calls;
}

Edit RuleInput::OnUnclaimed(Edit edit) const {
  if (claims.empty()) return edit;
  return [claims = claims, edit = std::move(edit)](const StepGraph& step, Lags& lags) {
    const std::vector<bool>& claimed = claims.EdgesOf(step);
    Lags edited = lags;
    edit(step, edited);
    for (size_t i = 0; i < lags.size(); ++i) lags[i] = claimed[i] ? lags[i] : edited[i];
  };
}

std::string RuleInput::When() const {
  const std::optional<int64_t> number = analysis.probed_step();
  return number ? fmt::format(" (step {})", *number) : "";
}

Changed ChangedBy(const RuleInput& c, FixModel model) {
  Changed all;
  PathTally paths;
  for (const StepGraph& step : c.model().slowest()) {
    const StepChange& change = c.analysis.forecaster().ChangeOf(step, model);
    absl::flat_hash_set<const Edge*> edges;
    all.groups += change.groups;
    for (const WorkPart* part : change.changed) {
      ++all.kernels;
      all.time += part->time;
      paths.Add(part->path, part->time);
      edges.insert(&step.graph.edges[part->edge]);
      if (all.longest == nullptr || part->time > all.longest->time) all.longest = part;
    }
    for (const auto& [edge, length] : step.measured.critical_path) all.critical_ns += edges.contains(edge) ? length : 0;
  }
  all.path = paths.Heaviest(c.paths());
  return all;
}

Finding WithForecast(const RuleInput& c, FixModel model, Finding finding) {
  const Forecaster& forecaster = c.analysis.forecaster();
  finding.fix = forecaster.EditOf(model, Case::kExpected);
  finding.best = forecaster.EditOf(model, Case::kBest);
  finding.worst = forecaster.EditOf(model, Case::kWorst);
  return finding;
}

std::string ListOf(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 4;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i)
    list += (i == 0 ? "" : ", ") + Quote(Shorten(names[i], 60));
  return names.size() > kMostListed ? fmt::format("{} and {} more", list, names.size() - kMostListed) : list;
}

std::string NameOf(const Paths& paths, PathId path) {
  if (!path || path == Paths::kRoot || paths.Name(path) == kNoSpanName) return "code in no span";
  // A layer of a sequence is called just "3".
  const std::string_view name = paths.Name(path);
  const PathId parent = paths.nodes()[path].parent;
  const bool number = name.find_first_not_of("0123456789") == std::string_view::npos && parent != Paths::kRoot;
  return number ? Quote(fmt::format("{}/{}", paths.Name(parent), name)) : Quote(name);
}

std::string Where(const Paths& paths, PathId path) {
  const std::string name = NameOf(paths, path);
  if (name == Quote(kNoLaunchName)) return "where no launch was recorded";
  return name.starts_with('"') ? "in " + name : "outside any span";
}

std::string SelectText(const Paths& paths, PathId path) {
  if (!path || path == Paths::kRoot) return "";
  std::string text = paths.Text(path);
  if (text.size() > kLongestSelect) text = paths.Name(path);
  return text.size() > kLongestSelect ? "" : text;
}

PathId PathTally::Heaviest(const Paths& paths) const {
  PathId best;
  Nanos most = -1;
  for (const auto& [path, time] : times_) {
    if (!path || time < most) continue;
    // A parent's text sorts before its child's, and building the text of a deep path is slow.
    const auto parent = path != Paths::kRoot ? times_.find(paths.nodes()[path].parent) : times_.end();
    if (parent != times_.end() && parent->first != Paths::kRoot && parent->second >= time) continue;
    if (time == most && paths.Text(best) < paths.Text(path)) continue;
    best = path;
    most = time;
  }
  return best;
}

std::string ShareOfStep(const RuleInput& c, Nanos time) {
  const RankProfile& lead = c.analysis.lead();
  const std::string_view steps = lead.count > 1 ? "steps" : "step";
  return fmt::format("{} of the {} ({})",
                     FormatPercent(static_cast<double>(time), static_cast<double>(c.analysis.WallTime())),
                     lead.list.mode == schema::Mode::kWhole ? "run" : steps, FormatDuration(time));
}

}  // namespace tracegraph
