// `serve` keeps one input open for the Python package. Each line of standard input is a request, as JSON:
//
//   {"ask": "query", "flags": {"kind": ["spans"]}}
//
// and each gets one line back: {"result": ..., "text": ...} or {"error": ...}. `open` comes first. The package and the
// command are installed together, so this exchange may change in any release.
#include <algorithm>
#include <iostream>
#include <optional>

#include "analyzer/base/format.h"
#include "analyzer/cli/comparison.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/requests.h"
#include "analyzer/read/io/json_fields.h"
#include "analyzer/render/text.h"
#include "analyzer/render/viewer.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/queries/columns.h"
#include "analyzer/results/schemas/json_schema.h"
#include "analyzer/results/small_results.h"

namespace tracegraph::cli {
namespace {

Value TextValue(std::string_view text) { return Value(std::string(text)); }

// The command's flags, less those about reading and printing.
std::vector<Flag> OwnFlags(Command command) {
  std::erase_if(command.flags, [](const Flag& flag) {
    return std::ranges::count(InputFlags(), flag.name, &Flag::name) +
                   std::ranges::count(OutputFlags(), flag.name, &Flag::name) >
               0 ||
           flag.name == "fail-on-regression" || flag.name == "BASELINE";
  });
  return command.flags;
}

const std::map<std::string, std::vector<Flag>, std::less<>>& FlagsOfRequests() {
  static const auto* const kFlags =
      new std::map<std::string, std::vector<Flag>, std::less<>>{{"describe", {}},
                                                                {"open", {InputFlags().begin(), InputFlags().end()}},
                                                                {"summary", {}},
                                                                {"query", OwnFlags(QueryCommand())},
                                                                {"whatif", OwnFlags(WhatIfCommand())},
                                                                {"compare", OwnFlags(CompareCommand())},
                                                                {"view", {{"max-events", "N", ""}}}};
  return *kFlags;
}

// What the MCP server makes its tools from.
NamedValues DescribeRequests() {
  NamedValues requests;
  for (const auto& [name, flags] : FlagsOfRequests()) {
    Values list;
    for (const Flag& flag : flags) {
      list.emplace_back(NamedValues{{"name", TextValue(flag.name)},
                                    {"value", TextValue(flag.value)},
                                    {"help", TextValue(flag.help)},
                                    {"repeats", Value(flag.repeats)}});
    }
    requests.push_back({name, Value(std::move(list))});
  }
  NamedValues kinds;
  for (const QueryKind& kind : QueryKinds()) kinds.push_back({std::string(kind.name), TextValue(kind.what)});
  NamedValues schemas;
  for (const DocumentType& document : DocumentTypes())
    schemas.push_back({std::string(document.name), JsonSchemaOf(document)});
  return {{"requests", Value(std::move(requests))},
          {"kinds", Value(std::move(kinds))},
          {"schemas", Value(std::move(schemas))}};
}

absl::StatusOr<Args> FlagsOfRequest(const Fields& request) {
  const auto known = FlagsOfRequests().find(request.Text("ask"));
  if (known == FlagsOfRequests().end()) return UsageError("usage", "no request " + Quote(request.Text("ask")));
  Args args;
  const std::optional<simdjson::dom::object> flags = request.Get<simdjson::dom::object>("flags");
  if (!flags) return args;
  for (const auto [name, values] : *flags) {
    if (std::ranges::count(known->second, name, &Flag::name) == 0) {
      std::vector<std::string> names;
      std::ranges::transform(known->second, std::back_inserter(names), &Flag::name);
      return UsageError("usage",
                        fmt::format("{} has no option {}{}", known->first, Quote(name), DidYouMean(name, names)));
    }
    for (const Fields::Element item : Fields(*flags).List(name)) {
      if (std::string_view text; item.get(text) == simdjson::SUCCESS) args.Slot(std::string(name)).emplace_back(text);
    }
  }
  return args;
}

class Server {
 public:
  explicit Server(bool confined) : confined_(confined) {}

