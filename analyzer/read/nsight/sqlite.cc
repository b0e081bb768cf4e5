#include "analyzer/read/nsight/sqlite.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/read/foreign_formats.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/nsight/nccl_payload.h"
#include "analyzer/read/nsight/sqlite_file.h"
#include "analyzer/read/nsight/sqlite_table.h"

namespace tracegraph {
namespace {

using nsight::SqliteTable;

// An Nsight global id has the tid in its low 24 bits, and the pid in the next 24.
constexpr int64_t kIdMask = 0xFFFFFF;
constexpr int64_t kNotApplicable = 0xFFFFFFFF;
enum NvtxEvent : uint8_t { kMark = 34, kThreadName = 39, kPushPop = 59, kStartEnd = 60, kDomainCreate = 75 };

int64_t PidOf(int64_t global_id) { return (global_id >> 24) & kIdMask; }
bool IsTime(std::optional<int64_t> time) { return time && *time >= -kLargestTime && *time <= kLargestTime; }

// Nsight numbers memory kinds from pageable = 0, and CUPTI from unknown = 0, so they differ by 1.
schema::MemoryKind MemoryKindOf(std::optional<int64_t> kind) {
  return schema::FromNumber<schema::MemoryKind>(std::min<int64_t>(kind.value_or(-1), 99) + 1);
}

// Nsight's copy kinds are CUPTI's, followed by 11 to 13 for unified memory migrations.
schema::CopyDirection DirectionOf(int64_t kind) {
  using enum schema::CopyDirection;
  constexpr std::array kMigrations = {kHostToDevice, kDeviceToHost, kDeviceToDevice};
  return kind >= 11 && kind <= 13 ? kMigrations[static_cast<size_t>(kind - 11)] : schema::DirectionOfCopyKind(kind);
}

// Drops a four-digit version suffix such as "_v7000" but keeps "_v2", as Nsight's own reports do.
std::string_view ReportedApiName(std::string_view name) {
  return name.size() > 6 && name.substr(name.size() - 6, 2) == "_v" ? name.substr(0, name.size() - 6) : name;
}

// The columns that all CUPTI activity tables share.
class CommonColumns {
 public:
  explicit CommonColumns(SqliteTable& table)
      : table_(table),
        start_(table.Column("start")),
        end_(table.Column("end")),
        device_(table.Column("deviceId")),
        context_(table.Column("contextId")),
        stream_(table.Column("streamId")),
        correlation_(table.Column("correlationId")),
        owner_(table.Column(table.Has("globalTid") ? "globalTid" : "globalPid")) {}

  int64_t Id(int column) const {
    const int64_t id = table_.Integer(column).value_or(kUnknown);
    return id < 0 || id == kNotApplicable ? kUnknown : std::min(id, kLargestTime);
  }
  std::optional<Nanos> start() const { return IsTime(table_.Integer(start_)) ? table_.Integer(start_) : std::nullopt; }
  std::optional<Interval> time() const {
    const std::optional<Nanos> from = start();
    const std::optional<int64_t> to = table_.Integer(end_);
    return from && to && IsTime(to) && *to >= *from ? std::optional(Interval{*from, *to}) : std::nullopt;
  }
  Queue queue() const { return {Id(device_), Id(context_), Id(stream_)}; }
  int64_t correlation() const { return Id(correlation_) == 0 ? kUnknown : Id(correlation_); }
  int64_t owner() const { return table_.Integer(owner_).value_or(0); }

 private:
  const SqliteTable& table_;
  int start_, end_, device_, context_, stream_, correlation_, owner_;
};

class ExportReader {
 public:
  ExportReader(const nsight::SqliteFile& file, size_t threads)
      : file_(file), database_(file.database.get()), threads_(threads) {}

