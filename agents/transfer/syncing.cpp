#include "agents/transfer/syncing.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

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

// A sync that is under way may have begun before the caller's change. So the caller joins the next round,
// which one of its members carries out for all once that sync has ended.
class SyncRounds {
 public:
  // As `sync` itself.
  int join(int (*sync)(int), int file) {
    struct stat facts{};
    if (::fstat(file, &facts) != 0) return -1;
    const Key key(facts.st_dev, facts.st_ino, sync == ::fsync);
    std::unique_lock lock(mutex_);
    const auto [line, isFirst] = lines_.try_emplace(key);
    if (!line->second) line->second = std::make_shared<Round>(isFirst);
    const std::shared_ptr<Round> round = line->second;
    round->changed.wait(lock, [&] { return round->error || std::exchange(round->due, false); });
    if (!round->error) {
      line->second = nullptr;
      lock.unlock();
      const int error = sync(file) == 0 ? 0 : errno;
      lock.lock();
      round->error = error;
      round->changed.notify_all();
      if (line->second) {
        line->second->due = true;
        line->second->changed.notify_one();
      } else {
        lines_.erase(line);
      }
    }
    errno = *round->error;
    return errno == 0 ? 0 : -1;
  }

 private:
  using Key = std::tuple<dev_t, ino_t, bool>;
  struct Round {
    explicit Round(bool isDue) : due(isDue) {}

    bool due;
    // Once it has ended: 0, or the sync's errno.
    std::optional<int> error;
    std::condition_variable changed;
  };

  std::mutex mutex_;
  // For each file that is being synced, the next round, if anybody waits for one.
  std::map<Key, std::shared_ptr<Round>> lines_;
};

int syncTogether(int (*sync)(int), int file) {
  static SyncRounds rounds;
  return rounds.join(sync, file);
}

}  // namespace

void syncData(int file, const std::string& path) {
  checkSync(syncTogether(::fdatasync, file), path);
}

void syncAll(const std::set<std::string>& paths) {
  std::set<dev_t> synced;
  for (const std::string& path : paths) {
    struct stat facts{};
    if (::lstat(path.c_str(), &facts) == 0 && synced.contains(facts.st_dev)) continue;
    Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
    if (file && paths.size() <= mostSyncedSingly) {
      checkSync(syncTogether(::fsync, file.get()), path);
      continue;
    }
    // Its mode may forbid reading it.
    if (!file) file = openUsersFile(parentOf(path), O_RDONLY | O_DIRECTORY);
    if (file) checkSync(::syncfs(file.get()), path);
    if (file) synced.insert(facts.st_dev);
  }
}

}  // namespace gangway::transfer
