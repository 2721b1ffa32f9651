#include "core/process/owner_rules.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/text/error.hpp"

namespace gangway {

Rights OwnerRules::rightsOf(const std::string& owner) const {
  if (!manyUsers) return std::nullopt;
  std::optional<UnixUser> account = findUnixUser(owner);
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
