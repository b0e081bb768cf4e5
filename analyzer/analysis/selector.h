// What the text of `--select` or `--scale` picks out: a substring of a span's or a kernel's name, or a full span path.
#pragma once

#include <string>
#include <string_view>

#include "analyzer/link/selection.h"

namespace tracegraph {

class Selector {
 public:
  // Empty text picks everything.
  Selector(const Paths& paths, std::string text);

  const std::string& text() const { return text_; }
  bool picks_all() const { return text_.empty(); }
  bool Is(std::string_view word) const { return text_ == word; }
  bool PicksName(std::string_view name) const { return name.find(text_) != std::string_view::npos; }
  bool PicksPath(PathId path) const { return picks_all() || (path && picked_[path]); }
  bool PicksWithin(PathId path) const {
    return picks_all() || (path && within_[path]);
  }  // Whether the path or one of its ancestors is picked.

 private:
  std::string text_;
  Column<PathNode, bool> picked_;
  Column<PathNode, bool> within_;
};

}  // namespace tracegraph
