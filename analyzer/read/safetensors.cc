#include "analyzer/read/safetensors.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "analyzer/base/format.h"
#include "analyzer/read/io/json_fields.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLargestHeader = 100'000'000;  // The format's own limit.

absl::Status NotSafetensors(const std::string& path, std::string_view why) {
  return InputError("bad_checkpoint", fmt::format("{}: {}", schema::Printable(path), why));
}

absl::Status ReadHeader(const std::string& path, std::vector<Parameter>& entries) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return InputError("input_not_found", "cannot open the checkpoint " + schema::Printable(path));
  std::array<char, 8> prefix{};
  file.read(prefix.data(), prefix.size());
  uint64_t size = 0;
  for (size_t i = prefix.size(); i-- > 0;) size = (size << 8U) | static_cast<uint8_t>(prefix[i]);
  if (std::string_view(prefix.data(), 2) == "PK" && size > kLargestHeader)
    return NotSafetensors(path,
                          "this is a zip archive, as torch.save writes; convert it with safetensors.torch.save_file");
  if (!file || size > kLargestHeader) return NotSafetensors(path, "not a safetensors file");
  std::string text(size, ' ');
  if (!file.read(text.data(), static_cast<std::streamsize>(size))) return NotSafetensors(path, "the header is cut off");

  simdjson::dom::parser parser;
  simdjson::dom::object header;
  if (parser.parse(text).get(header) != simdjson::SUCCESS)
    return NotSafetensors(path, "the header is not a JSON object");
  for (const auto [key, value] : header) {
    if (key == "__metadata__") continue;
    simdjson::dom::object entry;
    if (value.get(entry) != simdjson::SUCCESS || Fields(entry).Text("dtype").empty() ||
        !Fields(entry).Get<simdjson::dom::array>("shape"))
      return NotSafetensors(path, Quote(key) + " lacks a dtype or a shape");
    entries.push_back(
        {.key = std::string(key), .dtype = Fields(entry).Text("dtype"), .shape = Fields(entry).Sizes("shape")});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadCheckpoint(const std::string& path, Run& run) {
  std::error_code error;
  std::vector<std::string> files;
  if (!fs::is_directory(path, error)) files.push_back(path);
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".safetensors") files.push_back(entry->path());
  }
  if (files.empty()) return NotSafetensors(path, "the folder has no .safetensors file");
  std::ranges::sort(files);
  std::vector<Parameter>& entries = run.checkpoint.emplace();
  for (const std::string& file : files) {
    TG_RETURN_IF_ERROR(ReadHeader(file, entries));
    run.files.push_back(file);
  }
  return absl::OkStatus();
}

}  // namespace tracegraph
