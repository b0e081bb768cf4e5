// File descriptors belong to the program, which may close ours and open its own under the same number at any moment.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

namespace tracegraph::inject {

// Runs `body` on a thread with its own descriptor table, and waits for it. The program can neither close nor write to
// the files that `body` opens. That table has only the program's descriptors 0 to 2, so `body` must not call CUDA or
// CUPTI.
void WithOwnDescriptors(const std::function<void()>& body);

struct FileIdentity {
  // Nothing if the descriptor is closed.
  static std::optional<FileIdentity> Of(int descriptor);

  bool operator==(const FileIdentity&) const = default;

  dev_t device;
  ino_t inode;
};

// Records which file standard error is. Call this when the library is loaded.
void NoteStandardError();

// Whether descriptor 2 is still that file, and that file really was standard error rather than one that took its
// number.
bool HasStandardError();

}  // namespace tracegraph::inject
