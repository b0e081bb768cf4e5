// Errors as users see them: a stable code, a message that names the place, the cause and the way out, and whether the
// command line or the input is to blame.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracegraph {

absl::Status UsageError(std::string_view code, const std::string& message);
absl::Status InputError(std::string_view code, const std::string& message, std::optional<int64_t> line = {});

// The same error, with "PLACE: " before its message.
absl::Status At(const std::string& place, const absl::Status& error);

bool IsUsageError(const absl::Status& error);
std::string CodeOf(const absl::Status& error);
std::optional<int64_t> LineOf(const absl::Status& error);

}  // namespace tracegraph

#define TG_RETURN_IF_ERROR(expression)                                                   \
  do {                                                                                   \
    if (const absl::Status& tg_status = (expression); !tg_status.ok()) return tg_status; \
  } while (false)

#define TG_JOIN_INNER(a, b) a##b
#define TG_JOIN(a, b) TG_JOIN_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define TG_ASSIGN_OR_RETURN(target, expression)                                         \
  auto TG_JOIN(tg_result, __LINE__) = (expression);                                     \
  if (!TG_JOIN(tg_result, __LINE__).ok()) return TG_JOIN(tg_result, __LINE__).status(); \
  target = *std::move(TG_JOIN(tg_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
