#include "analyzer/read/bundle.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <simdjson.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>

#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

namespace fs = std::filesystem;
using Hashes = std::map<std::string, std::string>;

constexpr size_t kHashDigits = 64;
constexpr std::string_view kSeparator = "  ";

absl::StatusOr<std::string> Sha256(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool sound = file && context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  for (std::vector<char> block(size_t{1} << 18); sound && !file.eof();) {
    file.read(block.data(), std::ssize(block));
    sound = !file.bad() && EVP_DigestUpdate(context.get(), block.data(), static_cast<size_t>(file.gcount())) == 1;
  }
  std::array<unsigned char, kHashDigits / 2> hash{};
  if (!sound || EVP_DigestFinal_ex(context.get(), hash.data(), nullptr) != 1)
    return InputError("unreadable_input", "cannot read " + schema::Printable(path.string()));
  return absl::BytesToHexString(std::string(hash.begin(), hash.end()));
}

// A symbolic link is never followed. It gets an empty hash, which matches no manifest entry.
absl::StatusOr<Hashes> HashFiles(const std::string& folder) {
  Hashes hashes;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().lexically_relative(folder);
    const fs::file_type type = entry->symlink_status(error).type();
    if (type == fs::file_type::directory || name == kManifestName) continue;
    TG_ASSIGN_OR_RETURN(hashes[name], type == fs::file_type::regular ? Sha256(entry->path()) : std::string());
  }
  if (error) return InputError("unreadable_input", schema::Printable(folder) + ": " + error.message());
  return hashes;
}

std::string TextOf(const Hashes& hashes) {
  std::string text;
  for (const auto& [name, hash] : hashes) text += fmt::format("{}{}{}\n", hash, kSeparator, name);
  return text;
}

}  // namespace

bool IsBundle(const std::string& folder) {
  const auto has = [&folder](std::string_view name) {
    std::error_code ignored;
    return fs::exists(fs::path(folder) / name, ignored);
  };
  return (has(kManifestName) ? 1 : 0) + (has(kBundleInfoName) ? 1 : 0) + (has(kBundleTraceFolder) ? 1 : 0) >= 2;
}

absl::StatusOr<std::string> ManifestOf(const std::string& folder) {
  TG_ASSIGN_OR_RETURN(const Hashes hashes, HashFiles(folder));
  return TextOf(hashes);
}

absl::StatusOr<Verification> VerifyBundle(const std::string& folder) {
  if (!IsBundle(folder))
    return InputError("not_a_bundle", schema::Printable(folder) + " is no bundle; report --bundle DIR writes one");
  const std::string manifest(kManifestName);
  std::error_code ignored;
  if (!fs::is_regular_file(fs::path(folder) / manifest, ignored))
    return Verification{.problems = {{manifest, "missing"}}};
  Hashes listed;
  std::ifstream file(fs::path(folder) / manifest, std::ios::binary);
  std::string text;
  for (std::string line; std::getline(file, line); text += line + (file.eof() ? "" : "\n")) {
    // Accept CRLF here: if line ends were converted, the other files' hashes will show it.
    if (line.ends_with('\r')) line.pop_back();
    if (line.size() > kHashDigits + kSeparator.size())
      listed[line.substr(kHashDigits + kSeparator.size())] = line.substr(0, kHashDigits);
  }
  Verification result{.files = listed.size()};
  if (text != TextOf(listed)) result.problems[manifest] = "changed";
  TG_ASSIGN_OR_RETURN(Hashes found, HashFiles(folder));
  for (const auto& [name, hash] : listed) {
    const auto actual = found.extract(name);
    if (!actual || actual.mapped() != hash) result.problems[name] = actual ? "changed" : "missing";
  }
  for (const auto& [name, hash] : found) result.problems[name] = "extra";
  return result;
}

absl::StatusOr<std::map<std::string, std::string>> BundleFlags(const std::string& folder) {
  const std::string path = fs::path(folder) / kBundleInfoName;
  simdjson::dom::parser parser;
  simdjson::dom::element info;
  simdjson::dom::object given;
  std::string_view version;
  if (parser.load(path).get(info) != simdjson::SUCCESS || info["schema"].get(version) != simdjson::SUCCESS ||
      info["flags"].get(given) != simdjson::SUCCESS)
    return InputError("not_a_bundle", schema::Printable(path) + " does not describe a bundle");
  if (version != "tracegraph/bundle/1")
    return InputError("unsupported_version", Quote(version) + " is from a later tracegraph");
  std::map<std::string, std::string> flags;
  for (const auto [key, value] : given) {
    if (std::string_view text; value.get(text) == simdjson::SUCCESS) flags[std::string(key)] = text;
  }
  return flags;
}

}  // namespace tracegraph
