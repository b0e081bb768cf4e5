#include "analyzer/read/one_run.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/folders.h"
#include "schema/kernel_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// Hosts' clocks can differ by seconds, so ranks that communicate need not seem to overlap.
constexpr Nanos kWorstClockSkew = 60'000'000'000;

// What a trace or a digest tells of the process that it is from.
struct Recorded {
  const Provenance* provenance = nullptr;
  std::optional<Interval> extent;       // On the trace's own clock.
  std::optional<uint64_t> fingerprint;  // Of its events, which a digest does not have.
  std::set<std::string> gpus;
  bool communicates = false;
  bool is_empty = false;
  bool has_gpu_work = false;
  bool is_front_end = false;  // Such as the process of a serving engine that takes its requests.
  bool is_survey = false;     // A dump of a process that never began a step.
  bool kept = true;
};

Recorded RecordedIn(const Trace& trace) {
  Recorded recorded{.provenance = &trace.provenance};
  uint64_t sum = 0;
  const auto add = [&](Interval time) {
    recorded.extent = recorded.extent.value_or(time).Hull(time);
    sum += (static_cast<uint64_t>(time.start) * 31) + static_cast<uint64_t>(time.end) + 1;
  };
  for (const Span& span : trace.spans) add(span.time);
  for (const Call& call : trace.calls) add(call.time);
  std::set<NameId> kernels;
  for (const DeviceOp& op : trace.ops) {
    if (op.timed) add(op.time);
    kernels.insert(op.name);
  }
  for (const NameId name : kernels) {
    recorded.communicates |= schema::IsCommunicationKernel(trace.names[name]);
    sum += std::hash<std::string_view>()(trace.names[name]);
  }
  for (const auto& [id, device] : trace.devices) {
    if (!device.name.empty()) recorded.gpus.insert(device.name);
  }
  recorded.fingerprint = sum;
  recorded.has_gpu_work = !trace.ops.empty();
  recorded.is_front_end =
      trace.ops.empty() && trace.calls.empty() && !trace.provenance.rank && !trace.capture && trace.has_timeline;
  recorded.is_survey = trace.capture && trace.capture->mode == schema::Mode::kAuto && trace.capture->steps.empty();
  recorded.is_empty =
      trace.provenance.format == "chrome" && !trace.provenance.base_ns && trace.ops.empty() && trace.faults.empty();
  return recorded;
}

Recorded RecordedIn(const Digest& digest) {
  return {.provenance = &digest.provenance,
          .extent = digest.extent,
          .gpus = {digest.gpus.begin(), digest.gpus.end()},
          .communicates = !digest.facts.parts.empty()};
}

// The time on the clock that `origin` leads back to.
std::optional<Interval> TimeOn(const Recorded& recorded, std::optional<int64_t> Provenance::* origin) {
  constexpr int64_t kLargestOrigin = INT64_MAX / 4;
  const std::optional<int64_t> base = recorded.provenance->*origin;
  if (!recorded.extent || !base || *base > kLargestOrigin || *base < -kLargestOrigin) return std::nullopt;
  return Interval{*base + recorded.extent->start, *base + recorded.extent->end};
}

// Negative if the two overlap.
std::optional<Nanos> TimeApart(const Recorded& a, const Recorded& b, std::optional<int64_t> Provenance::* origin) {
  const std::optional<Interval> first = TimeOn(a, origin);
  const std::optional<Interval> second = TimeOn(b, origin);
  if (!first || !second) return std::nullopt;
  return std::max(first->start, second->start) - std::min(first->end, second->end);
}

// Digests of the first release have no pid for a Chrome trace.
bool IsCopy(const Recorded& a, const Recorded& b) {
  const std::optional<int64_t> pid = a.provenance->pid;
  if (a.provenance->file == b.provenance->file || (pid && b.provenance->pid && pid != b.provenance->pid)) return false;
  if (a.fingerprint && b.fingerprint) return a.fingerprint == b.fingerprint;
  return !a.extent || !b.extent ||
         (a.fingerprint || b.fingerprint ? a.extent->Overlap(*b.extent) > 0 : a.extent == b.extent);
}

class RunSorter {
 public:
  RunSorter(Run& run, const ReadOptions& options) : run_(run), options_(options) {
    for (const Trace& trace : run.traces) all_.push_back(RecordedIn(trace));
    for (const Digest& digest : run.digests) all_.push_back(RecordedIn(digest));
  }

  auto Kept() { return all_ | std::views::filter(&Recorded::kept); }

  absl::Status Sort() && {
    SkipUnlessAll([](const Recorded& each) { return each.is_empty; }, "for holding no trace");
    SkipUnlessAll([](const Recorded& each) { return each.provenance->exported; }, "as exported from another trace");
    SkipUnlessAll([](const Recorded& each) { return each.is_survey; }, "for coming from a process without steps");
    if (std::ranges::any_of(Kept(), &Recorded::has_gpu_work))
      SkipUnlessAll([](const Recorded& each) { return each.is_front_end; }, "for having no rank and no GPU work");
    SkipUnlessAll(
        [](const Recorded& each) {
          return std::filesystem::path(each.provenance->file).filename().string().starts_with("merged-");
        },
        "as SGLang's merger of the others");
    SkipCopies();
    KeepOneCycle();
    TG_RETURN_IF_ERROR(RefuseUnrelated());
    size_t row = 0;
    const auto keep = [&](auto& processes) {
      for (auto& each : std::exchange(processes, {})) {
        if (all_[row++].kept) processes.push_back(std::move(each));
      }
    };
    keep(run_.traces);
    keep(run_.digests);
    return absl::OkStatus();
  }

