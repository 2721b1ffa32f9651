#include "negotiator/backup/backup.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <optional>

#include "core/config/host_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "negotiator/backup/draft.hpp"
#include "negotiator/backup/home_stores.hpp"
#include "negotiator/etcd/journal.hpp"

namespace gangway {
namespace {

bool isBackup(const std::string& file) {
  try {
    Database database(file, Database::Access::read);
    return isStore(database) &&
           database.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'files'") > 0;
  } catch (const Error&) {
    return false;
  }
}

// The one that has followed etcd furthest, and is not damaged if another will do.
std::optional<std::string> freshestStore(const Home& home) {
  std::optional<std::string> freshest;
  std::int64_t batch = -1;
  for (const Home& own : negotiatorHomes(home)) {
    if (!pathExists(own.store())) continue;
    if (!freshest) freshest = own.store();
    try {
      Database database(own.store(), Database::Access::read);
      if (const Origin origin = originOf(database); origin.batch > batch) {
        freshest = own.store();
        batch = origin.batch;
      }
    } catch (const Error&) {
      // Ignored: it is of format 1, or else copying it gives the error.
    }
  }
  return freshest;
}

// Gives a warning if the copy may lack something.
std::string catchUp(SqliteStore& copy, const EtcdConfig& config) {
  try {
    etcd::Journal journal(config, etcd::bulkTimeout);
    const Origin head = journal.overview().head;
    if (head.identity != originOf(copy.database()).identity && !copy.blank()) {
      return "etcd does not have this host's store, so the backup is of this host's file";
    }
    journal.follow(copy, head, currentTime());
    return "";
  } catch (const Error& failure) {
    if (copy.blank()) throw;
    return fmt::format("the backup is of this host's copy, which may lack the latest changes: {}",
                       failure.what());
  }
}

}  // namespace

std::string backUp(const Home& home, const std::string& file) {
  if (!pathExists(home.negotiatorDirectory() + "/.")) {
    if (errno == EACCES)
      throw Error("cannot read " + home.negotiatorDirectory() +
                  "; run this as root, or as the negotiator's user");
    throw Error("there is no negotiator in " + home.root +
                "; run this on the pool's manager, with its GANGWAY_HOME");
  }
  if (pathExists(file) && !isBackup(file))
    throw Error(file + " is there already, and is not a backup; choose another name");
  const EtcdConfig etcd = loadHostConfig(home).etcd;
  const std::optional<std::string> source = freshestStore(home);
  if (!source && etcd.endpoints.empty())
    throw Error("there is no store at " + home.store() + "; start the pool first");

  StoreDraft draft(file, source);
  const std::string warning = etcd.endpoints.empty() ? "" : catchUp(draft.store(), etcd);
  // A backup that could not be restored would be found out too late.
  draft.store().load();
  Database& database = draft.store().database();
  database.execute("CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, contents TEXT NOT NULL)");
  for (const std::string& path : {home.config(), home.hostConfig(), home.authority()}) {
    if (!pathExists(path)) continue;
    database.run("REPLACE INTO files VALUES (?, ?)", {path.substr(path.rfind('/') + 1), readFile(path)});
  }
  const std::string contents = draft.contents();
  draft.finish();
  if (!warning.empty()) fmt::print(stderr, "gangway: warning: {}\n", warning);
  return fmt::format("Saved {} to {}.", contents, file);
}

void checkBackup(const std::string& file) {
  if (::access(file.c_str(), R_OK) != 0) throw systemError("cannot read " + file);
  bool sound = false;
  try {
    Database database(file, Database::Access::read);
    Rows verdict = database.query("PRAGMA integrity_check(1)");
    sound = verdict.next() && verdict.text(0) == "ok" && isStore(database);
  } catch (const Error&) {
    // Ignored: SQLite's words would advise a restore.
  }
  if (!sound)
    throw Error(file +
                " is damaged, or is not a Gangway backup; give a file that \"gangway admin backup\" wrote");
  Database database(file, Database::Access::read);
  checkFormat(database, file);
}

}  // namespace gangway
