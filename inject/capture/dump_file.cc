#include "inject/capture/dump_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "inject/capture/launcher_link.h"
#include "inject/capture/message.h"
#include "schema/job.h"

namespace tracegraph::inject {
namespace {

using schema::Field;
using schema::Kind;

constexpr size_t kFlushBytes = size_t{256} << 10;
constexpr int64_t kWriteBackBytes = int64_t{8} << 20;
// Past this the writer forgets names and gives repeated ones new ids, so a million distinct names cost it no memory.
constexpr size_t kMostRememberedNames = size_t{1} << 16;

std::string LossesJson(Budget& budget) {
  std::string json = "{}";
  for (size_t i = 0; i < schema::kNamesOf<schema::Loss>.size(); ++i) {
    const auto loss = static_cast<schema::Loss>(i);
    if (const int64_t count = budget.TakeLosses(loss); count > 0)
      RecordWriter::AddMember(json, schema::NameOf(loss), count);
  }
  return json;
}

std::string Reason(int error) { return std::generic_category().message(error); }

}  // namespace

RecordWriter& RecordWriter::Begin(Kind kind) {
  Append(R"({"kind":")");
  Append(schema::NameOf(kind));
  Append("\"");
  return *this;
}

void RecordWriter::End() {
  Append("}\n");
  ++records_;
  if (used_ >= kFlushBytes) Flush();
}

int64_t RecordWriter::Name(std::string_view text) {
  auto& [recent, id] = recent_names_[(std::bit_cast<uintptr_t>(text.data()) / 8) % recent_names_.size()];
  if (id != 0 && recent.data() == text.data() && recent.size() == text.size()) return id;
  recent = text;
  if (const auto found = names_.find(text); found != names_.end()) return id = found->second;
  if (names_.size() >= kMostRememberedNames) names_.clear();
  names_.emplace(text, ++last_name_);
  Begin(Kind::kName).Put(Field::kId, last_name_).Put(Field::kText, text).End();
  return id = last_name_;
}

int RecordWriter::Flush() {
  for (std::string_view rest(buffer_.data(), used_); !rest.empty() && error_ == 0;) {
    if (!OwnsDescriptor()) return error_ = EBADF;
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
  // Start write-back early, so that the disk works while the rest is formatted and little is left for the final sync.
  if (unsynced_ += static_cast<int64_t>(used_); unsynced_ >= kWriteBackBytes && error_ == 0) {
    sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
    unsynced_ = 0;
  }
  used_ = 0;
  return error_;
}

std::string Hex(uint64_t value) {
  std::array<char, 16> digits{};
  return std::string("0x").append(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

DumpFile::DumpFile(std::filesystem::path folder, std::string stem, int64_t base_ns, Budget& budget)
    : folder_(std::move(folder)), stem_(std::move(stem)), base_ns_(base_ns), budget_(budget) {}

bool DumpFile::Create(const Fill& fill) {
  std::error_code made;
  std::filesystem::create_directories(folder_, made);
  // After exec, or in another container, the pid and so the file name may repeat.
  std::filesystem::path path = in_place() ? path_ : folder_ / (stem_ + std::string(schema::kDumpSuffix));
  for (int copy = 2; !in_place() && access(path.c_str(), F_OK) == 0; ++copy) {
    path = folder_ / (stem_ + "-" + std::to_string(copy) + std::string(schema::kDumpSuffix));
  }
  const std::filesystem::path temporary = folder_ / ("." + stem_ + ".tmp");
  int error = made ? made.value() : WriteSegment(temporary, O_CREAT | O_TRUNC | O_NOFOLLOW, fill, std::nullopt);
  if (error == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) {
    unlink(temporary.c_str());
    const std::string text = "cannot write a dump to " + schema::Printable(folder_.string()) + ": " + Reason(error);
    LeaveNote(schema::kFailedNote, text);
    Tell(text + (in_place() ? "; the earlier one stays" : "; the program runs on without one"));
    closed_ = true;
    return false;
  }
  path_ = path;
  closed_ = false;
  return true;
}

void DumpFile::Append(const Fill& fill, std::optional<schema::EndReason> end) {
  if (!in_place() || closed_) return;
  const int error = WriteSegment(path_, O_APPEND, fill, end);
  closed_ = error != 0 || end.has_value();
  if (error != 0) {
    Tell("cannot add step times to " + schema::Printable(path_.string()) + ": " + Reason(error) +
         (error == ENOENT ? "; it has been moved or removed" : "; the capture in it is whole"));
  }
}

int DumpFile::WriteSegment(const std::filesystem::path& path, int flags, const Fill& fill,
                           std::optional<schema::EndReason> end) {
  const int descriptor = open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  RecordWriter out(descriptor, base_ns_);
  int error = 0;
  try {
    fill(out);
    const int64_t records = out.records();
    out.Begin(Kind::kSeal).Put(Field::kRecords, records).PutJson(Field::kLosses, LossesJson(budget_)).End();
    if (end) out.Begin(Kind::kEnd).Put(Field::kReason, *end).End();
    error = out.Flush();
  } catch (const std::bad_alloc&) {
    error = ENOMEM;
  }
  if (!out.OwnsDescriptor()) return EBADF;
  // Some file systems report a full disk only on sync or close.
  if (error == 0 && (flags & O_CREAT) != 0 && fdatasync(descriptor) != 0 && errno != EINVAL) error = errno;
  if (close(descriptor) != 0 && error == 0) error = errno;
  return error;
}

}  // namespace tracegraph::inject
