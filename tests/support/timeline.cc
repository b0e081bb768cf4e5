#include "tests/support/timeline.h"

#include <map>
#include <sstream>
#include <utility>

#include "analyzer/results/json_text.h"

namespace tracegraph::test {
namespace {

Interval TimesOf(const std::string& word) { return {std::stoll(word), std::stoll(word.substr(word.find('-') + 1))}; }

void AddOp(Trace& trace, OpKind kind, std::istream& words, int64_t correlation) {
  std::string name;
  std::string times;
  if (kind == OpKind::kKernel) words >> name;
  words >> times;
  std::map<std::string, int64_t> options = {{"device", 0}, {"stream", 7}, {"id", correlation}};
  for (std::string word; words >> word;)
    options.at(word.substr(0, word.find('='))) = std::stoll(word.substr(word.find('=') + 1));
  trace.ops.Add({.time = TimesOf(times),
                 .queue = {options["device"], 1, options["stream"]},
                 .correlation = options["id"],
                 .name = trace.names.Intern(name),
                 .kind = kind});
  trace.device_tracing = true;
}

Engine Open(Trace trace, const schema::StepChoice& choice) {
  Run run;
  run.traces.push_back(std::move(trace));
  return Engine::Open(std::move(run), {.choice = choice}).value();
}

template <typename Result>
Json Printed(const Result& result) {
  return Json::parse(ToJsonText(ToValue(result)));
}

std::string Spell(const FollowUp& /*follow_up*/) { return "tracegraph query INPUT"; }

}  // namespace

Trace Timeline(std::string_view text) {
  Trace trace;
  ThreadId thread = trace.ThreadOf(1);
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    std::string rest;
    if (!(words >> first)) continue;
    std::getline(words >> std::ws, rest);
    words = std::istringstream(rest);
    if (first == "thread") {
      thread = trace.ThreadOf(std::ssize(trace.threads) + 1);
      trace.threads[thread].name = trace.names.Intern(rest);
    } else if (first == "orphan") {
      AddOp(trace, OpKind::kKernel, words, kUnknown);
    } else if (std::string verb; words >> verb && (verb == "launch" || verb == "copy")) {
      const int64_t correlation = 10 * (std::ssize(trace.calls) + 1);
      trace.calls.Add({TimesOf(first), trace.names.Intern(verb == "copy" ? "cudaMemcpyAsync" : "cudaLaunchKernel"),
                       thread, correlation});
      AddOp(trace, verb == "copy" ? OpKind::kCopy : OpKind::kKernel, words, correlation);
    } else if (verb.starts_with("cuda")) {
      trace.calls.Add({TimesOf(first), trace.names.Intern(verb), thread, 10 * (std::ssize(trace.calls) + 1)});
    } else {
      trace.spans.Add({.time = TimesOf(first),
                       .name = trace.names.Intern(rest),
                       .thread = thread,
                       .order = std::ssize(trace.spans)});
    }
  }
  return trace;
}

AnalysedTimeline::AnalysedTimeline(Trace trace, const schema::StepChoice& choice)
    : engine_(Open(std::move(trace), choice)) {}

Json AnalysedTimeline::Summary() const { return Printed(engine_.Summarize(Spell)); }

Json AnalysedTimeline::Packet() const { return Printed(engine_.MakeReport(Spell)); }

Json AnalysedTimeline::Finding(std::string_view code) const {
  const Json findings = Query("findings");
  for (const Json& finding : findings["rows"]) {
    if (finding["code"] == code) return finding;
  }
  return {};
}

Json AnalysedTimeline::Query(std::string_view kind) const {
  return Printed(engine_.Query({.kind = std::string(kind), .limit = SIZE_MAX}, Spell).value());
}

Json AnalysedTimeline::Replay(const std::vector<Scaling>& scalings, const std::vector<std::string>& fixes) const {
  return Printed(engine_.WhatIf({scalings, fixes}).value());
}

std::string AnalysedTimeline::Rows(std::string_view kind, std::initializer_list<const char*> fields) const {
  const Json document = Query(kind);
  std::string text;
  for (const Json& row : document["rows"]) {
    for (const char* field : fields)
      text += (row[field].is_string() ? row[field].get<std::string>() : row[field].dump()) + " ";
    text.back() = '\n';
  }
  return text;
}

}  // namespace tracegraph::test
