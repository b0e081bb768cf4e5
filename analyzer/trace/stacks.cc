#include "analyzer/trace/stacks.h"

#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {

std::string SourceText(const SourceLine& source) {
  constexpr size_t kWidest = 60;
  std::string place = Shorten(source.file.substr(source.file.rfind('/') + 1), kWidest);
  if (source.line) place += fmt::format(":{}", *source.line);
  const bool unnamed = source.function.empty() || source.function == "<module>";
  return schema::Printable(unnamed ? place : fmt::format("{} ({})", Shorten(source.function, kWidest), place));
}

}  // namespace tracegraph
