#include "analyzer/cli/write_bundle.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/output.h"
#include "analyzer/read/bundle.h"
#include "analyzer/read/io/byte_source.h"
#include "analyzer/read/io/input.h"
#include "analyzer/results/json_text.h"
#include "analyzer/results/small_results.h"
#include "schema/job.h"
#include "schema/redact.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Redacts every field in which a dump, a digest or a candle-graph trace keeps a command line or tags.
void RedactRecord(Json& record) {
  const auto redact = []<typename Texts>(Json& value, const Texts& /*type*/) {
    if (std::ranges::all_of(value, [](const Json& each) { return each.is_string(); }))
      value = schema::Redacted(value.get<Texts>());
  };
  for (const auto& [key, value] : record.items()) {
    if (key == "command" && value.is_array()) {
      redact(value, std::vector<std::string>());
    } else if (key == "tags" && value.is_object()) {
      redact(value, std::map<std::string, std::string>());
    } else if (key == "entrypoint" && value.is_string()) {
      value = schema::Redacted(std::vector{value.get<std::string>()}).front();
    }
  }
}

// Copies a file from a release that did not redact credentials, and redacts them. The copy is not compressed.
absl::Status CopyRedacted(const fs::path& file, const fs::path& copy) {
  TG_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenBytes(file));
  Input input(std::move(source), {.record_bytes = kLargestTime, .input_bytes = kLargestTime});
  TG_RETURN_IF_ERROR(WriteOutput(copy, {}, [&input](std::ostream& out) {
    while (const std::optional<std::string_view> line = input.NextLine()) {
      const auto has = [&line](std::string_view key) { return line->find(key) != std::string_view::npos; };
      const bool may_hold_one = has(R"("command")") || has(R"("tags")") || has(R"("entrypoint")");
      Json record = may_hold_one ? Json::parse(*line, nullptr, /*allow_exceptions=*/false) : Json();
      if (record.is_object()) RedactRecord(record);
      if (record.contains("provenance") && record["provenance"].is_object()) RedactRecord(record["provenance"]);
      out << (record.is_object() ? record.dump() : *line) << '\n';
    }
  }));
  return input.error();
}

absl::Status CopyTraces(const InputRequest& request, const Run& run, const fs::path& into) {
  const auto is_within = [](const fs::path& file, const fs::path& given) {
    std::error_code ignored;
    return fs::equivalent(file, given, ignored) || fs::equivalent(file.parent_path(), given, ignored);
  };
  std::set<std::string> with_credentials;
  for (const Trace& trace : run.traces) {
    if (trace.provenance.had_credentials) with_credentials.insert(trace.provenance.file);
  }
  for (const Digest& digest : run.digests) {
    if (digest.provenance.had_credentials) with_credentials.insert(digest.provenance.file);
  }
  for (const fs::path file : run.files) {
    std::error_code error;
    if (!fs::is_regular_file(file, error))
      return UsageError("usage", "a bundle holds a copy of the trace, so that must be a file and not a pipe");
    if (file.extension() == ".safetensors" || fs::equivalent(file, request.options.checkpoint.value_or(""), error))
      continue;
    const fs::path folder = into / (is_within(file, request.source.path) ? kBundleTraceFolder : kBundleReportsFolder);
    // The manifest and other systems need plain file names, and a hidden file would not be read.
    std::string name = schema::FileNamePart(file.filename().string());
    const bool redacts = with_credentials.contains(schema::Printable(file.string()));
    if (redacts && (name.ends_with(".gz") || name.ends_with(".zst"))) name.resize(name.rfind('.'));
    while (name.starts_with('.') || fs::exists(folder / name, error)) name.insert(0, "_");
    fs::create_directories(folder, error);
    if (!error && redacts) TG_RETURN_IF_ERROR(CopyRedacted(file, folder / name));
    if (!error && !redacts) fs::copy_file(file, folder / name, error);
    if (error) return CannotWrite(folder / name, error.value());
  }
  return absl::OkStatus();
}

absl::Status Fill(const fs::path& folder, const InputRequest& request, const Run& run,
                  const std::map<std::string, std::string>& files) {
  const auto write = [&folder](std::string_view name, const std::string& text) {
    return WriteOutput(folder / name, {}, [&text](std::ostream& out) { out << text; });
  };
  TG_RETURN_IF_ERROR(CopyTraces(request, run, folder));
  for (const auto& [name, text] : files) TG_RETURN_IF_ERROR(write(name, text));
  TG_ASSIGN_OR_RETURN(const std::string manifest, ManifestOf(folder));
  return write(kManifestName, manifest);
}

}  // namespace

absl::Status WriteBundle(const std::string& folder, const InputRequest& request, const Run& run,
                         std::map<std::string, std::string> files) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (!target.has_filename()) target = target.parent_path();
  if (fs::exists(target, error) && !(fs::is_directory(target, error) && fs::is_empty(target, error)))
    return UsageError("folder_in_use", schema::Printable(folder) + " exists; a bundle needs a new or empty folder");

  BundleInfo info;
  for (const Flag& flag : InputFlags()) {
    if (const auto given = request.portable_flags.find(flag.name); given != request.portable_flags.end())
      info.flags.push_back({flag.name, Value(given->second)});
  }
  files[std::string(kBundleInfoName)] = ToJsonText(ToValue(info));

  const TemporaryPath scratch(target.parent_path() / fmt::format(".tracegraph-{}.bundle", getpid()));
  const fs::path first = scratch.path();
  fs::remove_all(first, error);
  fs::create_directories(first, error);
  absl::Status status = error ? CannotWrite(folder, error.value()) : Fill(first, request, run, files);
  if (status.ok()) fs::rename(first, target, error);
  if (error) status.Update(CannotWrite(folder, error.value()));
  return status;
}

}  // namespace tracegraph::cli
