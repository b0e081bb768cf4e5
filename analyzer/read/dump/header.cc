#include "analyzer/read/dump/header.h"

#include <string>

#include "analyzer/base/format.h"
#include "schema/dump.h"
#include "schema/options.h"

namespace tracegraph {
namespace {

using schema::HeaderField;

Nanos TimeOf(json::Value& value) {
  return std::clamp(json::As<int64_t>(value).value_or(0), -kLargestTime, kLargestTime);
}

void ReadProvenance(HeaderField field, json::Value& value, Provenance& provenance) {
  using enum HeaderField;
  for (const auto& [wanted, text] : {std::pair(kTime, &provenance.time),
                                     {kHost, &provenance.host},
                                     {kJob, &provenance.job},
                                     {kDriverVersion, &provenance.driver_version},
                                     {kCudaVersion, &provenance.cuda_version}}) {
    if (field == wanted) *text = json::AsString(value);
  }
  for (const auto& [wanted, number] : {std::pair(kPid, &provenance.pid),
                                       {kRank, &provenance.rank},
                                       {kWorldSize, &provenance.world_size},
                                       {kThreads, &provenance.threads},
                                       {kCuptiVersion, &provenance.cupti_version},
                                       {kWarmupUpdates, &provenance.warmup_steps}}) {
    if (field == wanted) *number = json::As<int64_t>(value);
  }
  if (field == kBootId) provenance.clock = json::AsString(value).value_or("");
  if (field == kCores) provenance.cores = json::As<double>(value);
  if (field == kBusyThreads) provenance.busy_threads = json::As<double>(value);
  if (field == kLoader) provenance.loader = json::As<bool>(value).value_or(false);
  if (field == kSimulated) provenance.simulated = json::As<bool>(value).value_or(false);
  if (field == kBaseNs) provenance.base_ns = schema::ParseInteger(json::AsString(value).value_or(""));
  if (field == kCommand) {
    json::ForEachElement(value, [&](json::Value& word) {
      provenance.command.push_back(json::AsString(word).value_or(""));
      return true;
    });
  }
  if (field == kTags) {
    json::ForEachMember(value, [&](std::string_view key, json::Value& text) {
      provenance.tags[std::string(key)] = json::AsString(text).value_or("");
      return true;
    });
  }
}

}  // namespace

absl::StatusOr<int64_t> ReadDumpHeader(json::Parser& parser, std::string_view line, Trace& trace) {
  using enum HeaderField;
  CaptureLog& capture = trace.capture.emplace();
  std::string kind;
  std::string version;
  int64_t unknown_fields = 0;
  const bool parsed = json::ParseObject(parser, line, [&](std::string_view key, json::Value& value) {
    const std::optional<HeaderField> field = schema::ParseEnum<HeaderField>(key);
    if (!field) {
      ++unknown_fields;
    } else if (field == kKind || field == kSchema) {
      (field == kKind ? kind : version) = json::AsString(value).value_or("");
    } else if (field == kMode) {
      capture.mode = schema::ParseEnum<schema::Mode>(json::AsString(value).value_or("")).value_or(schema::Mode::kRange);
    } else if (field == kMarker) {
      capture.marker = json::AsString(value).value_or("");
    } else if (field == kStartNs || field == kEndNs) {
      (field == kStartNs ? capture.recorded.start : capture.recorded.end) = TimeOf(value);
    } else if (field == kFixedWindow) {
      capture.fixed_window = json::As<bool>(value).value_or(false);
    } else if (field == kAfterNs) {
      capture.after_ns = TimeOf(value);
    } else if (field == kDeviceTracing) {
      trace.device_tracing = trace.memory_tracing = json::As<bool>(value).value_or(false);
    } else {
      ReadProvenance(*field, value, trace.provenance);
    }
    return true;
  });
  if (!parsed || kind != schema::NameOf(schema::Kind::kHeader)) {
    return InputError("missing_header", "line 1: a dump must start with a whole header record", 1);
  }
  if (version != schema::kDumpSchema) {
    return InputError("unsupported_version",
                      fmt::format("line 1: the format is {}, and this tracegraph reads {}; use a later release",
                                  Quote(version), schema::kDumpSchema),
                      1);
  }
  if (const auto phase = trace.provenance.tags.find("phase");
      phase != trace.provenance.tags.end() && (phase->second == "train" || phase->second == "infer")) {
    trace.provenance.phase = phase->second;
  }
  if (!trace.provenance.clock.empty()) trace.provenance.clock += " on " + trace.provenance.host.value_or("");
  return unknown_fields;
}

}  // namespace tracegraph
