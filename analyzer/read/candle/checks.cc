#include "analyzer/read/candle/checks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/base/format.h"

namespace tracegraph::candle {
namespace {

void CheckEdges(File& file, const SpanTree& tree) {
  std::set<std::string> tensors;
  for (const Record& record : file["tensor"]) tensors.insert(record.Text("tensor_id"));
  for (const Record& record : file["memory"]) tensors.insert(record.Text("tensor_id"));
  for (const Record& record : file["op"]) {
    tensors.insert(record.Text("output"));
    for (const std::string& input : record.Items("inputs")) tensors.insert(record.Text(input));
  }
  for (const Record& edge : file["edge"]) {
    if (edge.Text("edge_kind") == "data") {
      for (const std::string& end : {edge.Text("from_tensor"), edge.Text("to_tensor")}) {
        if (end.empty() || !tensors.contains(end)) {
          file.Fail(end.empty() ? "empty_data_edge_endpoint" : "unknown_data_edge_tensor", edge,
                    "an edge names no known tensor: " + Quote(end));
        }
      }
      continue;
    }
    const char* unknown = file.version == 6 ? "unknown_edge_span" : "unknown_call_edge_span";
    const SpanRecord* from = tree.Find(file, edge, "from_span", unknown);
    const SpanRecord* to = tree.Find(file, edge, "to_span", unknown);
    if (file.version == 6 || from == nullptr || to == nullptr) continue;
    if (to->parent != from) {
      file.Fail("call_edge_hierarchy_mismatch", edge, "a call edge does not go from a parent to its child");
    } else if (to->ended && edge.Number("host_duration_ns") != to->time.length()) {
      file.Fail("call_edge_duration_mismatch", edge, "a call edge does not last as long as the span that it calls");
    }
  }
}

void CheckGradients(File& file) {
  std::set<std::string> ids;
  for (const Record& record : file["gradient"]) {
    const std::string state = record.Text("state");
    const std::optional<double> norm = record.Real("norm");
    if (record.Text("event_id").empty()) {
      file.Fail("empty_gradient_event_id", record, "a gradient has no event id");
    } else if (!ids.insert(record.Text("event_id")).second) {
      file.Fail("duplicate_gradient_event_id", record,
                "two gradients share the event id " + Quote(record.Text("event_id")));
    }
    if (record.Text("key").empty() || record.Text("root").empty())
      file.Fail("empty_gradient_parameter_key", record, "a gradient has no root or no key");
    const bool fits =
        state == "present" ? norm > 0.0 : (state == "zero" ? norm == 0.0 && !std::signbit(norm.value_or(0)) : !norm);
    if (!fits)
      file.Fail("gradient_state_norm_inconsistent", record,
                fmt::format("the norm of {} does not fit its state, {}", Quote(record.Text("key")), state));
  }
}

void CheckStatistics(File& file) {
  for (const Record& record : file["tensor_stats"]) {
    double elements = 1;
    for (const std::string& extent : record.Items("shape")) elements *= static_cast<double>(record.Number(extent));
    if (record.Text("label").empty() || record.Real("elements") != elements ||
        record.Number("non_finite") > record.Number("elements") || record.Real("rms").value_or(-1) < 0 ||
        record.Real("abs_max").value_or(-1) < 0) {
      file.Fail(fault::kMalformedRecord, record, "the figures of a `tensor_stats` record contradict each other");
    }
  }
}

void CheckLabels(File& file, const SpanTree& tree) {
  const Record& meta = file.meta;
  const auto fail = [&](const char* code, const std::string& label, const char* complaint) {
    file.Fail(code, meta, fmt::format("the label {} {}", Quote(label), complaint));
  };
  std::map<std::string, int64_t> spans_named;
  for (const SpanRecord& span : tree.spans) ++spans_named[span.start->Text("name")];
  std::set<std::string> required;
  for (const std::string& key : meta.Items("capture_contract.required_semantic_labels")) {
    const std::string label = meta.Text(key);
    if (!required.insert(label).second) fail("duplicate_required_semantic_label", label, "is required twice");
    if (spans_named[label] != 1) fail("required_semantic_label_cardinality", label, "must name exactly one span");
  }
  std::map<std::string, std::string> classes;
  for (const std::string list : {"gpu_expected_semantic_labels", "cpu_only_semantic_labels"}) {
    for (const std::string& key : meta.Items("capture_contract." + list)) {
      const std::string label = meta.Text(key);
      const auto [entry, added] = classes.emplace(label, list);
      if (label.empty()) {
        fail("empty_semantic_label_classification", label, "is empty");
      } else if (!added) {
        fail(entry->second == list ? "duplicate_semantic_label_classification"
                                   : "overlapping_semantic_label_classification",
             label, "is classified twice");
      } else if (!required.contains(label)) {
        fail("unrequired_semantic_label_classification", label, "is classified, but not required");
      }
    }
  }
  for (const std::string& label : required) {
    if (!classes.empty() && !classes.contains(label))
      fail("incomplete_semantic_label_partition", label, "is not classified");
  }
}

using StateCounts = std::map<std::string, int64_t>;

void CheckFamily(File& file, const std::string& key, StateCounts& states) {
  const std::string expectation = file.meta.Text(key + ".expectation");
  const auto fail = [&](const char* code, const char* complaint) {
    file.Fail(code, file.meta,
              fmt::format("the gradient family {} {}", Quote(file.meta.Text(key + ".family")), complaint));
  };
  const bool too_few = states["present"] < file.meta.Number(key + ".min_present");
  if (states["non_finite"] > 0) fail("gradient_family_non_finite", "has a gradient that is not finite");
  if (expectation == "active" && too_few) fail("gradient_active_family_below_minimum", "has too few gradients");
  if (expectation == "inactive" && states["present"] > 0)
    fail("gradient_inactive_family_leakage", "should have no gradients");
  if (expectation == "data_conditional" && states["present"] > 0 && too_few)
    fail("gradient_conditional_family_below_minimum", "has too few gradients");
}

void CheckGradientContract(File& file, const SpanTree& tree) {
  const Record& meta = file.meta;
  const std::string contract = "capture_contract.gradient_contract";
  const bool complete = meta.Text("capture_contract.gradients") == "complete";
  if (!meta.Has(contract + ".manifest_sha256")) {
    if (complete) file.Fail("gradient_contract_missing", meta, "complete gradients are promised, with no list of them");
    return;
  }
  if (!complete)
    file.Fail("gradient_contract_without_complete_coverage", meta,
              "a list of gradients is given, but they are not promised complete");

  std::map<std::pair<std::string, std::string>, std::string> family_of;
  for (const std::string& key : meta.Items(contract + ".expected", ".key")) {
    if (!family_of.emplace(std::pair(meta.Text(key + ".root"), meta.Text(key + ".key")), meta.Text(key + ".family"))
             .second) {
      file.Fail("gradient_contract_invalid", meta,
                "the list of gradients has " + Quote(meta.Text(key + ".key")) + " twice");
    }
  }
  std::set<std::pair<std::string, std::string>> seen;
  std::map<std::string, StateCounts> families;
  for (const Record& record : file["gradient"]) {
    const std::pair key(record.Text("root"), record.Text("key"));
    if (!seen.insert(key).second)
      file.Fail("gradient_manifest_duplicate_key", record, Quote(key.second) + " has two gradients");
    if (!family_of.contains(key)) {
      file.Fail("gradient_manifest_undeclared_key", record, Quote(key.second) + " is not in the list of gradients");
    } else {
      ++families[family_of[key]][record.Text("state")];
    }
  }
  if (tree.failed) return;
  for (const auto& [key, family] : family_of) {
    if (!seen.contains(key))
      file.Fail("gradient_manifest_missing_key", meta, Quote(key.second) + " is listed, and has no gradient record");
  }
  for (const std::string& key : meta.Items(contract + ".families", ".family"))
    CheckFamily(file, key, families[meta.Text(key + ".family")]);
}

}  // namespace

void CheckEvents(File& file, const SpanTree& tree) {
  CheckEdges(file, tree);
  for (const Record& record : file["tensor_stats"]) tree.Find(file, record);
  if (file.version == 6) return;
  CheckGradients(file);
  CheckStatistics(file);
  for (const Record& record : file["op"]) {
    const auto span = tree.by_id.find(record.View("span_id"));
    const Interval time{record.Number("timestamp_ns"), record.Number("timestamp_ns") + record.Number("duration_ns")};
    if (span != tree.by_id.end() && span->second->ended && !span->second->time.Encloses(time)) {
      file.Fail("operation_outside_span", record,
                fmt::format("the operation {} does not lie within its span", Quote(record.Text("op_name"))));
    }
  }
  for (const Record& record : file["device_interval"]) {
    if (record.Number("duration_ns") == 0)
      file.Fail("empty_device_interval", record, "a device interval has no length");
  }
  for (const Record& record : file["device_memory"]) {
    if (std::ranges::none_of(std::array{"used_bytes", "free_bytes", "reserved_bytes", "capacity_bytes"},
                             [&record](const char* key) { return record.Has(key); })) {
      file.Fail("empty_device_memory_sample", record, "a sample of device memory has no figure");
    }
  }
}

void CheckContract(File& file, const SpanTree& tree) {
  if (file.version == 6) return;
  if (!tree.failed) CheckLabels(file, tree);
  CheckGradientContract(file, tree);
}

}  // namespace tracegraph::candle
