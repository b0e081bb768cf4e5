#include "analyzer/read/io/byte_source.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <locale>
#include <string_view>
#include <system_error>
#include <utility>

#include "analyzer/trace/faults.h"

namespace tracegraph {
namespace {

constexpr size_t kCompressedBlock = size_t{128} << 10;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";
// Bytes 2 to 4 of a skippable frame, which pzstd writes first.
constexpr std::string_view kZstdSkippableMagic = "\x2A\x4D\x18";

absl::Status SystemError(int error) {
  return InputError(error == ENOENT ? "input_not_found" : "unreadable_input", std::generic_category().message(error));
}

class FileSource final : public ByteSource {
 public:
  FileSource(int descriptor, std::atomic<int64_t>* count) : descriptor_(descriptor), count_(count) {}
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    for (;;) {
      const ssize_t got = read(descriptor_, into.data(), into.size());
      if (got > 0 && count_ != nullptr) *count_ += got;
      if (got >= 0) return static_cast<size_t>(got);
      if (errno != EINTR) return SystemError(errno);
    }
  }

 private:
  int descriptor_;
  std::atomic<int64_t>* count_;
};

class ViewSource final : public ByteSource {
 public:
  explicit ViewSource(std::string_view bytes) : bytes_(bytes) {}

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    const size_t size = bytes_.copy(into.data(), into.size());
    bytes_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view bytes_;
};

// Gives `head`, and then `rest`.
class PrefixedSource final : public ByteSource {
 public:
  PrefixedSource(std::string head, std::unique_ptr<ByteSource> rest) : head_(std::move(head)), rest_(std::move(rest)) {}

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    if (given_ == head_.size()) return rest_->Read(into);
    const size_t count = head_.copy(into.data(), into.size(), given_);
    given_ += count;
    return count;
  }

 private:
  std::string head_;
  size_t given_ = 0;
  std::unique_ptr<ByteSource> rest_;
};

// The read loop for both gzip and zstd. A file may hold several gzip members or zstd frames in a row.
class Decompressor : public ByteSource {
 public:
  explicit Decompressor(std::unique_ptr<ByteSource> source)
      : source_(std::move(source)), block_(kCompressedBlock, '\0') {}

  bool compressed() const final { return true; }

  absl::StatusOr<size_t> Read(std::span<char> into) final {
    while (damage_.empty()) {
      const size_t unread = input_.size();
      if (unread > 0 || inside_frame_) {
        if (const size_t made = Step(into); made > 0) return made;
        if (input_.size() != unread || !damage_.empty()) continue;
      }
      TG_ASSIGN_OR_RETURN(const size_t got, source_->Read(block_));
      input_ = std::string_view(block_).substr(0, got);
      if (got == 0 && !inside_frame_) return size_t{0};
      if (got == 0) return InputError(fault::kTruncatedInput, "the compressed stream is cut off");
    }
    return InputError(fault::kTruncatedInput, "the compressed stream is damaged (" + damage_ + ")");
  }

 protected:
  // Decompresses some of `input_`, steps `input_`, `inside_frame_` and `damage_`, and returns the bytes written.
  virtual size_t Step(std::span<char> into) = 0;

  std::string_view input_;
  bool inside_frame_ = false;
  std::string damage_;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string block_;
};

class GzipSource final : public Decompressor {
 public:
  explicit GzipSource(std::unique_ptr<ByteSource> source) : Decompressor(std::move(source)) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) damage_ = "no memory to read it";
  }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  size_t Step(std::span<char> into) override {
    if (!inside_frame_ && input_.starts_with('\0')) {  // Zero padding after the last member, as in a tape block.
      input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
      return 0;
    }
    const auto room = static_cast<uInt>(std::min<size_t>(into.size(), 1U << 30U));
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input_.data()));
    stream_.avail_in = static_cast<uInt>(input_.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = room;
    const int result = inflate(&stream_, Z_NO_FLUSH);
    input_.remove_prefix(input_.size() - stream_.avail_in);
    const size_t made = room - stream_.avail_out;
    inside_frame_ = result != Z_STREAM_END;
    if (result == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      damage_ = stream_.msg != nullptr ? stream_.msg : "not gzip";
    }
    return made;
  }

  z_stream stream_{};
};

