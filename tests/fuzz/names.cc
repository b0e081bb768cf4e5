#include <simdjson.h>

#include <cstdlib>
#include <string>

#include "analyzer/base/format.h"
#include "analyzer/link/span_names.h"
#include "analyzer/read/copy_names.h"
#include "analyzer/read/io/decimal.h"
#include "analyzer/read/nsight/cells.h"
#include "analyzer/read/nsight/nccl_payload.h"
#include "schema/api_names.h"
#include "schema/collective_names.h"
#include "schema/demangle.h"
#include "schema/kernel_names.h"
#include "schema/options.h"
#include "schema/range_names.h"
#include "schema/snap.h"
#include "schema/text.h"
#include "tests/fuzz/targets.h"

namespace tracegraph::fuzz {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

bool IsPartOf(std::string_view whole, std::string_view part) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

// The first line names the step, and the rest a range inside it.
void RangeNames(std::string_view bytes) {
  const std::string_view marker = bytes.substr(0, bytes.find('\n'));
  const std::string_view text = bytes.substr(std::min(marker.size() + 1, bytes.size()));
  Require(text.starts_with(schema::RangeStem(text)) && schema::RangeMatches(text, marker, text));
  Require(schema::ConventionalName(text).has_value() || !schema::RangeStem(text).ends_with("/step"));
  schema::RangeMatches(marker, "NCCL", text);
  schema::IsLibraryRange(marker, text);

  Trace trace;
  const SpanId outer = trace.spans.Add({.name = trace.names.Intern(marker)});
  const SpanId inner = trace.spans.Add({.name = trace.names.Intern(text), .parent = outer});
  Paths paths;
  const StepIndex index(trace, {});
  SpanNames names(index, Naming::kAcrossSteps, paths);
  names.EnterStep(outer);
  Require(!paths.Text(paths.Child(Paths::kRoot, names.Of(trace.spans[inner]))).empty());
}

// Of kernels, calls, copies and collectives.
void WorkNames(std::string_view bytes) {
  Require(IsPartOf(bytes, schema::ShortKernelName(bytes)) && IsPartOf(bytes, schema::KernelFunctor(bytes)));
  Require(bytes.starts_with(schema::BaseApiName(bytes)));
  Require(IsPartOf(bytes, schema::QualifiedKernelName(bytes)));
  schema::IsCommunicationKernel(bytes);
  schema::RoleOfApi(bytes);
  schema::CollectiveKindOf(bytes);
  schema::Demangle(std::string(bytes));
  DeviceOp op;
  DescribeCopy(bytes, op);
  Trace trace;
  nsight::NcclAttributes(bytes, trace);
}

// Numbers, options, and the escaping that keeps text as text.
void Words(std::string_view bytes) {
  for (const int shift : {0, 3, 9}) {
    ParseDecimal(bytes, shift);
    nsight::ParseNumber(bytes, shift);
  }
  const std::string_view flag = bytes.substr(0, bytes.find('='));
  const std::string value(bytes.substr(std::min(flag.size() + 1, bytes.size())));
  try {
    schema::ParseCaptureOptions(
        {.get = [&](std::string_view name) { return name == flag ? std::optional(value) : std::nullopt; },
         .spell = [](std::string_view name) { return std::string(name); }});
  } catch (const std::invalid_argument& error) {
    Require(*error.what() != '\0');
  }
  std::string quoted;
  schema::AppendJsonString(quoted, bytes);
  simdjson::dom::parser parser;
  Require(parser.parse(quoted).is_string());
  const std::string shown = Quote(bytes) + schema::Printable(Shorten(bytes, 9));
  Require(simdjson::validate_utf8(shown) && shown.find('\x1B') == std::string::npos);
  schema::ShellQuote(bytes);
}

// What is read must be written back the same, and name a plain subfolder.
void SnapMessages(std::string_view bytes) {
  if (const std::optional<schema::SnapRequest> request = schema::SnapRequest::Parse(bytes)) {
    Require(schema::IsLaterCaptureFolder(request->FolderName()));
    Require(schema::SnapRequest::Parse(request->Text()).value_or(schema::SnapRequest()).Text() == request->Text());
  }
  if (const std::optional<schema::SnapAnswer> answer = schema::SnapAnswer::Parse(bytes))
    Require(!schema::NameOf(answer->state).empty() && schema::SnapPollPeriodNs(answer->world_size) > 0);
}

constexpr auto kParsers = std::to_array<Target>(
    {{"range_names", RangeNames}, {"work_names", WorkNames}, {"words", Words}, {"snap", SnapMessages}});

}  // namespace

std::span<const Target> NameTargets() { return kParsers; }

}  // namespace tracegraph::fuzz