 private:
  void Note(const std::set<std::string>& files, std::string_view why) {
    NoteSkipped({files.begin(), files.end()}, "file", why, run_.gaps);
  }

  template <typename Unwanted>
  void SkipUnlessAll(Unwanted unwanted, std::string_view why) {
    if (std::ranges::all_of(Kept(), unwanted)) return;
    std::set<std::string> files;
    for (Recorded& each : all_) {
      if (!each.kept || !unwanted(each)) continue;
      each.kept = false;
      files.insert(each.provenance->file);
    }
    Note(files, why);
  }

  // Traces come before digests, so a trace is what stays.
  void SkipCopies() {
    using Key = std::tuple<std::string, std::optional<int64_t>, std::optional<int64_t>, std::optional<std::string>,
                           std::optional<std::string>>;
    std::map<Key, std::vector<const Recorded*>> originals;
    std::set<std::string> files;
    for (Recorded& each : all_) {
      if (!each.kept) continue;
      const Provenance& of = *each.provenance;
      std::vector<const Recorded*>& alike = originals[{of.format, of.base_ns, of.rank, of.host, of.time}];
      each.kept = std::ranges::none_of(alike, [&each](const Recorded* original) { return IsCopy(*original, each); });
      each.kept ? alike.push_back(&each) : static_cast<void>(files.insert(of.file));
    }
    Note(files, "as a copy or a digest of another");
  }

  // PyTorch's profiler writes a file for each cycle of its schedule. Ranks on other hosts may have the same pid, but
  // they run at the same time.
  void KeepOneCycle() {
    std::map<std::pair<std::optional<int64_t>, std::optional<int64_t>>, std::vector<Recorded*>> by_process;
    for (Recorded& each : all_) {
      const Provenance& of = *each.provenance;
      if (each.kept && of.pid && of.format != "tracegraph" && TimeOn(each, &Provenance::base_ns))
        by_process[{of.pid, of.rank}].push_back(&each);
    }
    const Recorded* shown = nullptr;
    for (auto& [process, files] : by_process) {
      std::ranges::stable_sort(files, {}, [](const Recorded* each) { return each->provenance->base_ns; });
      const Recorded& first = *files.front();
      std::erase_if(files, [&first](const Recorded* each) {
        return each != &first && (TimeApart(first, *each, &Provenance::base_ns) < 0 || each->gpus != first.gpus);
      });
      const Recorded* kept = files[std::min(options_.cycle, files.size() - 1)];
      for (Recorded* each : files) each->kept = each == kept;
      if (files.size() > run_.cycles) shown = kept;
      run_.cycles = std::max(run_.cycles, files.size());
    }
    if (shown == nullptr) return;
    run_.gaps.Add({std::string(gap::kSeveralRuns.code),
                   fmt::format("the input holds {} profiling cycles of one process; this is {}", run_.cycles,
                               Quote(std::filesystem::path(shown->provenance->file).filename().string())),
                   "name a file to read another, or give each cycle's files a folder"});
  }

  // Files that give their ranks are taken at their word.
  static std::optional<std::string> WhyUnrelated(const Recorded& a, const Recorded& b) {
    const Provenance& one = *a.provenance;
    const Provenance& other = *b.provenance;
    if (one.file == other.file || one.format == "tracegraph" || other.format == "tracegraph" ||
        (one.rank && other.rank))
      return std::nullopt;
    if (one.format != other.format) return "they are from different profilers";
    const bool communicate = a.communicates && b.communicates;
    if (!communicate && !a.gpus.empty() && !b.gpus.empty() && a.gpus != b.gpus) return "they are from different GPUs";
    const std::optional<Nanos> apart = TimeApart(a, b, &Provenance::epoch_ns);
    // An export's own clock starts at 0, whenever it was recorded.
    if (!apart && !communicate && one.format.starts_with("nsight"))
      return "they give no rank or time of recording, and have no collectives";
    if (apart > (communicate ? kWorstClockSkew : 0))
      return fmt::format("they were recorded {} apart", FormatDuration(apart.value_or(0)));
    return std::nullopt;
  }

  absl::Status RefuseUnrelated() {
    const Recorded& first = *Kept().begin();
    for (const Recorded& each : Kept()) {
      const std::optional<std::string> why = WhyUnrelated(first, each);
      if (!why) continue;
      const std::string files = schema::Printable(first.provenance->file + " and " + each.provenance->file);
      // What a user has stored as one run still opens as that.
      if (!options_.is_bundle && run_.digests.size() < all_.size())
        return InputError("mixed_jobs",
                          fmt::format("{} are not ranks of one run: {}; name one, or give each a folder", files, *why));
      run_.gaps.Add(gap::kUnrelatedRanks, fmt::format("{} may not be ranks of one run: {}", files, *why));
      break;
    }
    return absl::OkStatus();
  }

  Run& run_;
  const ReadOptions& options_;
  std::vector<Recorded> all_;  // The run's traces, and then its digests.
};

}  // namespace

absl::Status KeepOneRun(Run& run, const ReadOptions& options) {
  return run.files.size() > 1 && run.size() > 1 ? RunSorter(run, options).Sort() : absl::OkStatus();
}

}  // namespace tracegraph
