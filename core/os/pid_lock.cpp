#include "core/os/pid_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

std::optional<pid_t> holderOf(const Descriptor& file) {
  flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

}  // namespace

Descriptor takePidLock(const std::string& path) {
  Descriptor file = openFile(path, O_RDWR | O_CREAT, 0600);
  flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.get(), F_SETLK, &lock) == 0) return file;
  if (const auto pid = holderOf(file)) {
    if (*pid <= 0)
      throw Error(path + " is locked: another host or container runs this daemon; stop it there");
    throw Error(fmt::format("{} is locked: process {} already runs this daemon", path, *pid));
  }
  throw systemError("cannot lock " + path);
}

std::optional<pid_t> pidLockHolder(const std::string& path) {
  return holderOf(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

}  // namespace gangway
