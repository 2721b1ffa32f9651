#include "core/os/file_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

constexpr std::size_t mostOpenLevels = 24;

struct CloseListing {
  void operator()(DIR* listing) const { ::closedir(listing); }
};
using Listing = std::unique_ptr<DIR, CloseListing>;

Listing openListing(int parent, const char* name) {
  Descriptor directory(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  Listing listing(directory ? ::fdopendir(directory.get()) : nullptr);
  if (listing) directory.release();
  return listing;
}

// Null at the end.
const char* nextName(const Listing& listing) {
  while (const dirent* entry = ::readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") return entry->d_name;
  }
  return nullptr;
}

// Works depth first down to mostOpenLevels. A directory below that is moved up into the top one, where the
// next round finds it. So the way back up need not be remembered, however deep the tree is.
class TreeRemoval {
 public:
  // 0, or the errno of what could not be removed.
  int run(const char* path) {
    if (::unlink(path) == 0 || errno == ENOENT) return 0;
    const int notAFile = errno;
    const Listing top = enter(AT_FDCWD, path);
    if (!top) return errno == ENOTDIR || errno == ELOOP ? notAFile : errno;
    top_ = ::dirfd(top.get());
    do {
      progress_ = false;
      failure_ = 0;
      ::rewinddir(top.get());
      clear(top, 1);
      if (::rmdir(path) == 0 || errno == ENOENT) return 0;
    } while (progress_);
    return failure_ != 0 ? failure_ : errno;
  }

 private:
  // Root needs no permission, and so never changes a mode in a tree that someone else controls.
  static void permit(int parent, const char* name) {
    if (::faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) != 0 &&
        errno == EACCES)
      ::fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
  }

  static Listing enter(int parent, const char* name) {
    permit(parent, name);
    return openListing(parent, name);
  }

  void note(bool worked) {
    progress_ = progress_ || worked;
    if (!worked && errno != ENOENT && failure_ == 0) failure_ = errno;
  }

  void clear(const Listing& listing, std::size_t level) {
    const int parent = ::dirfd(listing.get());
    while (const char* name = nextName(listing)) {
      const bool gone = ::unlinkat(parent, name, 0) == 0 ||
                        (errno == EISDIR && ::unlinkat(parent, name, AT_REMOVEDIR) == 0);
      // A mount point fails with EBUSY, and is not entered.
      const bool filled = !gone && (errno == ENOTEMPTY || errno == EEXIST);
      note(filled ? removeFilled(parent, name, level) : gone);
    }
  }

  bool removeFilled(int parent, const char* name, std::size_t level) {
    if (level == mostOpenLevels) {
      permit(parent, name);
      return ::renameat(parent, name, top_, std::to_string(randomNumber()).c_str()) == 0;
    }
    const Listing listing = enter(parent, name);
    if (!listing) return false;
    clear(listing, level + 1);
    return ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
  }

  int top_ = -1;
  bool progress_ = false;
  int failure_ = 0;
};

// A directory on the way down. Below mostOpenLevels it is closed meanwhile, and found again through "..".
struct WalkLevel {
  Listing listing;
  ino_t inode = 0;
  long position = 0;
};

// Goes back to the parent. If the job has moved a directory meanwhile, goes back to one that is still open.
void ascend(std::vector<WalkLevel>& levels) {
  const Listing left = std::move(levels.back().listing);
  levels.pop_back();
  if (levels.empty() || levels.back().listing) return;
  WalkLevel& parent = levels.back();
  parent.listing = openListing(::dirfd(left.get()), "..");
  struct stat facts{};
  if (parent.listing && ::fstat(::dirfd(parent.listing.get()), &facts) == 0 && facts.st_ino == parent.inode)
    return ::seekdir(parent.listing.get(), parent.position);
  levels.resize(mostOpenLevels);
}

}  // namespace

void removeTree(const std::string& path) {
  errno = TreeRemoval().run(path.c_str());
  if (errno != 0) throw systemError("cannot remove " + path);
}

TreeSize measureFiles(const std::string& directory, Time recentSince) {
  constexpr std::int64_t blockBytes = 512;
  TreeSize size;
  std::vector<WalkLevel> levels;
  levels.push_back({openListing(AT_FDCWD, directory.c_str())});
  struct stat top{};
  if (!levels.back().listing || ::fstat(::dirfd(levels.back().listing.get()), &top) != 0) return size;
  while (!levels.empty()) {
    WalkLevel& level = levels.back();
    const int parent = ::dirfd(level.listing.get());
    const char* name = nextName(level.listing);
    if (name == nullptr) {
      ascend(levels);
      continue;
    }
    struct stat facts{};
    if (::fstatat(parent, name, &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const bool isDirectory = S_ISDIR(facts.st_mode);
    if (isDirectory && facts.st_dev != top.st_dev) continue;
    const auto names = isDirectory ? 1 : std::max<std::int64_t>(static_cast<std::int64_t>(facts.st_nlink), 1);
    const DiskSpace taken{facts.st_blocks * blockBytes / names, 1};
    size.all += taken;
    if (facts.st_ctime >= unixSeconds(recentSince)) size.recent += taken;
    if (!isDirectory) continue;
    size.tooDeep = size.tooDeep || levels.size() == mostMeasuredLevels;
    Listing below = levels.size() < mostMeasuredLevels ? openListing(parent, name) : nullptr;
    if (!below) continue;
    if (levels.size() > mostOpenLevels) {
      level.position = ::telldir(level.listing.get());
      level.listing.reset();
    }
    levels.push_back({std::move(below), facts.st_ino});
  }
  return size;
}

DiskRoom roomOn(const std::string& path) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) throw systemError("cannot measure the disk of " + path);
  const auto space = [&disk](std::uint64_t blocks, std::uint64_t files) {
    return DiskSpace{static_cast<std::int64_t>(blocks * disk.f_frsize),
                     static_cast<std::int64_t>(std::min<std::uint64_t>(files, INT64_MAX))};
  };
  return {space(disk.f_blocks, disk.f_files), space(disk.f_bavail, disk.f_favail)};
}

}  // namespace gangway
