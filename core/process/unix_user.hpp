// A user of this host, and how a daemon that runs as root takes that user's rights.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/descriptor.hpp"

namespace gangway {

struct UnixUser {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & uid & gid & groups & home;
  }
};

// The user whose rights some work needs; none for the daemon's own.
using Rights = std::optional<UnixUser>;

// These may wait for a directory service, and throw Error if it fails.
std::optional<UnixUser> findUnixUser(const std::string& name);
std::optional<std::string> nameOfUser(uid_t uid);
// Those of the user's groups that have names, the primary one among them.
std::vector<std::string> groupNamesOf(const std::string& user);

// For good, and for the calling thread alone, so it is for a child before its exec. Async-signal-safe. False,
// with errno set, on failure.
[[nodiscard]] bool becomeUser(const UnixUser& account);

// While it lives, the calling thread has those rights and no others; it must start no thread or process. The
// user can neither signal nor trace it. They may be nested. Throws Error.
class ActingAs {
 public:
  explicit ActingAs(Rights rights);
  ActingAs(const ActingAs&) = delete;
  ~ActingAs();

 private:
  Rights rights_;
  const UnixUser* before_;
};

// open(2), for a path that a user chose. The kernel lets a process into its own entries in /proc whoever it
// acts as, so while the thread acts as a user those are refused. Empty, with errno set, on failure.
Descriptor openUsersFile(const std::string& path, int flags, mode_t mode = 0666);

}  // namespace gangway
