#include "negotiator/backup/settings.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/text/error.hpp"
#include "core/tls/authority.hpp"
#include "negotiator/backup/home_stores.hpp"

namespace gangway {
namespace {

void keepAside(const std::string& path, const std::string& suffix) {
  if (pathExists(path) && std::rename(path.c_str(), (path + suffix).c_str()) != 0) {
    throw systemError("cannot rename " + path);
  }
}

}  // namespace

RestoredSettings::RestoredSettings(Home home, const std::string& backup)
    : home_(std::move(home)), host_(loadHostConfig(home_)) {
  Database database(backup, Database::Access::read);
  // A store that a restore has set aside has none, and may be restored too.
  if (database.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'files'") > 0) {
    for (Rows rows = database.query("SELECT name, contents FROM files"); rows.next();) {
      files_.emplace(rows.text(0), rows.text(1));
    }
  }
  const auto saved = files_.find("host.toml");
  const HostConfig earlier =
      saved == files_.end() ? HostConfig{} : parseHostConfig(saved->second, backup + ": host.toml");
  if (!pathExists(home_.hostConfig()) && !pathExists(home_.authority()) && earlier.joined()) {
    host_ = earlier;
  } else {
    files_.erase("host.toml");
  }
  if (host_.joined() && !host_.is(Role::negotiator)) {
    throw Error(home_.root + " is not a manager's home; set GANGWAY_HOME to a new directory");
  }
  if (host_.joined() && earlier.joined() && files_.contains("authority.pem")) {
    const Authority backedUp = Authority::fromPem(files_.at("authority.pem"));
    const auto own =
        pathExists(home_.authority()) ? std::optional(Authority::load(home_.authority())) : std::nullopt;
    moves_ = !own || !own->isOfSamePool(backedUp);
    renews_ = !moves_ && !own->continues(backedUp.fingerprint()) && backedUp.continues(own->fingerprint());
  }
  if (moves_ && pidLockHolder(home_.agentLock(host_.name))) {
    throw Error("the backup is of another pool than the one that runs here; run \"gangway pool stop\" first");
  }
  if (::geteuid() != 0 || host_.user.empty()) return;
  negotiator_ = findUnixUser(host_.user);
  if (!negotiator_) {
    throw Error(
        fmt::format("the negotiator runs as {}, whom this host does not know; add that user", host_.user));
  }
}

std::optional<std::string> RestoredSettings::authorityFingerprint() const {
  if (!host_.joined() || (!moves_ && !pathExists(home_.authority()))) return std::nullopt;
  const Authority authority =
      moves_ || renews_ ? Authority::fromPem(files_.at("authority.pem")) : Authority::load(home_.authority());
  return authority.formers().empty() ? std::nullopt : std::optional(authority.fingerprint());
}

void RestoredSettings::giveToNegotiator(const std::string& path) const {
  if (negotiator_ && ::lchown(path.c_str(), negotiator_->uid, negotiator_->gid) != 0) {
    throw systemError("cannot give " + path + " to " + negotiator_->name);
  }
}

void RestoredSettings::prepare(const Home& own) const {
  makeDirectories(own.root, host_.joined() && ::geteuid() == 0 ? 0755 : 0700);
  makeDirectories(own.negotiatorDirectory());
  giveToNegotiator(own.negotiatorDirectory());
}

std::string RestoredSettings::install(const std::string& suffix) const {
  if (files_.contains("pool.toml") && (moves_ || !pathExists(home_.config()))) {
    keepAside(home_.config(), suffix);
    replaceFile(home_.config(), files_.at("pool.toml"), 0644);
  }
  if (renews_) {
    saveSecret(home_.authority(), files_.at("authority.pem"));
    giveToNegotiator(home_.authority());
  }
  if (!moves_) return "";
  const Authority authority = Authority::fromPem(files_.at("authority.pem"));
  for (const std::string& agent : {host_.name, host_.submitAgent()}) {
    makeDirectories(home_.agentDirectory(agent), 0711);
    // These files are another pool's.
    for (const char* file : {"/epoch", "/settings.json"})
      keepAside(home_.agentDirectory(agent) + file, suffix);
  }
  if (files_.contains("host.toml")) replaceFile(home_.hostConfig(), files_.at("host.toml"), 0644);
  keepAside(home_.root + "/join-token", suffix);
  keepAside(home_.authority(), suffix);
  saveSecret(home_.authority(), authority.pem());
  giveToNegotiator(home_.authority());
  return fmt::format(
      "\nThis host is now the pool's manager; check the addresses in {}, "
      "and do not start the old manager again.\n"
      "Agents find it if it takes over the old one's address, or once \"negotiators\" in their host.toml has "
      "its own.",
      home_.hostConfig());
}

}  // namespace gangway
