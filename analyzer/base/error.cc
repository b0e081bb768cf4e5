#include "analyzer/base/error.h"

#include <absl/strings/cord.h>

#include "schema/options.h"

namespace tracegraph {
namespace {

constexpr const char* kCodeKey = "tracegraph/code";
constexpr const char* kLineKey = "tracegraph/line";

absl::Status Make(absl::StatusCode kind, std::string_view code, const std::string& message,
                  std::optional<int64_t> line) {
  absl::Status error(kind, message);
  error.SetPayload(kCodeKey, absl::Cord(absl::string_view(std::string(code))));
  if (line) error.SetPayload(kLineKey, absl::Cord(absl::string_view(std::to_string(*line))));
  return error;
}

std::string Payload(const absl::Status& error, const char* key) {
  return std::string(error.GetPayload(key).value_or(absl::Cord()));
}

}  // namespace

absl::Status UsageError(std::string_view code, const std::string& message) {
  return Make(absl::StatusCode::kInvalidArgument, code, message, std::nullopt);
}

absl::Status InputError(std::string_view code, const std::string& message, std::optional<int64_t> line) {
  return Make(absl::StatusCode::kFailedPrecondition, code, message, line);
}

absl::Status At(const std::string& place, const absl::Status& error) {
  if (error.ok()) return error;
  return Make(error.code(), CodeOf(error), place + ": " + std::string(error.message()), LineOf(error));
}

bool IsUsageError(const absl::Status& error) { return error.code() == absl::StatusCode::kInvalidArgument; }

std::string CodeOf(const absl::Status& error) { return Payload(error, kCodeKey); }

std::optional<int64_t> LineOf(const absl::Status& error) { return schema::ParseInteger(Payload(error, kLineKey)); }

}  // namespace tracegraph
