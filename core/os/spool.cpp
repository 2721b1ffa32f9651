#include "core/os/spool.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

constexpr off_t spoolStep = off_t{1} << 20;

bool punchHole(int file, off_t from, off_t length) {
  return ::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from, length) == 0;
}

}  // namespace

void releaseSpool(int file, off_t taken) {
  if (taken >= spoolStep) punchHole(file, 0, taken / spoolStep * spoolStep);
}

bool spoolIsFull(int file) {
  const off_t size = ::lseek(file, 0, SEEK_END);
  if (size < spoolBytes) return false;
  const off_t first = ::lseek(file, 0, SEEK_DATA);
  if (first < 0 || size - first < spoolBytes) return false;
  // A trial far beyond the end, where it can meet no other writer's bytes.
  return first > 0 || punchHole(file, size + 64 * spoolBytes, 1);
}

Descriptor attendSpools(const std::string& directory) {
  Descriptor lock = openFile(directory, O_RDONLY | O_DIRECTORY);
  // systemd-tmpfiles, too, leaves a locked directory alone.
  if (::flock(lock.get(), LOCK_EX) != 0) throw systemError("cannot lock " + directory);
  return lock;
}

bool dropUnattendedSpool(int file, const std::string& path) {
  const Descriptor directory(
      ::open(path.substr(0, path.rfind('/') + 1).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory ? ::flock(directory.get(), LOCK_SH | LOCK_NB) != 0 : errno != ENOENT) return false;
  releaseSpool(file, ::lseek(file, 0, SEEK_END));
  return true;
}

}  // namespace gangway