  absl::StatusOr<std::vector<Trace>> Read() && {
    SqliteTable master(database_, "sqlite_master");
    master.ForEachRow(1, [&, name = master.Column("name")] { table_names_.emplace(master.Text(name).value_or("")); });
    TG_RETURN_IF_ERROR(RefuseOtherDatabases(table_names_));
    SqliteTable strings(database_, "StringIds");
    damaged_ = file_.cut || sqlite3_errcode(database_) == SQLITE_CORRUPT;
    damaged_ |= !strings.ForEachRow(threads_, [&, id = strings.Column("id"), value = strings.Column("value")] {
      strings_[strings.Integer(id).value_or(kUnknown)] = strings.Text(value).value_or("");
    });
    ReadWork("KERNEL", OpKind::kKernel);
    ReadWork("MEMCPY", OpKind::kCopy);
    ReadWork("MEMSET", OpKind::kFill);
    ReadWork("GRAPH_TRACE", OpKind::kGraph);
    ReadCalls();
    ReadRanges();
    ReadOrdering();
    ReadMemory();
    ReadNames();
    ReadWarnings();
    if (!missing_.empty() || (!strings.exists() && tables_ == 0 && !damaged_)) {
      return InputError(
          missing_.empty() ? kUnknownFormat : "unknown_layout",
          (missing_.empty() ? "a SQLite file with none of Nsight Systems' tables" : "this export has no " + missing_) +
              "\n  try its CSV reports: nsys stats -f csv -o . -r cuda_gpu_trace,cuda_api_trace,nvtx_pushpop_trace "
              "FILE");
    }
    if (traces_.empty()) traces_[0];
    std::vector<Trace> traces;
    for (auto& [pid, trace] : traces_) {
      trace.provenance.format = "nsight_sqlite";
      trace.provenance.pid = pid;
      trace.provenance.epoch_ns = epoch_ns_;
      traces.push_back(std::move(trace));
    }
    traces.front().gaps.Count(gap::kBadRows, bad_rows_, "row", "unusable, and skipped");
    if (damaged_) {
      traces.front().faults.Add(
          fault::kTruncatedInput, {},
          file_.cut ? fmt::format("the database is cut off at byte {}", file_.bytes) : "the database is damaged");
    }
    return traces;
  }

 private:
  // `prepare(table)` looks up its columns, and returns the function that reads a row.
  template <typename Prepare>
  void ForEachRow(const std::string& name, std::initializer_list<const char*> required, Prepare prepare) {
    SqliteTable table(database_, TableFor(name));
    if (!table.exists()) return;
    ++tables_;
    for (const char* column : required) {
      if (!table.Has(column)) missing_ = fmt::format("column `{}` in {}", column, name);
    }
    const CommonColumns common(table);
    auto read_row = prepare(table);
    if (missing_.empty()) damaged_ |= !table.ForEachRow(threads_, [&] { read_row(common); });
  }

  // Some versions of the export put a version after a table's name, as in `NVTX_EVENTS_V2`.
  std::string TableFor(const std::string& name) const {
    const auto is_version = [&name](const std::string& table) {
      return table.starts_with(name + "_V") &&
             table.find_first_not_of("0123456789", name.size() + 2) == std::string::npos;
    };
    const auto found = std::ranges::find_if(table_names_ | std::views::reverse, is_version);
    return table_names_.contains(name) || found.base() == table_names_.begin() ? name : *found;
  }

  std::string_view StringIn(const SqliteTable& table, int column) const {
    if (const std::optional<std::string_view> text = table.Text(column)) return *text;
    const auto found = strings_.find(table.Integer(column).value_or(kUnknown));
    return found != strings_.end() ? found->second : std::string_view();
  }

  // A kernel's name can have thousands of characters, so each string id is hashed once for a process. `shorten` must be
  // the same for all uses of one `known`.
  using KnownNames = absl::flat_hash_map<std::pair<const Trace*, int64_t>, NameId>;
  NameId NameIn(const SqliteTable& table, int column, Trace& trace, KnownNames& known,
                std::string_view (*shorten)(std::string_view) = nullptr) const {
    const auto intern = [&] {
      const std::string_view text = StringIn(table, column);
      return trace.names.Intern(shorten != nullptr ? shorten(text) : text);
    };
    const std::optional<int64_t> id = table.Integer(column);
    if (!id) return intern();
    NameId& name = known[{&trace, *id}];
    return name ? name : name = intern();
  }

