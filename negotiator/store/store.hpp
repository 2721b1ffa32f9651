// The queue on disk, in SQLite (docs/formats.md). It blocks, and belongs to one thread at a time.
#pragma once

#include <string>

#include "negotiator/queue/changes.hpp"
#include "negotiator/store/sqlite.hpp"

namespace gangway {

class Store {
 public:
  // Creates it if need be. Throws Error, and changes nothing, if the file is damaged, is not a store, or is
  // from a newer release.
  explicit Store(const std::string& path);

  Stored load();

  // Once this returns, the batch survives a power failure. After an Error nothing of it is stored, and it may
  // be tried again.
  void commit(const Changes& changes);

 private:
  void write(const Changes& changes);

  Database database_;
};

}  // namespace gangway
