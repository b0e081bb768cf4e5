// File descriptors belong to the program, which may close ours and open its own under the same number at any moment.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

namespace tracegraph::inject {

// Runs `body` on a thread with a descriptor table of its own, and waits for it. What it opens, the program can neither
// close nor write to. It keeps the program's descriptors 0 to 2 and no others, so it must not call CUDA or CUPTI.
void WithOwnDescriptors(const std::function<void()>& body);

struct FileIdentity {
  // Nothing if the descriptor is closed.
  static std::optional<FileIdentity> Of(int descriptor);

  bool operator==(const FileIdentity&) const = default;

  dev_t device;
  ino_t inode;
};

// Notes what standard error is. Call it when the library is loaded.
void NoteStandardError();

// Whether descriptor 2 is still that, and was really standard error and not a file that took its number.
bool HasStandardError();

}  // namespace tracegraph::inject