  Trace* ExistingTrace(int64_t pid) {
    const auto found = traces_.find(pid);
    return found != traces_.end() ? &found->second : nullptr;
  }

  void ReadWork(const std::string& suffix, OpKind kind) {
    const char* own_column = kind == OpKind::kKernel ? "demangledName" : "start";
    KnownNames known;
    ForEachRow("CUPTI_ACTIVITY_KIND_" + suffix, {"start", "end", "correlationId", own_column},
               [this, kind, &known](SqliteTable& table) {
                 const auto columns = [&table](auto... names) { return std::array{table.Column(names)...}; };
                 return [this, kind, &known, &table, name = columns("demangledName", "mangledName"),
                         shape = columns("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"),
                         copy = columns("bytes", "copyKind", "srcKind", kind == OpKind::kFill ? "memKind" : "dstKind")](
                            const CommonColumns& row) {
                   Trace& trace = traces_[PidOf(row.owner())];
                   const std::optional<Interval> time = row.time();
                   DeviceOp op{.time = time.value_or(Interval{}),
                               .queue = row.queue(),
                               .correlation = row.correlation(),
                               .bytes = row.Id(copy[0]),
                               .kind = kind,
                               .timed = time && time->end != 0,
                               .direction = DirectionOf(row.Id(copy[1])),
                               .source = MemoryKindOf(table.Integer(copy[2])),
                               .destination = MemoryKindOf(table.Integer(copy[3]))};
                   if (kind == OpKind::kKernel) {
                     op.name = NameIn(table, name[0], trace, known);
                     if (!StringIn(table, name[1]).empty()) op.mangled = NameIn(table, name[1], trace, known);
                     for (size_t i = 0; i < shape.size(); ++i)
                       (i < 3 ? op.grid : op.block)[i % 3] = static_cast<int32_t>(row.Id(shape[i]));
                   }
                   trace.ops.Add(op);
                   trace.device_tracing = true;
                 };
               });
  }

  void ReadCalls() {
    KnownNames known;
    ForEachRow("CUPTI_ACTIVITY_KIND_RUNTIME", {"start", "end", "globalTid", "correlationId", "nameId"},
               [this, &known](SqliteTable& table) {
                 return [this, &known, &table, name = table.Column("nameId"),
                         result = table.Column("returnValue")](const CommonColumns& row) {
                   const std::optional<Interval> time = row.time();
                   bad_rows_ += time ? 0 : 1;
                   if (!time) return;
                   Trace& trace = traces_[PidOf(row.owner())];
                   const NameId api = NameIn(table, name, trace, known, ReportedApiName);
                   trace.calls.Add({*time, api, trace.ThreadOf(row.owner() & kIdMask), row.correlation(),
                                    trace.names[api].starts_with("cuda") ? schema::Api::kRuntime : schema::Api::kDriver,
                                    table.Integer(result).value_or(0) != 0});
                   trace.device_tracing = true;
                 };
               });
  }

