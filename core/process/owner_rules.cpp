#include "core/process/owner_rules.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>

#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway {
namespace {

// A look-up costs as much as starting a short job, and each job needs several. So an account that was found
// holds for a second, unless the host's own lists of users or groups change.
class RecentAccounts {
 public:
  std::optional<UnixUser> find(const std::string& name) {
    const Stamps stamps{stampOf("/etc/passwd"), stampOf("/etc/group")};
    const Duration now = timeSinceBoot();
    std::unique_lock lock(mutex_);
    if (const auto known = accounts_.find(name);
        known != accounts_.end() && now < known->second.until && known->second.stamps == stamps)
      return known->second.account;
    lock.unlock();
    std::optional<UnixUser> account = findUnixUser(name);
    lock.lock();
    if (account) accounts_[name] = {*account, stamps, now + std::chrono::seconds(1)};
    return account;
  }

 private:
  using Stamp = std::array<std::int64_t, 3>;
  using Stamps = std::array<Stamp, 2>;
  struct Entry {
    UnixUser account;
    Stamps stamps{};
    Duration until{};
  };

  static Stamp stampOf(const char* path) {
    struct stat facts{};
    ::stat(path, &facts);
    return {facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
  }

  std::mutex mutex_;
  std::map<std::string, Entry> accounts_;
};

}  // namespace

Rights OwnerRules::rightsOf(const std::string& owner) const {
  if (!manyUsers) return std::nullopt;
  // Never destroyed, since threads that nobody waits for may ask while the program exits.
  static RecentAccounts& recent = *new RecentAccounts;
  std::optional<UnixUser> account = recent.find(owner);
  if (!account) {
    throw Error(
        fmt::format("{0} has no user named {1}; ask an admin to give {1} an account there", host, owner));
  }
  if (account->uid == 0 && !runAsRoot) throw Error(refusalOfRoot());
  // The real id, since the calling thread may be acting as someone.
  if (::getuid() == 0) return account;
  if (account->uid == ::getuid()) return std::nullopt;
  throw Error(fmt::format("the agent of {} cannot act as {}; ask an admin to start it as root", host, owner));
}

std::string OwnerRules::refusalOfRoot() const {
  return host + " takes no jobs of root; submit as another user, or set run_as_root = true in its host.toml";
}

}  // namespace gangway
