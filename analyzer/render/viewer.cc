#include "analyzer/render/viewer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <spdlog/fmt/fmt.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/render/embedded_viewer.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/results/json_text.h"

namespace tracegraph {
namespace {

// The content security policy blocks all fetches, whatever a name in the trace contains.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>tracegraph</title>
<noscript>This viewer needs JavaScript.</noscript>
)";

struct TrackRow {
  std::optional<int64_t> rank;
  TrackKind kind{};
  std::string track;
  size_t count = 0;
};

void Declare(FieldList<TrackRow>& f) {
  f.Add("rank", &TrackRow::rank, "The rank; null for the critical path.");
  f.Add("kind", &TrackRow::kind, "What the track shows.");
  f.Add("track", &TrackRow::track, "Rows with the same name in a row are one track, outer events first.");
  f.Add("count", &TrackRow::count, "How many events the row has.");
}

// The timeline without its events, which are packed separately.
struct TimelineIndex {
  const Timeline* timeline;
  std::vector<TrackRow> rows;
  std::vector<std::string_view> names;
};

void Declare(FieldList<TimelineIndex>& f) {
  using T = TimelineIndex;
  f.Add("rows", &T::rows, "The rows, from the top.");
  f.Add("names", &T::names, "The texts that events refer to by number.");
  f.Add("looks", [](const T&) { return schema::kNamesOf<EventKind>; }, "The kinds of event, by number.");
  f.Add(
      "classes", [](const T&) { return schema::kNamesOf<schema::KernelClass>; },
      "The classes of kernel, whose numbers follow those.");
  f.Add(
      "events", [](const T& index) { return index.timeline->events; },
      "How many events there were before any merging.");
  f.Add(
      "merged_below_ns", [](const T& index) { return index.timeline->merged_below; }, kNs,
      "Neighbours that are shorter than this, and closer, were merged.");
  f.Add(
      "too_deep", [](const T& index) { return index.timeline->too_deep; },
      "How many events were left out for their depth.");
}

// What the viewer needs to know of a page before it unpacks it.
struct PageLabel {
  int64_t number = 0;
  std::optional<int64_t> typical;
};

void Declare(FieldList<PageLabel>& f) {
  f.Add("number", &PageLabel::number, "Its step, or the first of them.");
  f.Add("typical", &PageLabel::typical, "The typical step of its kind, if that is embedded.");
}

// What all pages share.
struct WholeRun {
  const ViewData* view;
  std::string input;
  std::vector<PageLabel> pages;
};

// The script or the program, and otherwise the input's own name.
std::string JobName(const WholeRun& run) {
  const std::vector<std::string>& words = run.view->pages.front().report.provenance.command;
  const auto script = std::ranges::find_if(words, [](const std::string& word) { return word.ends_with(".py"); });
  std::string name = script != words.end() ? *script
                     : words.empty()       ? run.input.substr(0, run.input.find(" --"))
                                           : words.front();
  while (name.size() > 1 && (name.ends_with('/') || name.ends_with('\''))) name.pop_back();
  name.erase(0, name.find_last_of("/'") + 1);
  for (const std::string_view ending : {".gz", ".zst", ".json", ".jsonl", ".sqlite", ".tracegraph", ".trace", ".pt"}) {
    if (name.size() > ending.size() && name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  return name;
}

void Declare(FieldList<WholeRun>& f) {
  using R = WholeRun;
  f.Add("job", JobName, "A short name for what was recorded.");
  f.Add(
      "headline", [](const R& run) { return Headline(run.view->pages.front().report); },
      "The first line of the summary.");
  f.Add("input", &R::input, "The input and its flags, as they would be typed.");
  f.Add(
      "stamp", [](const R& run) { return If(run.view->pages.front().report.provenance.simulated, kSimulatedStamp); },
      "The warning on simulated input.");
  f.Add("comparison", [](const R& run) { return run.view->comparison; }, "The comparison with `--baseline`.");
  f.Add("steps", [](const R& run) { return run.view->steps; }, "The run's steps, on the first rank.");
  f.Add("pages", &R::pages, "The steps that are embedded in full. The viewer opens on the first.");
}

struct PageData {
  const ViewPage* page;
  TimelineIndex timeline;
};

void Declare(FieldList<PageData>& f) {
  using D = PageData;
  f.Include([](const D& data) -> const ViewDetail& { return data.page->detail; });
  f.Add("context", [](const D& data) { return Context(data.page->report); }, "The lines under the summary's first.");
  f.Add("timeline", &D::timeline, "The rows of the timeline.");
}

// A kernel's look is its class, and those follow the kinds of event.
int64_t LookNumber(const DrawnEvent& event) {
  const bool classed = event.look == EventKind::kKernel && event.kernel_class != schema::KernelClass::kOther;
  return classed ? std::ssize(schema::kNamesOf<EventKind>) + static_cast<int64_t>(event.kernel_class)
                 : static_cast<int64_t>(event.look);
}

std::string Packed(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                bytes.size(), 4) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return absl::Base64Escape(packed);
}

// Appends a varint: seven bits a byte, lowest first, with the sign in the lowest bit. html/data.js reads it.
void Append(std::string& out, int64_t number) {
  uint64_t bits = (static_cast<uint64_t>(std::abs(number)) << 1U) | (number < 0 ? 1U : 0U);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

// Packs the events row by row and field by field, since similar numbers compress best together. Times count from
// `origin`.
std::string EventBytes(const Timeline& timeline, Nanos origin, std::vector<std::string_view>& names) {
  absl::flat_hash_map<NameId, int64_t> numbers;
  const auto number_of = [&](NameId name) {
    const auto [entry, added] = numbers.try_emplace(name, std::ssize(names));
    if (added) names.push_back(timeline.names[name]);
    return entry->second;
  };
  std::string out;
  for (const DrawnRow& row : timeline.rows) {
    const auto column = [&](auto field) {
      for (const DrawnEvent& event : row.events) Append(out, field(event));
    };
    Nanos before = origin;
    column([&before](const DrawnEvent& event) { return event.time.start - std::exchange(before, event.time.start); });
    column([](const DrawnEvent& event) { return event.time.length(); });
    column([&](const DrawnEvent& event) { return number_of(event.label); });
    column([&](const DrawnEvent& event) { return number_of(event.detail); });
    column([](const DrawnEvent& event) { return event.path ? static_cast<int64_t>(event.path.index()) : -1; });
    column([](const DrawnEvent& event) { return (2 * LookNumber(event)) + (event.critical ? 1 : 0); });
    column([](const DrawnEvent& event) { return int64_t{event.launch_row} - 1; });
    column([](const DrawnEvent& event) { return event.launch_row > 0 ? event.time.start - event.launched_at : 0; });
  }
  return out;
}

std::string Script(std::string_view attributes, std::string_view text) {
  return fmt::format("<script {}>{}</script>\n", attributes, text);
}

// Text from users is either in base64 or in JSON with "<" escaped, so it cannot close its script element. The first
// page's report stays plain JSON, for tools that read the file.
std::string PageScripts(const ViewPage& page, size_t number) {
  PageData data{&page, {&page.timeline}};
  Nanos origin = 16 * kLargestTime;
  for (const DrawnRow& row : page.timeline.rows) {
    data.timeline.rows.push_back({row.rank, row.kind, row.track, row.events.size()});
    origin = std::min(origin, row.events.front().time.start);
  }
  const std::string events = EventBytes(page.timeline, origin, data.timeline.names);
  const auto packed = [number](std::string_view id, const std::string& bytes) {
    return Script(fmt::format(R"(type="text/plain" id="{}{}")", id, number), Packed(bytes));
  };
  const std::string report = CompactJson(ToValue(page.report));
  return (number == 0
              ? Script(R"(type="application/json" id="packet")", absl::StrReplaceAll(report, {{"<", "\\u003c"}}))
              : packed("packet", report)) +
         packed("data", CompactJson(ToValue(data))) + packed("events", events);
}

}  // namespace

std::string ViewerHtml(const ViewData& view, const std::string& input) {
  std::string html = std::string(kHead) + fmt::format("<style>{}</style>\n<body>\n", kViewerStyle);
  WholeRun run{&view, input};
  bool has_dataflow = false;
  for (const ViewPage& page : view.pages) {
    html += PageScripts(page, run.pages.size());
    run.pages.push_back({page.report.steps.chosen.first, page.typical});
    has_dataflow |= !page.detail.dataflow.operators.empty();
  }
  return html + Script(R"(type="text/plain" id="run")", Packed(CompactJson(ToValue(run)))) +
         (has_dataflow ? Script(R"(id="layout")", kDagreScript) : "") + Script(R"(type="module")", kViewerScript);
}

ValueType PageDataType() { return TypeOf<PageData>(); }
ValueType WholeRunType() { return TypeOf<WholeRun>(); }

}  // namespace tracegraph
