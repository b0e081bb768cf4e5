#include "analyzer/link/paths.h"

#include <ranges>

namespace tracegraph {
namespace {

void AppendEscaped(std::string& text, std::string_view name) {
  for (const char c : name) {
    if (c == '/' || c == '\\') text += '\\';
    text += c;
  }
}

}  // namespace

PathId Paths::Child(PathId parent, NameId name) {
  PathId& child = children_[{parent, name}];
  if (!child) child = nodes_.Add({parent, name, nodes_[parent].depth + 1});
  return child;
}

std::string Paths::Text(PathId path) const {
  if (path == kRoot) return std::string(kNoSpanName);
  std::vector<PathId> chain;
  for (; path != kRoot; path = nodes_[path].parent) chain.push_back(path);
  std::string text;
  for (const PathId part : std::views::reverse(chain)) {
    if (nodes_[part].depth > 1) text += '/';
    AppendEscaped(text, Name(part));
  }
  return text;
}

PathId Paths::Find(std::string_view text) const {
  // `matched` holds the length of each path's text if that is a prefix of `text`, and kNoMatch otherwise.
  constexpr size_t kNoMatch = std::string_view::npos;
  Column<PathNode, size_t> matched(nodes_.size(), kNoMatch);
  matched[kRoot] = 0;
  for (const PathId id : nodes_.ids() | std::views::drop(1)) {
    const size_t before = matched[nodes_[id].parent];
    if (before == kNoMatch) continue;
    std::string part = nodes_[id].depth > 1 ? "/" : "";
    AppendEscaped(part, Name(id));
    if (!text.substr(before).starts_with(part)) continue;
    matched[id] = before + part.size();
    if (matched[id] == text.size()) return id;
  }
  return {};
}

Column<PathNode, uint32_t> Paths::AlphabeticalOrder() const {
  return TreeOrder([this](PathId a, PathId b) { return Name(a) < Name(b); });
}

Column<PathNode, uint32_t> Paths::Number(const std::vector<PathId>& sorted) const {
  Column<PathNode, uint32_t> size(nodes_.size(), 1);
  for (size_t row = nodes_.size(); row-- > 1;) size[nodes_[PathId(row)].parent] += size[PathId(row)];
  // First compute each path's offset within its parent's subtree, then add the parent's position, parents first.
  Column<PathNode, uint32_t> place(nodes_.size(), 0);
  Column<PathNode, uint32_t> used(nodes_.size(), 1);
  for (const PathId id : sorted | std::views::drop(1)) {
    place[id] = used[nodes_[id].parent];
    used[nodes_[id].parent] += size[id];
  }
  for (const PathId id : nodes_.ids() | std::views::drop(1)) place[id] += place[nodes_[id].parent];
  return place;
}

}  // namespace tracegraph
