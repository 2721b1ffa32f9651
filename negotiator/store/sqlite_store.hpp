// The queue and its history in a SQLite file: the whole store of a lone negotiator, or one negotiator's copy
// of a store in etcd.
#pragma once

#include <string>

#include "negotiator/store/edits.hpp"
#include "negotiator/store/shared_states.hpp"
#include "negotiator/store/sqlite.hpp"
#include "negotiator/store/store.hpp"

namespace gangway {

bool isStore(Database& database);
// Gives its format, which is 0 if it is empty. Throws Error if it is not a store, or is from a newer release.
std::size_t checkFormat(Database& database, const std::string& path);

class SqliteStore : public Store {
 public:
  // Creates it if need be, and migrates it. Throws Error, and changes nothing, if the file is damaged, is not
  // a store, or is from a newer release.
  explicit SqliteStore(const std::string& path);

  Stored load() override;
  void commit(const Changes& changes) override { apply(editsOf(changes)); }
  bool prune(const Retention& retention) override;
  const std::string& file() const override { return path_; }
  std::optional<std::string> lackOfRoom(std::size_t bytes) const override;
  bool exclusive() const override { return true; }

  // All or none of them.
  void apply(const Edits& edits);
  // Parses the queue's clusters ahead of load(), which then has little left to do.
  void warm();
  // Whether it has never had a job or a fact.
  bool blank();
  // Empties it, and gives the path of a copy of what it had.
  std::string setAside();
  Database& database() { return database_; }

 private:
  std::string path_;
  Database database_;
  std::map<ClusterId, std::shared_ptr<const Cluster>> warm_;
  StateSweeper sweeper_;
};

}  // namespace gangway
