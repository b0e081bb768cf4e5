// A bundle is a folder with a trace, the reports made from it, and the SHA-256 of each file. docs/formats.md lists its
// parts.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"

namespace tracegraph {

inline constexpr std::string_view kManifestName = "manifest.sha256";
inline constexpr std::string_view kBundleInfoName = "bundle.json";
inline constexpr std::string_view kBundleTraceFolder = "trace";
inline constexpr std::string_view kBundleReportsFolder = "nsight";

// True if the folder has at least two of the manifest, bundle.json and the trace folder, so that a bundle that has lost
// one of them is still recognised.
bool IsBundle(const std::string& folder);

// The hash of every file under the folder except the manifest itself, in the form that `sha256sum --check` reads.
absl::StatusOr<std::string> ManifestOf(const std::string& folder);

struct Verification {
  size_t files = 0;
  std::map<std::string, std::string_view> problems;  // By file: "changed", "missing" or "extra".
};

absl::StatusOr<Verification> VerifyBundle(const std::string& folder);

// The command-line flags that the bundle's reports were made with, by name.
absl::StatusOr<std::map<std::string, std::string>> BundleFlags(const std::string& folder);

}  // namespace tracegraph