  void ReadRanges() {
    // By pid and domain id. A domain may be named after its first use.
    std::map<std::pair<int64_t, int64_t>, NameId> domains;
    ForEachRow("NVTX_EVENTS", {"start", "end", "eventType", "globalTid"}, [&](SqliteTable& table) {
      return [&, type = table.Column("eventType"), text = table.Column("text"), text_id = table.Column("textId"),
              domain_id = table.Column("domainId"), end_tid = table.Column("endGlobalTid"),
              payload = table.Column("jsonText")](const CommonColumns& row) {
        const int64_t event = row.Id(type);
        if (event != kPushPop && event != kStartEnd && event != kMark && event != kThreadName && event != kDomainCreate)
          return;
        const std::optional<Nanos> start = row.start();
        bad_rows_ += start ? 0 : 1;
        if (!start) return;
        Trace& trace = traces_[PidOf(row.owner())];
        const std::string_view name = table.Text(text).value_or(StringIn(table, text_id));
        const ThreadId thread = trace.ThreadOf(row.owner() & kIdMask);
        NameId& domain = domains[{PidOf(row.owner()), row.Id(domain_id)}];
        if (!domain && row.Id(domain_id) > 0) domain = trace.names.Declare();
        if (event == kDomainCreate && domain) trace.names.Define(domain, name);
        if (event == kThreadName) trace.threads[thread].name = trace.names.Intern(name);
        if (event == kMark) trace.marks.push_back({*start, trace.names.Intern(name), domain, thread, {}});
        if (event != kPushPop && event != kStartEnd) return;
        trace.spans.Add({.time = row.time().value_or(Interval{*start, *start}),
                         .name = trace.names.Intern(name),
                         .domain = domain,
                         .thread = thread,
                         .attributes = nsight::NcclAttributes(table.Text(payload).value_or(""), trace),
                         .order = std::ssize(trace.spans),
                         .cut = row.time() ? schema::Cut::kNone : schema::Cut::kEnd,
                         .detached = table.Integer(end_tid).value_or(row.owner()) != row.owner()});
      };
    });
    for (auto& [pid, trace] : traces_) {
      Nanos last = -kLargestTime;
      for (const Span& span : trace.spans) last = std::max(last, span.time.end);
      for (const Call& call : trace.calls) last = std::max(last, call.time.end);
      for (Span& span : trace.spans) span.time.end = span.cut == schema::Cut::kEnd ? last : span.time.end;
    }
  }

  void ReadOrdering() {
    for (const bool sync : {true, false}) {
      ForEachRow(sync ? "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION" : "CUPTI_ACTIVITY_KIND_CUDA_EVENT", {},
                 [this, sync](SqliteTable& table) {
                   return [this, sync, type = table.Column("syncType"), event = table.Column("eventId"),
                           record = table.Column("eventSyncId")](const CommonColumns& row) {
                     Trace* trace = ExistingTrace(PidOf(row.owner()));
                     if (trace != nullptr && sync) {
                       // Nsight writes device 0 on every sync record. The context and the stream are right.
                       const Queue queue{kUnknown, row.queue().context, row.queue().stream};
                       trace->syncs.push_back({schema::FromNumber<schema::SyncType>(row.Id(type)), queue,
                                               row.correlation(), row.Id(event), row.Id(record)});
                     } else if (trace != nullptr) {
                       trace->event_records.push_back({row.queue(), row.correlation(), row.Id(event), row.Id(record)});
                     }
                   };
                 });
    }
  }

  void ReadMemory() {
    ForEachRow("CUDA_GPU_MEMORY_USAGE_EVENTS", {}, [this](SqliteTable& table) {
      return
          [this, &table, address = table.Column("address"), bytes = table.Column("bytes"),
           kind = table.Column("memKind"), operation = table.Column("memoryOperationType")](const CommonColumns& row) {
            traces_[PidOf(row.owner())].memory.push_back(
                {.time = row.start(),
                 .address = static_cast<uint64_t>(table.Integer(address).value_or(0)),
                 .bytes = std::max<int64_t>(row.Id(bytes), 0),
                 .device = row.queue().device,
                 .correlation = row.correlation(),
                 .memory = MemoryKindOf(table.Integer(kind)),
                 .frees = row.Id(operation) == 1});
          };
    });
  }

