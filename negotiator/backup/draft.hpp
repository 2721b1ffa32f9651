// A store being made under a name of its own, which is deleted unless it is finished.
#pragma once

#include <optional>
#include <string>

#include "negotiator/store/sqlite_store.hpp"

namespace gangway {

class StoreDraft {
 public:
  // Begins as a copy of one moment of `source`, migrated; without one, empty. Throws Error.
  StoreDraft(std::string target, const std::optional<std::string>& source);
  StoreDraft(const StoreDraft&) = delete;
  ~StoreDraft();

  SqliteStore& store() { return *store_; }
  // "3 jobs in the queue and 12 in the history".
  std::string contents();

  // Puts it at the target, durably. That must have no write-ahead log.
  void finish();

 private:
  void discard();

  std::string target_;
  std::string path_;
  std::optional<SqliteStore> store_;
};

}  // namespace gangway
