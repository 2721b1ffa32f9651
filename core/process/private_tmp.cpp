#include "core/process/private_tmp.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <string_view>

namespace gangway {
namespace {

using PathBuffer = std::array<char, PATH_MAX>;

constexpr const char* diskPlace = "/tmp";
constexpr const char* memoryPlace = "/dev/shm";

bool mayBeCovered(std::string_view path) {
  return path.starts_with(diskPlace) || path.starts_with(memoryPlace);
}

// Without symbolic links. Empty if it does not exist.
std::string_view physicalPath(const std::string& path, PathBuffer& buffer) {
  // Most paths have no link, and a new process's first look into /proc is dear.
  const open_how direct{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  if (path.find("/.") == std::string::npos && path.find("//") == std::string::npos && !path.ends_with('/')) {
    if (Descriptor(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &direct, sizeof direct))))
      return path;
    if (errno == ENOENT) return {};
  }
  const Descriptor file(::open(path.c_str(), O_PATH | O_CLOEXEC));
  constexpr std::string_view folder = "/proc/self/fd/";
  std::array<char, 32> link{};
  std::to_chars(link.data() + folder.copy(link.data(), folder.size()), &link.back(), file.get());
  const ssize_t size = file ? ::readlink(link.data(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// The job's copy of one directory. It is put together where no user can reach it, and only then laid over the
// node's, so no user can redirect a mount.
class PrivateDirectory {
 public:
  PrivateDirectory(const char* place, const char* draft, const Rights& user, mode_t outputMode)
      : place_(place),
        draftName_(draft),
        node_(::open(place, O_PATH | O_DIRECTORY | O_CLOEXEC)),
        draft_(::open(draft, O_PATH | O_DIRECTORY | O_CLOEXEC)),
        user_(user),
        outputMode_(outputMode) {}

  bool cover(unsigned long how) const {
    return !node_ || worksThere_ || ::mount(draftName_, place_, nullptr, how, nullptr) == 0;
  }

  bool exists() const { return static_cast<bool>(node_); }

  bool keep(std::string_view path, KeptPath::Kind kind) {
    if (!node_) return true;
    const std::string_view place = place_;
    if (path == place && kind == KeptPath::Kind::directory) worksThere_ = true;
    if (!path.starts_with(place) || !path.substr(place.size()).starts_with('/')) return true;
    path.remove_prefix(std::min(path.find_first_not_of('/', place.size()), path.size()));
    const std::string_view top = path.substr(0, path.find('/'));
    if (top.empty() || top.size() > NAME_MAX || top == "." || top == "..") return true;
    std::array<char, NAME_MAX + 1> name{};
    top.copy(name.data(), top.size());
    if (kind == KeptPath::Kind::output && top == path) makeOutput(name.data());
    return mountEntry(name.data(), kind == KeptPath::Kind::mention);
  }

 private:
  // If this fails, so does the job's own try, which says why.
  void makeOutput(const char* name) const {
    const Descriptor file(::openat(node_.get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
    if (file && (!user_ || ::fchown(file.get(), user_->uid, user_->gid) == 0))
      ::fchmod(file.get(), outputMode_);
  }

  bool mountEntry(const char* name, bool onlyOwn) const {
    struct stat facts{};
    if (::fstatat(draft_.get(), name, &facts, AT_SYMLINK_NOFOLLOW) == 0) return true;
    const Descriptor entry(::openat(node_.get(), name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!entry || ::fstat(entry.get(), &facts) != 0 || (onlyOwn && user_ && facts.st_uid != user_->uid))
      return true;
    if (S_ISLNK(facts.st_mode)) {
      PathBuffer target{};
      return ::readlinkat(entry.get(), "", target.data(), target.size() - 1) > 0 &&
             ::symlinkat(target.data(), draft_.get(), name) == 0;
    }
    const Descriptor tree(
        ::open_tree(entry.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
    const int made =
        S_ISDIR(facts.st_mode) ? ::mkdirat(draft_.get(), name, 0) : ::mknodat(draft_.get(), name, S_IFREG, 0);
    // An entry that has just been deleted is no fault of the node's.
    return (tree && made == 0 &&
            ::move_mount(tree.get(), "", draft_.get(), name, MOVE_MOUNT_F_EMPTY_PATH) == 0) ||
           errno == ENOENT;
  }

  const char* place_;
  const char* draftName_;
  Descriptor node_;
  Descriptor draft_;
  const Rights& user_;
  mode_t outputMode_;
  bool worksThere_ = false;
};

// Calls `visit` with each kept path, and with the place that it leads to, until that gives false.
template <class Visit>
bool forEachKept(const PrivateTmp& plan, const Visit& visit) {
  return std::ranges::all_of(plan.kept, [&](const KeptPath& kept) {
    if (!visit(kept.path, kept.kind)) return false;
    // Following a mere word could wait for a file system that the job never uses.
    if (kept.kind == KeptPath::Kind::mention && !mayBeCovered(kept.path)) return true;
    PathBuffer buffer;
    const std::string_view physical = physicalPath(kept.path, buffer);
    return physical == kept.path || visit(physical, kept.kind);
  });
}

bool mountAnew(const MountNamespace& space, const PrivateTmp& plan, const Rights& user, mode_t outputMode) {
  const auto make = [](const char* path) { return ::mkdir(path, 0700) == 0 || errno == EEXIST; };
  // The memory is mounted over the directory itself, which saves one on the disk. The working directory stays
  // beneath that mount.
  const char* const directory = plan.directory.c_str();
  if (!make(directory) || ::chdir(directory) != 0 || !make("tmp") || ::chmod("tmp", 01777) != 0 ||
      ::mount("tmpfs", directory, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0)
    return false;
  PrivateDirectory memory(memoryPlace, directory, user, outputMode);
  PrivateDirectory disk(diskPlace, "tmp", user, outputMode);
  bool plain = memory.exists() && disk.exists();
  const auto keep = [&](std::string_view path, KeptPath::Kind kind) {
    plain = plain && !mayBeCovered(path);
    return memory.keep(path, kind) && disk.keep(path, kind);
  };
  if (!forEachKept(plan, keep) || !memory.cover(MS_MOVE) || !disk.cover(MS_BIND | MS_REC)) return false;
  // Otherwise these mounts count as changes, and so no other job gets the namespace.
  if (plain) space.mounts.changed();
  return true;
}

// Whether what an earlier job had is as good as new: /tmp is this plan's, and /dev/shm is empty.
bool isAsPlanned(const PrivateTmp& plan) {
  struct stat own{};
  struct stat mounted{};
  struct statfs memory{};
  return ::chdir(plan.directory.c_str()) == 0 && ::stat("tmp", &own) == 0 &&
         ::stat(diskPlace, &mounted) == 0 && own.st_dev == mounted.st_dev && own.st_ino == mounted.st_ino &&
         ::statfs(memoryPlace, &memory) == 0 && memory.f_files - memory.f_ffree == 1;
}

}  // namespace

bool enterPrivateTmp(const MountNamespace& space, const PrivateTmp& plan, const Rights& user,
                     mode_t outputMode) {
  // Links are followed while the node's own directories can be seen.
  const bool keepsNothing =
      space.used && forEachKept(plan, [](std::string_view path, auto) { return !mayBeCovered(path); });
  if (!space.enter()) return false;
  if (keepsNothing && isAsPlanned(plan)) return true;
  if (space.used && (::umount2(diskPlace, MNT_DETACH) != 0 || ::umount2(memoryPlace, MNT_DETACH) != 0))
    return false;
  return mountAnew(space, plan, user, outputMode);
}

}  // namespace gangway
