#include "analyzer/results/small_results.h"

#include <algorithm>

namespace tracegraph {

void Declare(FieldList<ErrorDetail>& f) {
  f.Add("code", &ErrorDetail::code, "A stable name for the cause. The manual lists them.");
  f.Add("message", &ErrorDetail::message, "The place, the cause and the way out.");
  f.Add("line", &ErrorDetail::line, "The line of the input, if the cause is on one.");
}

void Declare(FieldList<ErrorResult>& f) {
  f.Schema("tracegraph/error/1");
  f.Add("error", &ErrorResult::error, "Why the command failed.");
}

bool DoctorResult::ok() const { return std::ranges::count(checks, CheckState::kFailed, &MachineCheck::state) == 0; }

void Declare(FieldList<MachineCheck>& f) {
  f.Add("name", &MachineCheck::name, "What was checked.");
  f.Add("state", &MachineCheck::state,
        "`missing` limits what can be captured here, and `failed` means that what should work does not.");
  f.Add("detail", &MachineCheck::detail, "What was found.");
}

void Declare(FieldList<DoctorResult>& f) {
  f.Schema("tracegraph/doctor/1");
  f.Add("version", [](const DoctorResult&) { return TRACEGRAPH_VERSION; }, "The version of tracegraph.");
  f.Add("ok", &DoctorResult::ok, "No check failed.");
  f.Add("checks", &DoctorResult::checks, "What this machine has and lacks.");
}

void Declare(FieldList<BundleProblem>& f) {
  f.Add("file", &BundleProblem::file, "The file's path in the bundle.");
  f.AddAs("problem", &BundleProblem::problem, {ValueType::kText, {"changed", "missing", "extra"}},
          "How it differs from the manifest.");
}

void Declare(FieldList<VerifyResult>& f) {
  f.Schema("tracegraph/verify/1");
  f.Add("intact", &VerifyResult::intact, "Every file is as the manifest lists it.");
  f.Add("files", &VerifyResult::files, "How many files the manifest lists.");
  f.Add("problems", &VerifyResult::problems, "The files that are not.");
}

void Declare(FieldList<BundleInfo>& f) {
  f.Schema("tracegraph/bundle/1");
  f.Add(
      "written_by", [](const BundleInfo&) { return "tracegraph " TRACEGRAPH_VERSION; },
      "The release that wrote the bundle.");
  f.AddAs("flags", &BundleInfo::flags, ValueType::MapOf(TypeOf<std::string>()),
          "The flags that its report was made with, by name.");
}

}  // namespace tracegraph