  absl::StatusOr<NamedValues> Answer(const std::string& line) {
    simdjson::dom::object object;
    if (parser_.parse(line).get(object) != simdjson::SUCCESS)
      return UsageError("usage", "a request is one JSON object");
    const Fields request(object);
    const std::string ask = request.Text("ask");
    TG_ASSIGN_OR_RETURN(const Args args, FlagsOfRequest(request));
    if (ask == "describe") return DescribeRequests();
    if (ask == "open") return OpenInput(args);
    if (!engine_) return UsageError("usage", "no input is open");
    const Speller spell = CommandsFor(InputAsTyped(opened_with_));
    if (ask == "query") return Query(*engine_, args, spell);
    if (ask == "compare") return CompareWith(*engine_, args);
    if (ask == "whatif") {
      TG_ASSIGN_OR_RETURN(const WhatIfRequest wanted, WhatIfRequestFrom(args));
      TG_ASSIGN_OR_RETURN(const Forecast forecast, engine_->WhatIf(wanted));
      return Reply(ToValue(forecast), WhatIfText(forecast));
    }
    if (ask == "view") {
      TG_ASSIGN_OR_RETURN(const std::optional<int64_t> most, args.Number("max-events", 1));
      const ViewData view = engine_->View(spell, std::nullopt, most ? static_cast<size_t>(*most) : kMostDrawnEvents);
      return Reply(Value(), ViewerHtml(view, InputAsTyped(opened_with_)));
    }
    if (!summary_) {
      const Summary summary = engine_->Summarize(spell);
      summary_ = Reply(ToValue(summary), SummaryText(summary));
    }
    return *summary_;
  }

 private:
  static NamedValues Reply(Value result, std::string text) {
    NamedValues reply;
    reply.push_back({"result", std::move(result)});
    reply.push_back({"text", Value(std::move(text))});
    return reply;
  }

  absl::StatusOr<NamedValues> OpenInput(const Args& args) {
    if (args.Text("INPUT") == "-")
      return UsageError("usage", "standard input holds the requests, so it cannot be the trace");
    engine_.reset();
    summary_.reset();
    opened_with_ = args;
    if (confined_) opened_with_.Slot(std::string(kConfinedFlag)) = {"1"};
    TG_ASSIGN_OR_RETURN(engine_, Open(opened_with_, args.Text("INPUT")));
    return NamedValues();
  }

  static absl::StatusOr<NamedValues> Query(const Engine& engine, const Args& args, const Speller& spell) {
    TG_ASSIGN_OR_RETURN(const QueryRequest request, QueryRequestFrom(args, SIZE_MAX));
    TG_ASSIGN_OR_RETURN(const QueryResult result, engine.Query(request, spell));
    NamedValues columns;
    for (const FieldSpec& field : *FindQueryKind(result.kind).value()->row)
      columns.push_back({std::string(field.name), ToValue(ColumnTypeOf(field.type))});
    NamedValues reply = Reply(ToValue(result), "");
    reply.push_back({"columns", Value(std::move(columns))});
    reply.push_back({"shown", ToValue(result.shown_columns)});
    return reply;
  }

  absl::StatusOr<NamedValues> CompareWith(const Engine& engine, const Args& args) const {
    TG_ASSIGN_OR_RETURN(const CompareOptions options, CompareOptionsFrom(args));
    const std::string candidate = args.Text("CANDIDATE");
    if (candidate.empty() || candidate == "-") return UsageError("usage", "name the candidate");
    SideInput baseline = CandidateSide(opened_with_, opened_with_.Text("INPUT"));
    baseline.first_run = &engine;
    std::vector<std::string> inputs;
    // The other side is read as a baseline would be, without the files that belong to the open input alone.
    TG_ASSIGN_OR_RETURN(const Comparison comparison,
                        CompareInputs(baseline, BaselineSide(opened_with_, candidate), options, inputs));
    return Reply(ToValue(comparison), CompareText(comparison));
  }

  const bool confined_;
  simdjson::dom::parser parser_;
  Args opened_with_;
  std::optional<Engine> engine_;
  std::optional<NamedValues> summary_;
};

absl::StatusOr<int> Serve(const Args& args) {
  Server server(args.Has(kConfinedFlag));
  for (std::string line; std::getline(std::cin, line);) {
    absl::StatusOr<NamedValues> reply = server.Answer(line);
    const absl::Status& error = reply.status();
    std::cout << CompactJson(reply.ok()
                                 ? Value(*std::move(reply))  // NOLINT(performance-move-const-arg): it does move.
                                 : ToValue(ErrorResult{{CodeOf(error), std::string(error.message()), LineOf(error)}}))
              << '\n'
              << std::flush;
  }
  return kDone;
}

}  // namespace

Command ServeCommand() {
  return Command{.name = "serve",
                 .help = "Keep a trace open for the Python package, which starts this itself",
                 .footer = "Use it through tracegraph.open in Python.\n\nExample:\n  tracegraph serve",
                 .flags = {{kConfinedFlag, "", "Run no other program, and open no binary that a dump names"}},
                 .run = Serve};
}

}  // namespace tracegraph::cli
