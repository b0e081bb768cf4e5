// The rows of findings and of coverage, which `query`, the summary and the report share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/findings/coverage.h"
#include "analyzer/findings/finding.h"
#include "analyzer/findings/follow_up.h"
#include "analyzer/results/document.h"

namespace tracegraph {

struct FindingRow {
  FindingRow(const Finding& finding, const Paths& paths, const Speller& spell)
      : id(finding.id),
        code(finding.code),
        category(finding.category),
        message(finding.message),
        gain_ns(finding.gain_ns),
        gain_low_ns(finding.gain_low_ns),
        gain_high_ns(finding.gain_high_ns),
        ceiling_ns(finding.ceiling_ns),
        assumes(NonEmpty(std::string(finding.assumes))),
        path(finding.path ? PathText(paths, finding.path) : NonEmpty(finding.other_steps_path)),
        place(finding.path),
        source(finding.source),
        parts(finding.parts),
        limited_by(finding.limited_by),
        advice(finding.advice),
        query(spell(finding.query)) {
    for (const auto& [name, figure] : finding.evidence) {
      evidence.push_back({std::string(name), std::visit(
                                                 []<typename T>(const T& value) {
                                                   if constexpr (std::is_same_v<T, std::monostate>) {
                                                     return Value();
                                                   } else {
                                                     return Value(value);
                                                   }
                                                 },
                                                 figure)});
    }
  }

  std::string id;
  std::string code;
  Category category{};
  std::string message;
  std::optional<Nanos> gain_ns;
  std::optional<Nanos> gain_low_ns;
  std::optional<Nanos> gain_high_ns;
  std::optional<Nanos> ceiling_ns;
  std::optional<std::string> assumes;
  std::optional<std::string> path;
  PathId place;  // `path` as an id, since the text may be shortened.
  std::optional<SourceLine> source;
  NamedValues evidence;
  std::vector<ExtraTime> parts;
  std::vector<Evidence> limited_by;
  std::string advice;
  std::string query;
};

inline void Declare(FieldList<ExtraTime>& f) {
  f.Add("path", &ExtraTime::path, "A span path, or `[remainder]`.");
  f.Add("extra_ns", &ExtraTime::extra_ns, kNsChange,
        "How much longer it is on a slow step's critical path than on a typical one's.");
}

inline void Declare(FieldList<FindingRow>& f) {
  using Row = FindingRow;
  f.Add("id", &Row::id, "Names the finding, the same in every run of the program. `whatif --fix` takes it.", kShown);
  f.Add("code", &Row::code, "The rule that raised it. The manual lists them.");
  f.Add("category", &Row::category, "Whether the program is wrong, slow or wasteful, or the measurement is doubtful.");
  f.Add("message", &Row::message, "What was found, with its figures.", kShown);
  f.Add("gain_ns", &Row::gain_ns, kNs,
        "What its fix alone would save. With no `--step` or `--steps`, that is the mean for a step. Gains do not "
        "add.",
        kShown);
  f.Add("gain_low_ns", &Row::gain_low_ns, kNs, "The least that the fix is likely to save.", kAdded);
  f.Add("gain_high_ns", &Row::gain_high_ns, kNs, "The most.", kAdded);
  f.Add("ceiling_ns", &Row::ceiling_ns, kNs, "Where the fix is to run twice as fast: the gain at infinite speed.",
        kShown);
  f.Add("assumes", &Row::assumes, "What the fix does, as it was replayed.");
  f.Add("path", &Row::path, "The span path where most of it is.");
  f.Add("source", &Row::source, "The line of the user's code where most of it is, if that is known.", kAdded);
  f.Add("evidence", &Row::evidence, "The figures behind the message. Their names depend on the code.");
  f.Add("parts", &Row::parts,
        "For slow steps that were recorded, where their extra time goes. The rows sum to `evidence.extra_ns`.", kAdded);
  f.Add(
      "coverage", [](const Row& row) { return row.limited_by.empty() ? Extent::kComplete : Extent::kPartial; },
      "Whether all the evidence that its rule needs was recorded.");
  f.Add("limited_by", &Row::limited_by, "The kinds of evidence that it needs and has only in part.");
  f.Add("advice", &Row::advice, "What to try.");
  f.Add("query", &Row::query, "A command that shows more of its evidence.");
}

void Declare(FieldList<Covered>& f);

}  // namespace tracegraph
