#include "agents/transfer/syncing.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "agents/transfer/link.hpp"
#include "agents/transfer/paths.hpp"
#include "core/process/unix_user.hpp"

namespace gangway::transfer {
namespace {

constexpr std::size_t mostSyncedSingly = 32;

// Some file systems, and all devices and pipes, have nothing to sync.
void checkSync(int result, const std::string& path) {
  if (result != 0 && errno != EINVAL && errno != EROFS) throw FileError::fromErrno("cannot write " + path);
}

}  // namespace

void syncData(int file, const std::string& path) {
  checkSync(::fdatasync(file), path);
}

void syncAll(const std::set<std::string>& paths) {
  std::set<dev_t> synced;
  for (const std::string& path : paths) {
    struct stat facts{};
    if (::lstat(path.c_str(), &facts) == 0 && synced.contains(facts.st_dev)) continue;
    Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
    if (file && paths.size() <= mostSyncedSingly) {
      checkSync(::fsync(file.get()), path);
      continue;
    }
    // Its mode may forbid reading it.
    if (!file) file = openUsersFile(parentOf(path), O_RDONLY | O_DIRECTORY);
    if (file) checkSync(::syncfs(file.get()), path);
    if (file) synced.insert(facts.st_dev);
  }
}

}  // namespace gangway::transfer
