#include "negotiator/backup/draft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

void syncPath(const std::string& path) {
  if (::fsync(openFile(path, O_RDONLY).get()) != 0) throw systemError("cannot write " + path);
}

}  // namespace

StoreDraft::StoreDraft(std::string target, const std::optional<std::string>& source)
    : target_(std::move(target)), path_(fmt::format("{}.draft-{}", target_, ::getpid())) {
  if (!Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
    throw Error(fmt::format("{}; its directory must exist and be writable",
                            systemError("cannot write " + target_).what()));
  try {
    if (source) Database(*source, Database::Access::read).run("VACUUM INTO ?", {path_});
    store_.emplace(path_);
  } catch (...) {
    discard();
    throw;
  }
}

StoreDraft::~StoreDraft() {
  discard();
}

void StoreDraft::discard() {
  store_.reset();
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) ::unlink((path_ + suffix).c_str());
}

std::string StoreDraft::contents() {
  Database& database = store_->database();
  return fmt::format("{} in the queue and {} in the history",
                     counted(database.integer("SELECT sum(count) FROM spans"), "job"),
                     database.integer("SELECT sum(count) FROM history"));
}

void StoreDraft::finish() {
  // It is then one file, which can be read where nothing may be written.
  store_->database().execute("PRAGMA journal_mode = DELETE");
  store_.reset();
  syncPath(path_);
  if (std::rename(path_.c_str(), target_.c_str()) != 0) throw systemError("cannot write " + target_);
  syncPath(target_.substr(0, target_.rfind('/') + 1));
}

}  // namespace gangway
