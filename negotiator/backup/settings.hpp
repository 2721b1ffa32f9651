// The manager's files in a backup, and what a restore does with them. A home keeps those that it has, except
// that the manager of a joined pool must have that pool's authority, and then takes its pool.toml as well.
// Of two authorities of one pool, it has the later.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/config/host_config.hpp"
#include "core/process/unix_user.hpp"
#include "negotiator/store/sqlite.hpp"

namespace gangway {

class RestoredSettings {
 public:
  // Writes nothing. Throws Error if they cannot go into `home`.
  RestoredSettings(Home home, const std::string& backup);

  // As it will be.
  const HostConfig& host() const { return host_; }
  // Of the authority that the home has afterwards, if that has replaced another.
  std::optional<std::string> authorityFingerprint() const;
  // Whether the home was of another pool, or of none.
  bool moves() const { return moves_; }

  // Makes the directories, and gives them to the negotiator's user.
  void prepare(const Home& own) const;
  void giveToNegotiator(const std::string& path) const;
  // What it replaces is kept under its name and `suffix`. Gives lines for the admin.
  std::string install(const std::string& suffix) const;

 private:
  Home home_;
  std::map<std::string, std::string> files_;
  HostConfig host_;
  // The backup has a later authority of this home's pool.
  bool renews_ = false;
  bool moves_ = false;
  Rights negotiator_;
};

}  // namespace gangway
