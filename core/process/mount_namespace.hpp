// The mount namespace of a job, and how to tell that mounts have come or gone.
#pragma once

#include "core/os/descriptor.hpp"

namespace gangway {

// Watches the mounts of the namespace in which it was made.
class MountWatch {
 public:
  // Watches nothing, and always reports a change.
  MountWatch() = default;
  static MountWatch ofThisThread();

  // Since it was made or last asked, here or in a forked process. Async-signal-safe.
  bool changed() const;
  int descriptor() const { return table_.get(); }

 private:
  Descriptor table_;
};

// A copy of the caller's mount namespace, which gets the node's later mounts and passes none back. It lasts
// while this lives, also if the job moves on into one of its own, as Apptainer does.
struct MountNamespace {
  // Empty, with errno set, if the caller has no right to.
  static MountNamespace make();

  explicit operator bool() const { return static_cast<bool>(handle); }
  // Changes the working directory too. Async-signal-safe.
  [[nodiscard]] bool enter() const;

  Descriptor handle;
  MountWatch mounts;
  // An earlier job's /tmp and /dev/shm are mounted in it, and nothing else.
  bool used = false;
};

}  // namespace gangway
