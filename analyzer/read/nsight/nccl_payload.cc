#include "analyzer/read/nsight/nccl_payload.h"

#include "analyzer/base/format.h"
#include "analyzer/read/io/json_fields.h"
#include "schema/collective_names.h"

namespace tracegraph::nsight {

AttributeRange NcclAttributes(std::string_view json, Trace& trace) {
  if (json.find(schema::kNcclKeys.front().first) == std::string_view::npos) return {};
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(json.data(), json.size()).get(object) != simdjson::SUCCESS) return {};
  const Fields fields(object);
  const auto first = static_cast<uint32_t>(trace.attributes.size());
  for (const auto& [theirs, ours] : schema::kNcclKeys) {
    if (ours.ends_with("communicator")) {
      if (const std::optional<uint64_t> id = fields.Id(theirs))
        trace.attributes.push_back({trace.names.Intern(ours), trace.names.Intern(fmt::format("{:#x}", *id))});
    } else if (const std::optional<int64_t> count = fields.Count(theirs)) {
      trace.attributes.push_back({trace.names.Intern(ours), *count});
    }
  }
  return {first, static_cast<uint32_t>(trace.attributes.size()) - first};
}

}  // namespace tracegraph::nsight
