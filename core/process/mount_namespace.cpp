#include "core/process/mount_namespace.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace gangway {

MountWatch MountWatch::ofThisThread() {
  MountWatch watch;
  watch.table_ = Descriptor(::open("/proc/thread-self/mounts", O_RDONLY | O_CLOEXEC));
  return watch;
}

bool MountWatch::changed() const {
  pollfd interest{table_.get(), POLLPRI};
  return !table_ || ::poll(&interest, 1, 0) != 0;
}

MountNamespace MountNamespace::make() {
  MountNamespace made;
  int cause = 0;
  try {
    // Only this thread moves into it.
    std::thread([&] {
      if (::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0) {
        made.mounts = MountWatch::ofThisThread();
        made.handle = Descriptor(::open("/proc/thread-self/ns/mnt", O_RDONLY | O_CLOEXEC));
      }
      cause = errno;
    }).join();
  } catch (const std::system_error& failure) {
    cause = failure.code().value();
  }
  errno = cause;
  return made;
}

bool MountNamespace::enter() const {
  return ::setns(handle.get(), CLONE_NEWNS) == 0;
}

}  // namespace gangway