  void ReadNames() {
    ForEachRow("ThreadNames", {}, [this](SqliteTable& table) {
      return [this, &table, name = table.Column("nameId")](const CommonColumns& row) {
        Trace* trace = ExistingTrace(PidOf(row.owner()));
        if (trace == nullptr || !trace->thread_by_tid.contains(row.owner() & kIdMask)) return;
        NameId& own = trace->threads[trace->ThreadOf(row.owner() & kIdMask)].name;
        if (!own) own = trace->names.Intern(StringIn(table, name));
      };
    });
    ForEachRow("TARGET_INFO_GPU", {}, [this](SqliteTable& table) {
      const std::array figures = {table.Column("totalMemory"), table.Column("smCount"), table.Column("memoryBandwidth"),
                                  table.Column("computeMajor"), table.Column("computeMinor")};
      return [this, &table, figures, id = table.Column("id"), name = table.Column("name")](const CommonColumns& row) {
        const auto& [memory, multiprocessors, bandwidth, major, minor] = figures;
        const Device device{std::string(StringIn(table, name)), table.Integer(memory), table.Integer(multiprocessors),
                            table.Integer(bandwidth), CapabilityText(table.Integer(major), table.Integer(minor))};
        for (auto& [pid, trace] : traces_) trace.devices[row.Id(id)] = device;
      };
    });
    ForEachRow("TARGET_INFO_CUDA_STREAM", {}, [this](SqliteTable& table) {
      return [this, pid = table.Column("processId"), flag = table.Column("flag")](const CommonColumns& row) {
        if (Trace* trace = ExistingTrace(row.Id(pid)))
          trace->streams[row.queue().stream].type = schema::FromNumber<schema::StreamType>(row.Id(flag));
      };
    });
    ForEachRow("TARGET_INFO_SESSION_START_TIME", {}, [this](SqliteTable& table) {
      return [this, &table, time = table.Column("utcEpochNs")](const CommonColumns& /*row*/) {
        epoch_ns_ = table.Integer(time);
      };
    });
    ForEachRow("TARGET_INFO_CUDA_CONTEXT_INFO", {}, [this](SqliteTable& table) {
      return [this, pid = table.Column("processId"), stream = table.Column("nullStreamId")](const CommonColumns& row) {
        if (Trace* trace = ExistingTrace(row.Id(pid))) trace->streams[row.Id(stream)].type = schema::StreamType::kNull;
      };
    });
  }

  // Nsight also warns of processes that never used CUDA, and of kinds of events that are not read here.
  void ReadWarnings() {
    constexpr int64_t kWarning = 2;
    constexpr int64_t kError = 3;
    ForEachRow("DIAGNOSTIC_EVENT", {}, [this](SqliteTable& table) {
      return
          [this, &table, severity = table.Column("severity"), text = table.Column("text")](const CommonColumns& row) {
            const std::string_view message = StringIn(table, text);
            const auto says = [message](std::string_view words) { return Holds(message, words); };
            if ((row.Id(severity) != kWarning && row.Id(severity) != kError) ||
                (!says("CUDA") && !says("CUPTI") && !says("NVTX")) ||
                std::ranges::none_of(schema::Names("Not all", "dropped", "lost", "missing", "overflow", "incomplete"),
                                     says))
              return;
            const GapKind& kind = says("NVTX") ? gap::kRangesLost : gap::kRecordsLost;
            for (auto& [pid, trace] : traces_) {
              const bool has_some = says("NVTX") ? !trace.spans.empty() : trace.device_tracing;
              if (has_some && !trace.gaps.Has(kind) && (PidOf(row.owner()) == 0 || PidOf(row.owner()) == pid))
                trace.gaps.Add(kind, "Nsight Systems warns: " + Quote(message));
            }
          };
    });
  }

  const nsight::SqliteFile& file_;
  sqlite3* database_;
  size_t threads_;
  absl::flat_hash_map<int64_t, std::string> strings_;
  std::map<int64_t, Trace> traces_;  // By pid.
  std::set<std::string> table_names_;
  std::optional<int64_t> epoch_ns_;
  int tables_ = 0;
  int64_t bad_rows_ = 0;
  bool damaged_ = false;
  std::string missing_;
};

}  // namespace

absl::StatusOr<std::vector<Trace>> ReadNsightSqlite(const std::string& path, size_t threads) {
  TG_ASSIGN_OR_RETURN(const nsight::SqliteFile file, nsight::OpenSqlite(path));
  return ExportReader(file, threads).Read();
}

}  // namespace tracegraph
