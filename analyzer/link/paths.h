// Span paths, as a tree shared by all ranks. A path's text is built only on demand, since paths can be very deep.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/trace/name_pool.h"

namespace tracegraph {

using PathId = Id<struct PathNode>;

inline constexpr std::string_view kNoSpanName = "[no span]";
inline constexpr std::string_view kNoLaunchName = "[no launch record]";

struct PathNode {
  PathId parent;  // Always an earlier row.
  NameId name;
  uint32_t depth = 0;
};

class Paths {
 public:
  // The empty path: inside the step, and in no span.
  static constexpr PathId kRoot{0};

  Paths() { nodes_.Add({}); }

  NameId Intern(std::string_view name) { return names_.Intern(name); }
  PathId Child(PathId parent, NameId name);

  const Table<PathNode>& nodes() const { return nodes_; }
  std::string_view Name(PathId path) const { return names_[nodes_[path].name]; }

  // Names joined by "/", with a backslash before each "/" or "\" within one. The root reads as `kNoSpanName`.
  std::string Text(PathId path) const;

  // The path with exactly this text.
  PathId Find(std::string_view text) const;

  // Each path's position in a depth-first walk with siblings sorted by name. Use it to break ties independently of the
  // order in which paths were added.
  Column<PathNode, uint32_t> AlphabeticalOrder() const;

  // Like AlphabeticalOrder, with siblings sorted by `less`, which compares two paths.
  template <typename Less>
  Column<PathNode, uint32_t> TreeOrder(Less less) const;

 private:
  Column<PathNode, uint32_t> Number(const std::vector<PathId>& sorted) const;

  NamePool names_;
  Table<PathNode> nodes_;
  absl::flat_hash_map<std::pair<PathId, NameId>, PathId> children_;
};

template <typename Less>
Column<PathNode, uint32_t> Paths::TreeOrder(Less less) const {
  std::vector<PathId> sorted;
  for (const PathId id : nodes_.ids()) sorted.push_back(id);
  std::sort(sorted.begin() + 1, sorted.end(), less);
  return Number(sorted);
}

}  // namespace tracegraph
