#include "core/process/unix_user.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "core/text/error.hpp"

namespace gangway {
namespace {

constexpr auto unchangedId = static_cast<uid_t>(-1);

// Null while the thread has the daemon's own rights.
thread_local const UnixUser* actingAs = nullptr;

using PasswdBuffer = std::array<char, 16384>;

void checkLookUp(int result, const std::string& user) {
  if (result == 0 || result == ENOENT || result == ESRCH) return;
  errno = result;
  throw systemError("cannot look up the user " + user);
}

const UnixUser& daemonAccount() {
  static const UnixUser own = [] {
    UnixUser account{.uid = ::geteuid(), .gid = ::getegid()};
    account.groups.resize(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
    if (::getgroups(static_cast<int>(account.groups.size()), account.groups.data()) < 0)
      account.groups.clear();
    return account;
  }();
  return own;
}

// The C library's wrappers would change every thread. The real and saved ids stay the daemon's.
bool switchThread(const UnixUser* next) {
  if (next == actingAs) return true;
  const UnixUser& own = daemonAccount();
  const UnixUser& account = next != nullptr ? *next : own;
  const int cause = errno;
  actingAs = next;
  if (::syscall(SYS_setresuid, unchangedId, own.uid, unchangedId) != 0 ||
      ::syscall(SYS_setgroups, account.groups.size(), account.groups.data()) != 0 ||
      ::syscall(SYS_setresgid, unchangedId, account.gid, unchangedId) != 0 ||
      ::syscall(SYS_setresuid, unchangedId, account.uid, unchangedId) != 0) {
    return false;
  }
  errno = cause;
  return true;
}

// A thread that does not know whose rights it has must not go on.
void switchBack(const UnixUser* before) {
  if (!switchThread(before)) std::abort();
}

}  // namespace

std::optional<UnixUser> findUnixUser(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  PasswdBuffer buffer;
  checkLookUp(::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found), name);
  if (found == nullptr || name != entry.pw_name) return std::nullopt;
  UnixUser account{name, entry.pw_uid, entry.pw_gid, {}, entry.pw_dir};
  int count = 32;
  do {
    account.groups.resize(static_cast<std::size_t>(count));
  } while (::getgrouplist(name.c_str(), account.gid, account.groups.data(), &count) < 0);
  account.groups.resize(static_cast<std::size_t>(count));
  return account;
}

std::optional<std::string> nameOfUser(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  PasswdBuffer buffer;
  checkLookUp(::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found), std::to_string(uid));
  return found != nullptr ? std::optional<std::string>(entry.pw_name) : std::nullopt;
}

std::vector<std::string> groupNamesOf(const std::string& user) {
  std::vector<std::string> names;
  const auto account = findUnixUser(user);
  if (!account) return names;
  // An entry comes with the names of all its members.
  std::vector<char> buffer(sizeof(PasswdBuffer));
  for (const gid_t gid : account->groups) {
    group entry{};
    group* found = nullptr;
    int result = 0;
    while ((result = ::getgrgid_r(gid, &entry, buffer.data(), buffer.size(), &found)) == ERANGE)
      buffer.resize(2 * buffer.size());
    checkLookUp(result, user);
    if (found != nullptr) names.emplace_back(entry.gr_name);
  }
  return names;
}

bool becomeUser(const UnixUser& account) {
  return ::syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         ::syscall(SYS_setresgid, account.gid, account.gid, account.gid) == 0 &&
         ::syscall(SYS_setresuid, account.uid, account.uid, account.uid) == 0;
}

ActingAs::ActingAs(Rights rights) : rights_(std::move(rights)), before_(actingAs) {
  // A daemon without root is only ever asked to be itself.
  if (rights_ && daemonAccount().uid != 0 && rights_->uid == daemonAccount().uid) rights_.reset();
  if (rights_ && daemonAccount().uid != 0)
    throw Error("cannot act as " + rights_->name + "; start this host's agent as root");
  if (switchThread(rights_ ? &*rights_ : nullptr)) return;
  const int cause = errno;
  switchBack(before_);
  errno = cause;
  throw systemError("cannot take the rights of " + (rights_ ? rights_->name : "the daemon"));
}

ActingAs::~ActingAs() {
  switchBack(before_);
}

Descriptor openUsersFile(const std::string& path, int flags, mode_t mode) {
  flags |= O_CLOEXEC | ((flags & O_PATH) != 0 ? 0 : O_NOCTTY);
  if (actingAs == nullptr) return Descriptor(::open(path.c_str(), flags, mode));
  const open_how how{.flags = static_cast<unsigned>(flags),
                     .mode = (flags & O_CREAT) != 0 ? mode : 0,
                     .resolve = RESOLVE_NO_MAGICLINKS};
  Descriptor file(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  struct statfs system{};
  if (file && (::fstatfs(file.get(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC)) {
    file.close();
    errno = EACCES;
  }
  return file;
}

}  // namespace gangway