class ZstdSource final : public Decompressor {
 public:
  explicit ZstdSource(std::unique_ptr<ByteSource> source) : Decompressor(std::move(source)) {
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 30);  // Large traces are often packed with --long.
  }

 private:
  size_t Step(std::span<char> into) override {
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    input_.remove_prefix(in.pos);
    inside_frame_ = result != 0;
    if (ZSTD_isError(result) != 0) damage_ = ZSTD_getErrorName(result);
    return out.pos;
  }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(std::string head, std::unique_ptr<ByteSource> rest)
      : swapped_(head.starts_with('\xFE') != (std::endian::native == std::endian::big)),
        wide_(std::move(head)),
        source_(std::move(rest)) {}

  absl::StatusOr<size_t> Read(std::span<char> into) override {
    while (narrow_.empty()) {
      Convert();
      if (!narrow_.empty()) break;
      std::string block(kCompressedBlock, '\0');
      TG_ASSIGN_OR_RETURN(const size_t got, source_->Read(block));
      if (got == 0) return got;
      wide_.append(block, 0, got);
    }
    const size_t count = narrow_.copy(into.data(), into.size());
    narrow_.erase(0, count);
    return count;
  }

 private:
  // Fills `narrow_`. Half a code unit, or half a surrogate pair, at the end of `wide_` stays there for the next block.
  // iconv is not used, because glibc loads its UTF-16 converter from a module that a small container may lack.
  void Convert() {
    constexpr size_t kMostBytesPerUnit = 3;
    std::u16string units(wide_.size() / sizeof(char16_t), u'\0');
    const size_t bytes = units.size() * sizeof(char16_t);
    if (swapped_) {
      swab(wide_.data(), units.data(), static_cast<ssize_t>(bytes));
    } else {
      std::memcpy(units.data(), wide_.data(), bytes);
    }
    narrow_.resize(units.size() * kMostBytesPerUnit);

    const auto& utf8 = std::use_facet<std::codecvt<char16_t, char, std::mbstate_t>>(std::locale::classic());
    std::mbstate_t state{};
    const char16_t* from = units.data();
    char* to = narrow_.data();
    // The only error is a lone surrogate, which becomes the replacement character.
    while (utf8.out(state, from, units.data() + units.size(), from, to, narrow_.data() + narrow_.size(), to) ==
           std::codecvt_base::error)
      units[static_cast<size_t>(from - units.data())] = u'\uFFFD';
    narrow_.resize(static_cast<size_t>(to - narrow_.data()));
    wide_.erase(0, static_cast<size_t>(from - units.data()) * sizeof(char16_t));
  }

  bool swapped_;  // The file's byte order is not this machine's.
  std::string wide_;
  std::string narrow_;
  std::unique_ptr<ByteSource> source_;
};

}  // namespace

std::unique_ptr<ByteSource> BytesOf(std::string_view bytes) { return std::make_unique<ViewSource>(bytes); }

std::unique_ptr<ByteSource> FromUtf16(std::string head, std::unique_ptr<ByteSource> rest) {
  return std::make_unique<Utf16Source>(std::move(head), std::move(rest));
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenBytes(const std::string& path, std::atomic<int64_t>* count) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(errno);
  auto file = std::make_unique<FileSource>(descriptor, count);

  std::string magic(kZstdMagic.size(), '\0');
  size_t filled = 0;
  for (size_t got = 1; got > 0 && filled < magic.size(); filled += got) {
    TG_ASSIGN_OR_RETURN(got, file->Read(std::span(magic).subspan(filled)));
  }
  magic.resize(filled);
  std::unique_ptr<ByteSource> source = std::make_unique<PrefixedSource>(magic, std::move(file));
  if (magic.starts_with(kGzipMagic)) return std::make_unique<GzipSource>(std::move(source));
  if (magic == kZstdMagic || magic.ends_with(kZstdSkippableMagic))
    return std::make_unique<ZstdSource>(std::move(source));
  return source;
}

}  // namespace tracegraph
