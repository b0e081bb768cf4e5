// The results of the commands that analyse no trace.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/results/document.h"

namespace tracegraph {

struct ErrorDetail {
  std::string code;
  std::string message;
  std::optional<int64_t> line;
};

struct ErrorResult {
  ErrorDetail error;
};
void Declare(FieldList<ErrorResult>& f);

// `missing` limits what can be captured here; `failed` means that something that should work does not.
enum class CheckState : uint8_t { kOk, kMissing, kSkipped, kFailed };
constexpr auto EnumNames(CheckState /*tag*/) { return schema::Names("ok", "missing", "skipped", "failed"); }

struct MachineCheck {
  std::string name;
  CheckState state{};
  std::string detail;
};

struct DoctorResult {
  bool ok() const;

  std::vector<MachineCheck> checks;
};
void Declare(FieldList<DoctorResult>& f);

struct BundleProblem {
  std::string file;
  std::string_view problem;
};

struct VerifyResult {
  bool intact() const { return problems.empty(); }

  int64_t files = 0;
  std::vector<BundleProblem> problems;
};
void Declare(FieldList<VerifyResult>& f);

struct BundleInfo {
  NamedValues flags;
};
void Declare(FieldList<BundleInfo>& f);

}  // namespace tracegraph
