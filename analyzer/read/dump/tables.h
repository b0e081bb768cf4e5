// Puts a dump's records into a trace's tables. It knows what each kind means, and nothing of segments and seals.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/read/dump/record.h"
#include "analyzer/trace/trace.h"
#include "schema/dump.h"

namespace tracegraph {

class DumpTables {
 public:
  // A record that cannot be used goes to `faults` instead.
  DumpTables(Trace& trace, Faults& faults) : trace_(trace), faults_(faults) {}

  void Add(schema::Kind kind, const DumpRecord& record, int64_t line);

  // Resolves names, which may be used before they are defined, and checks the clock records for a jump.
  void Finish();

 private:
  using Field = schema::Field;
  struct NameSlot {
    NameId id;
    int64_t first_use = 0;
    bool defined = false;
  };

  bool Require(const DumpRecord& record, std::initializer_list<Field> fields);
  std::optional<Interval> TimesOf(const DumpRecord& record);
  NameSlot& SlotOf(int64_t id);
  NameId NameOf(const DumpRecord& record, Field field);
  ThreadId ThreadOf(const DumpRecord& record);
  AttributeRange AttributesOf(const DumpRecord& record);

  void AddSpan(const DumpRecord& record);
  void AddCall(const DumpRecord& record);
  void AddWork(OpKind kind, const DumpRecord& record);
  void AddCapturedSpans();
  void AddMemory(const DumpRecord& record);
  void AddStep(const DumpRecord& record);
  void AddBlock(const DumpRecord& record);
  void AddHardware(const DumpRecord& record);
  void CheckClock();

  Trace& trace_;
  Faults& faults_;
  schema::Kind kind_{};  // The kind of the record being added.
  int64_t line_ = 0;
  absl::flat_hash_map<int64_t, NameSlot> names_;
  std::array<std::pair<int64_t, NameId>, 1024> recent_names_{};
  std::pair<int64_t, ThreadId> last_thread_{kUnknown, {}};
  std::vector<std::pair<OpId, NameId>> captured_in_;
  std::map<int64_t, NameId> device_names_;
  std::map<int64_t, NameId> stream_names_;
  std::map<Nanos, int64_t> clock_pairs_;
};

}  // namespace tracegraph
